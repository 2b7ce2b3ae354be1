import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnad_core.evaluation.ratings import elo


@given(st.lists(st.integers(-200, 200), min_size=1, max_size=8))
def test_ratings_are_recovered_from_their_expected_scores(ratings):
    ratings = np.array(ratings) - np.mean(ratings)
    scores = 1 / (1 + 10 ** ((ratings - ratings[:, None]) / 400))
    np.testing.assert_allclose(elo(scores), ratings, atol=1.5)


def test_a_clean_sweep_is_finite():
    ratings = elo(np.triu(np.ones((5, 5)), 1))
    assert np.isfinite(ratings).all() and (np.diff(ratings) < -400).all()


def test_a_cycle_rates_everyone_alike():
    assert elo(np.roll(np.eye(3), 1, axis=1)) == pytest.approx([0, 0, 0], abs=1e-6)
