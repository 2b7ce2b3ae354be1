import numpy as np
import pytest
from open_spiel.python.algorithms.expected_game_score import policy_value

from rnad_core import make_agent, match, openspiel_policy
from rnad_core.agents.base import Uniform, policy_of
from rnad_core.agents.tabular import TabularAgent
from rnad_core.evaluation.matches import exact_round_robin
from rnad_core.networks.mlp import Mlp
from tests.kit import game_of, random_agent


def exact(game, first, second):
    return exact_round_robin(game, {"a": first, "b": second}).meetings["a", "b"].result()


@pytest.mark.parametrize(
    "name", ["kuhn_poker", pytest.param("leduc_poker", marks=pytest.mark.slow)]
)
def test_the_exact_return_is_openspiels_mean_over_the_seats(name):
    game = game_of(name)
    agents = [random_agent(game, seed) for seed in (0, 1)]
    a, b = map(openspiel_policy, agents)
    start = a.game.new_initial_state()
    wanted = (policy_value(start, [a, b])[0] + policy_value(start, [b, a])[1]) / 2
    result = exact(game, *agents)
    assert result.mean_return == pytest.approx(wanted, abs=1e-6)
    assert result.win + result.draw + result.loss == pytest.approx(1)
    assert exact(game, *agents[::-1]).loss == pytest.approx(result.win)


@pytest.mark.parametrize("backend", ["tree", pytest.param("host", marks=pytest.mark.slow)])
def test_sampled_games_agree_with_the_exact_result(backend):
    agents = [random_agent(game_of("leduc_poker"), seed) for seed in (0, 1)]
    wanted = exact(game_of("leduc_poker"), *agents)
    found = match(game_of("leduc_poker", backend=backend), *agents, games=20_480)
    assert found[1:4] == pytest.approx(wanted[1:4], abs=0.012)
    assert found.mean_return == pytest.approx(wanted.mean_return, abs=0.12)


def test_each_deal_is_played_from_both_seats():
    """Two players who always bet differ only in their cards, so paired games cancel exactly."""
    game, bettor = game_of("kuhn_poker"), TabularAgent(np.tile([0.0, 1.0], (12, 1)))
    result = match(game, bettor, bettor, games=200)
    assert result[:5] == (200, 0.5, 0.0, 0.5, 0.0)
    # What is left is the allowance for a deal that was not seen, with a payoff of 2.
    reach = 2 * (1 - 0.025 ** (1 / 100))
    assert result.intervals["mean_return"] == pytest.approx((-reach, reach))


@pytest.mark.parametrize("games", [1, 7])
def test_an_odd_number_of_games_is_played_in_full(games):
    result = match(game_of("kuhn_poker", backend="host"), Uniform(), Uniform(), games=games)
    assert result.games == games
    assert result.win * games == pytest.approx(round(result.win * games))


def test_cfr_beats_uniform():
    game = game_of("leduc_poker")
    assert match(game, make_agent("cfr", game), Uniform(), games=4_000).mean_return > 0.5


def test_a_round_robin_compiles_once_for_each_shape_of_network():
    game, shapes = game_of("leduc_poker"), [Mlp(hidden=(5,)), Mlp(hidden=(7, 3))]
    agents = {str(seed): random_agent(game, seed, shapes[seed % 2]) for seed in range(30)}
    before = policy_of._cache_size()
    assert len(exact_round_robin(game, agents).meetings) == 435
    assert policy_of._cache_size() - before == 2
