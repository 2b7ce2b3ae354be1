import jax
import numpy as np
import pytest

from rnad_core.networks.base import log_policy, policy
from rnad_core.networks.mlp import Mlp
from rnad_core.networks.table import Table
from rnad_core.types import take
from tests.kit import game_of, random_agent

NETWORKS = [Mlp(), Mlp(hidden=()), Mlp(hidden=(8,), shared_torso=True), Table()]


@pytest.mark.parametrize("network", NETWORKS, ids=str)
def test_one_value_for_each_row_in_a_batch_of_any_size(network):
    game = game_of("leduc_poker")
    weights = random_agent(game, network=network).weights
    whole, one = (
        network.apply(weights, take(game.views, rows)) for rows in (slice(9), slice(4, 5))
    )
    assert whole.logits.shape == (9, 3) and whole.value.shape == (9,) and "value" in weights
    np.testing.assert_allclose(one.logits[0], whole.logits[4], atol=1e-4)
    np.testing.assert_allclose(one.value[0], whole.value[4], atol=1e-4)


def test_illegal_actions_and_empty_rows_get_nothing_and_no_nan():
    logits, legal = np.float32([[0, 1e4, np.log(3)]] * 2), np.array([[1, 0, 1], [0, 0, 0]], bool)
    np.testing.assert_allclose(policy(logits, legal), [[0.25, 0, 0.75], [0, 0, 0]], rtol=1e-6)
    assert np.isfinite(jax.grad(lambda x: log_policy(x, legal).sum())(logits)).all()
