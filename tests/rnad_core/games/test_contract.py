"""What every game must do, on any backend."""

import jax
import numpy as np
import pyspiel
import pytest

from rnad_core.agents.baselines.catalog import Uniform
from rnad_core.rollout.decisions import from_trajectory
from tests.kit import GOOFSPIEL, game_of, play, same_arrays

GAMES = [
    ("kuhn_poker", "tree"),
    ("leduc_poker", "tree"),
    ("leduc_poker", "host"),
    (GOOFSPIEL, "tree"),
    ("matrix_rps", "tree"),
    ("phantom_ttt", "host"),
    ("phantom_ttt", "device"),
    ("backgammon", "host"),
    ("oshi_zumo", "host"),
    ("junqi(board=tiny,max_moves=4)", "tree"),
    ("junqi(board=mid)", "device"),
    ("tafl(rules=brandubh)", "device"),
    ("connect_four", "device"),
]


@pytest.mark.parametrize(("name", "backend"), GAMES)
def test_random_games_keep_the_contract(name, backend):
    game = game_of(name, backend=backend)
    trajectory = play(game, (Uniform(),), 16)
    made, signature = from_trajectory(trajectory), game.info.signature

    assert made.view.observation.shape[1:] == signature.observation_shape
    assert made.view.legal.shape[1] == signature.actions
    assert made.view.legal[np.arange(len(made.action)), made.action].all()
    assert not np.any(trajectory.cut) and made.step.max() < game.info.longest
    assert set(made.mover) == {0, 1}
    np.testing.assert_allclose(made.reward.sum(-1), 0, atol=1e-6)
    assert np.abs(np.sum(trajectory.reward, 0)).max() <= game.info.largest_payoff
    assert not np.any(np.asarray(trajectory.reward)[~np.asarray(trajectory.valid)])
    assert same_arrays(trajectory, play(game, (Uniform(),), 16))
    assert not np.array_equal(trajectory.action, play(game, (Uniform(),), 16, seed=1).action)


@pytest.mark.parametrize("backend", ["tree", "host"])
def test_games_without_chance_replay_in_openspiel(backend):
    """Dark hex has uneven turns: a player who hits a hidden stone moves again."""
    name = "dark_hex(board_size=2)"
    made = from_trajectory(play(game_of(name, backend=backend), (Uniform(),), 32))
    assert (made.mover[1:] == made.mover[:-1])[made.step[1:] > 0].any()
    for row, step in enumerate(made.step):
        if step == 0:
            state = pyspiel.load_game(name).new_initial_state()
        mover = state.current_player()
        assert made.mover[row] == mover
        seen = [*state.information_state_tensor(), *np.eye(2)[mover]]
        assert made.view.observation[row].tolist() == seen
        assert np.flatnonzero(made.view.legal[row]).tolist() == state.legal_actions()
        state.apply_action(made.action[row])
        assert made.reward[row].tolist() == state.returns()


def test_either_seat_can_be_observed():
    name = "dark_hex(board_size=2)"
    state = pyspiel.load_game(name).new_initial_state().child(2)
    tree, key = game_of(name), jax.random.key(0)
    node, _ = tree.step(tree.start(key), 2, key)
    batch = game_of(name, backend="host").deal(np.zeros((1, 2), np.uint32))
    batch.step(np.array([2]))
    for player in (0, 1):
        wanted = [*state.information_state_tensor(player), *np.eye(2)[player]]
        assert tree.observe(node, player).tolist() == wanted
        assert batch.observe(np.array([player]))[0].tolist() == wanted


def test_a_reward_in_mid_game_is_counted_once():
    """Repeated Leduc pays after each hand, and OpenSpiel's `returns` is the running total."""
    game = game_of("repeated_leduc_poker(num_hands=3)")
    batch, paid = game.deal(np.arange(40, dtype=np.uint32).reshape(20, 2)), np.zeros((20, 2))
    payments, rng = 0, np.random.default_rng(0)
    while turn := batch.turn():
        reward = batch.step(
            np.argmax(turn.view.legal * (1 + rng.random(turn.view.legal.shape)), -1)
        )
        paid[turn.games] += reward
        payments += np.count_nonzero(reward[:, 0])
    assert payments > 30
    assert paid.tolist() == [state.returns() for state in batch._states]
