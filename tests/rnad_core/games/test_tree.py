import jax
import numpy as np
import pytest
from scipy import stats

from rnad_core import RnadError
from rnad_core.games.openspiel import loading, survey
from rnad_core.games.openspiel.tabulation import tabulate_tree
from rnad_core.games.tree.arrays import END
from rnad_core.games.tree.game import tabulated_game
from tests.kit import game_of


@pytest.mark.parametrize(
    ("name", "states", "ends", "longest"),
    [("kuhn_poker", 12, 30, 3), ("leduc_poker", 936, 5520, 8)],
)
def test_published_sizes(name, states, ends, longest):
    tree = game_of(name).exact.tree
    assert (len(tree.slot), np.sum(tree.mover == END), tree.longest) == (states, ends, longest)


def test_the_observation_merges_leducs_information_states():
    game = game_of("leduc_poker", input="observation")
    assert len(game.exact.tree.slot) == 936
    assert len(np.unique(game.views.observation, axis=0)) == 516


@pytest.mark.parametrize(
    ("name", "histories"),
    [("kuhn_poker", 58), ("leduc_poker", 9_457), ("liars_dice", 294_883), ("tic_tac_toe", 549_946)],
)
def test_the_size_estimate_is_within_a_factor_of_two(name, histories):
    rules = loading.load(name)
    assert survey.fits(rules, 2 * histories) and not survey.fits(rules, histories // 2)


def test_a_walk_that_outgrows_its_estimate_stops():
    with pytest.raises(RnadError, match="limits are 100 histories"):
        tabulate_tree(loading.load("leduc_poker"), 100)


@pytest.mark.parametrize("shares", [[1, 1, 1, 1, 1, 1], [40, 1, 0, 20, 9, 30]])
def test_chance_follows_its_probabilities_even_with_consecutive_keys(shares):
    kuhn, shares = game_of("kuhn_poker"), np.array(shares) / sum(shares)
    probability = kuhn.exact.tree.probability.copy()
    probability[1:7] = shares
    game = tabulated_game(kuhn.exact.tree._replace(probability=probability), kuhn.info)
    dealt = jax.vmap(game.start)(jax.vmap(jax.random.key)(np.arange(60_000)))
    counts = np.bincount(dealt, minlength=7)[1:]
    assert not counts[shares == 0].any()
    assert stats.chisquare(counts[shares > 0], 60_000 * shares[shares > 0]).pvalue > 1e-3
