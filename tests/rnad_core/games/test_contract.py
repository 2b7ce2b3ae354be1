"""What every game must do, on any backend."""

import dataclasses
import re

import jax
import numpy as np
import pyspiel
import pytest

from rnad_core import RnadError, check_game
from rnad_core.agents.base import Uniform
from rnad_core.catalog.games import own_names
from rnad_core.families.solo import CartPole
from rnad_core.games.openspiel import loading, survey
from rnad_core.games.openspiel.host import OpenSpielHost
from rnad_core.games.openspiel.loading import constant_sum_names
from rnad_core.rollout.decisions import TRUNCATED, from_trajectory
from rnad_core.types import take
from tests.kit import GOOFSPIEL, game_of, play, same_arrays

_SPIEL = [
    ("kuhn_poker", "tree"),
    ("leduc_poker", "tree"),
    ("leduc_poker", "host"),
    (GOOFSPIEL, "tree"),
    ("matrix_rps", "tree"),
    ("phantom_ttt", "host"),
    ("phantom_ttt", "device"),
    pytest.param("backgammon", "host", marks=pytest.mark.slow),
    pytest.param("oshi_zumo", "host", marks=pytest.mark.slow),
]
_QUICK = {"connect_four", "cartpole", "corridor", "junqi(board=tiny)"}
GAMES = [
    *_SPIEL,
    pytest.param("junqi(board=tiny,max_moves=4)", "tree", marks=pytest.mark.slow),
    *(pytest.param(x, "auto", marks=[pytest.mark.slow] * (x not in _QUICK)) for x in own_names()),
]


@pytest.mark.parametrize(("name", "backend"), GAMES)
def test_random_games_keep_the_contract(name, backend):
    game = game_of(name, backend=backend)
    games = 16 if game.info.longest < 200 else 2
    trajectory = play(game, (Uniform(),), games)
    made, info = from_trajectory(trajectory), game.info
    made = take(made, made.action != TRUNCATED)

    assert made.view.observation.shape[1:] == info.signature.observation_shape
    assert made.view.legal.shape[1] == info.signature.actions
    assert made.view.legal[np.arange(len(made.action)), made.action].all()
    assert made.step.max() < info.longest
    assert set(made.mover) == set(range(info.players))
    if info.players == 2:
        assert not np.any(trajectory.truncated)
        np.testing.assert_allclose(made.reward.sum(-1), 0, atol=1e-6)
    assert np.abs(np.sum(trajectory.reward, 0)).max() <= info.largest_payoff
    assert not np.any(np.asarray(trajectory.reward)[~np.asarray(trajectory.valid)])
    # A compiled game can draw only from its random key, so the short ones stand for the long.
    if info.backend == "host" or info.longest < 200:
        assert same_arrays(trajectory, play(game, (Uniform(),), games))
        assert not np.array_equal(trajectory.action, play(game, (Uniform(),), games, seed=1).action)


@pytest.mark.parametrize("name", ["cartpole", "corridor", "phantom_ttt"])
def test_the_check_for_users_games_passes_ours(name):
    check_game(game_of(name))


def test_the_check_finds_a_return_out_of_bounds():
    @jax.tree_util.register_static
    class Understated(CartPole):
        info = dataclasses.replace(CartPole().info, largest_payoff=1.0, least_payoff=100.0)

    with pytest.raises(RnadError, match=r"beyond info\.largest_payoff.*below info\.least_payoff"):
        check_game(Understated())


@pytest.mark.slow
@pytest.mark.parametrize("name", constant_sum_names())
def test_each_of_openspiels_games_keeps_the_contract_or_is_refused(name):
    """In NumPy alone, since the games' shapes would each compile a program."""
    try:
        rules = loading.load(name)
        info = survey.describe(rules)
    except RnadError as refusal:
        assert re.search(
            "no tensor|needs parameters|own chance|choose a game for two", str(refusal)
        )
        return
    batch, rng = OpenSpielHost(rules, info).deal(np.uint32([[0, 1]])), np.random.default_rng(0)
    paid = np.zeros(2)
    for _ in range(min(info.longest, 200)):
        if not (turn := batch.turn()):
            break
        assert turn.view.observation.shape == (1, *info.signature.observation_shape)
        assert np.isfinite(turn.view.observation).all() and turn.mover[0] in (0, 1)
        paid += batch.step(rng.choice(np.flatnonzero(turn.view.legal), 1))[0]
    assert paid.sum() == pytest.approx(0) and np.abs(paid).max() <= info.largest_payoff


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
