import jax
import numpy as np
import pyspiel
import pytest

from rnad_core import RnadError
from rnad_core.agents.base import Uniform
from rnad_core.games.text.position import perft, play_line
from rnad_core.learners.alphazero import Targets, turned
from rnad_core.rollout.decisions import from_trajectory
from rnad_core.types import View
from tests.kit import game_of, play


def test_random_games_replay_in_openspiel():
    made, endings = from_trajectory(play(game_of("connect_four"), (Uniform(),), 1_500)), set()
    theirs = pyspiel.load_game("connect_four")
    for row, step in enumerate(made.step):
        state = theirs.new_initial_state() if step == 0 else state  # noqa: F821
        assert np.flatnonzero(made.view.legal[row]).tolist() == state.legal_actions()
        state.apply_action(made.action[row])
        assert made.reward[row].tolist() == state.returns()
        assert state.is_terminal() == (made.step[(row + 1) % len(made.step)] == 0)
        endings |= {state.returns()[0]} if state.is_terminal() else set()
    assert endings == {-1, 0, 1}


def test_a_position_is_its_columns():
    game = game_of("connect_four")
    assert perft(game.position("444444"), 2) == [6, 36]
    assert play_line(game.position("1 2 1 2"), "1 2 1").returns == [1, -1]
    with pytest.raises(RnadError, match="that column is full"):
        game.position("4444444")


@pytest.mark.parametrize("name", ["connect_four", "tafl(rules=brandubh)"])
def test_a_turned_game_is_a_game(name):
    """Playing the turned moves leads to the turned position."""
    game = game_of(name)
    for which, sources in enumerate(game.symmetries.actions):
        position, mirror, dice = game.position(None), game.position(None), np.random.default_rng(0)
        for _ in range(6):
            (action,) = position.moves[dice.integers(len(position.moves))].actions
            position, mirror = position.after(action), mirror.after(np.argsort(sources)[action])
        view = position.view()
        lesson = Targets(View(view.observation, view.legal), view.legal, np.zeros(1))
        found = jax.device_get(turned(lesson, game.symmetries, np.array([which])))
        assert np.array_equal(found.view.observation, mirror.view().observation)
        assert np.array_equal(found.policy, mirror.view().legal)
    assert len(np.unique(game.symmetries.actions, axis=0)) == (2 if name == "connect_four" else 8)
