import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rnad_core.agents.network import Rounding

rounded = jax.jit(Rounding())


def test_a_blunder_is_dropped():
    assert rounded(np.array([0.02, 0.49, 0.49])).tolist() == [0, 0.5, 0.5]


def test_when_all_are_unlikely_it_is_still_a_distribution():
    assert rounded(np.full(40, 1 / 40)).tolist() == [1 / 32] * 32 + [0] * 8


@given(st.lists(st.integers(0, 1000), min_size=6, max_size=6).filter(any))
def test_the_result_is_whole_shares_of_likely_actions(weights):
    policy = np.float32(weights) / sum(weights)
    shares = np.asarray(rounded(policy)) * 32
    assert shares.sum() == 32 and (shares == shares.round()).all()
    assert not shares[policy < 0.03].any()
    assert shares[np.argmax(policy)] == shares.max()
