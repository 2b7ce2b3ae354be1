"""A constant-sum game is its zero-sum twin to a learner, and is reported in its own payoffs."""

import dataclasses
import pickle

import jax
import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability
from open_spiel.python.policy import UniformRandomPolicy

from rnad_core import RnadError, check_game, make_agent, make_game, match
from rnad_core.agents.base import Uniform
from rnad_core.agents.tabular import TabularAgent
from rnad_core.catalog.games import OWN_GAMES
from rnad_core.evaluation.best_response import exploit
from rnad_core.evaluation.matches import exact_round_robin
from rnad_core.families.connect_four import ConnectFour
from rnad_core.games.centred import centred
from rnad_core.games.openspiel.host import OpenSpielHost
from tests.kit import game_of, play

PAYOFFS = np.array([[90, 30], [50, 60]])
"""The first player's, of 100. The value is 390/7."""


def gambit(path, total=100, shift=0):
    lines = ['EFG 2 R "" { "A" "B" } ""', 'p "" 1 1 "" { "l" "r" } 0']
    for row, paid in enumerate(PAYOFFS + shift):
        lines.append('p "" 2 1 "" { "l" "r" } 0')
        lines += [f't "" {2 * row + i + 1} "" {{ {x} {total - x} }}' for i, x in enumerate(paid)]
    path.write_text("\n".join(lines) + "\n")
    return f"efg_game(filename={path})"


@pytest.fixture(scope="module")
def name(tmp_path_factory):
    return gambit(tmp_path_factory.mktemp("games") / "hundred.efg")


def test_best_responses_are_in_the_games_own_payoffs(name):
    game, theirs = game_of(name), pyspiel.load_game(name)
    found = exploit(game, Uniform())
    assert found.best_response_values == pytest.approx((60, 55))
    assert found.nash_conv == exploitability.nash_conv(theirs, UniformRandomPolicy(theirs))
    solved = exploit(game, make_agent("cfr", game))
    assert solved.best_response_values == pytest.approx((390 / 7, 310 / 7), abs=0.1)


def test_a_win_is_more_than_half_of_the_sum(name):
    game, left = game_of(name), TabularAgent(np.tile([1.0, 0.0], (2, 1)))
    (meeting,) = exact_round_robin(game, {"left": left, "uniform": Uniform()}).meetings.values()
    # It earns 90 or 30 in the first seat, and 10 or 50 in the second.
    assert meeting.result()[1:5] == pytest.approx((0.25, 0.25, 0.5, 45))
    assert meeting.reversed().result()[1:5] == pytest.approx((0.5, 0.25, 0.25, 55))
    sampled = match(game, left, Uniform(), games=500)
    assert (
        40 < sampled.intervals["mean_return"].low < 45 < sampled.intervals["mean_return"].high < 50
    )
    assert sampled.draw == pytest.approx(0.25, abs=0.06)


@pytest.mark.parametrize("backend", ["tree", "host"])
def test_learners_see_the_zero_sum_twin(name, backend, tmp_path):
    twin = gambit(tmp_path / "zero.efg", total=0, shift=-50)
    games = [make_game(x, backend=backend) for x in (name, twin)]
    assert [game.info.reward_scale for game in games] == [40, 40]
    own, twins = (play(game, (Uniform(),), 16).reward for game in games)
    assert np.any(own) and np.array_equal(own, twins)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Scored(ConnectFour):
    """A win pays 1, a draw a half and a loss nothing."""

    declared: float = 1.0

    @property
    def info(self):
        return dataclasses.replace(super().info, payoff_sum=self.declared, largest_payoff=0.5)

    def step(self, state, action, key):
        after, reward = super().step(state, action, key)
        return after, (reward + (self.ended(after) & ~self.ended(state))) / 2


def test_a_users_game_declares_its_sum_and_pays_its_own_payoffs(monkeypatch):
    monkeypatch.setitem(OWN_GAMES, "scored", Scored)
    own, twins = (play(make_game(x), (Uniform(),), 16).reward for x in ("scored", "connect_four"))
    assert np.array_equal(2 * own, twins)


@pytest.mark.slow
def test_the_contract_holds_a_game_to_its_declared_sum():
    check_game(Scored())
    with pytest.raises(RnadError, match=r"over a whole game to info\.payoff_sum"):
        check_game(Scored(declared=2.0))


def test_a_users_host_game_is_centred_too(name):
    host = game_of(name, backend="host")

    class Batch:
        def step(self, actions):
            return np.float32([[90, 10]])

    class Own(OpenSpielHost):
        def deal(self, deals):
            return Batch()

    assert centred(Own(host.rules, host.info)).deal(None).step(None).tolist() == [[40, -40]]
    assert pickle.loads(pickle.dumps(centred(Scored()))).info.payoff_sum == 1
