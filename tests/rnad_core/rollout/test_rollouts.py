import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnad_core
from rnad_core.agents.base import Uniform
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.rollout.decisions import TRUNCATED, from_trajectory, pick_episodes, to_trajectory
from rnad_core.rollout.seating import sample
from rnad_core.types import take
from tests.kit import game_of, play, random_agent, same_arrays

BACKENDS = pytest.mark.parametrize("backend", ["tree", "host"])


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Counter:
    """Shows the number of its own earlier turns in the total of its policy."""

    def initial_memory(self, games):
        return jnp.zeros(games)

    def act(self, view, memory, key):
        return Uniform().policy(view) * (1 + memory[:, None]), memory + 1


@BACKENDS
@pytest.mark.parametrize("seats", [1, 2])
def test_each_seat_has_a_memory_of_its_own(backend, seats):
    game = game_of("dark_hex(board_size=2)", backend=backend)
    made = from_trajectory(play(game, (Counter(),) * seats, 32))
    own = (made.episode == made.episode[:, None]) & (made.mover == made.mover[:, None])
    np.testing.assert_allclose(made.behaviour.sum(-1), np.tril(own).sum(-1), rtol=1e-6)


@BACKENDS
def test_each_seat_plays_its_own_agent_and_the_policy_is_kept(backend):
    game = game_of("leduc_poker", backend=backend)
    agents = (random_agent(game), Uniform())
    made = from_trajectory(play(game, agents, 32))
    for seat, agent in enumerate(agents):
        own = take(made, made.mover == seat)
        np.testing.assert_allclose(own.behaviour, agent.policy(own.view), atol=1e-6)


@BACKENDS
def test_a_truncated_game_is_told_from_one_that_ends_on_the_last_step(backend):
    game = game_of("kuhn_poker", backend=backend)
    played = jax.device_get(play(game, (Uniform(),), 32, max_decisions=2))
    passed_then_bet = (played.action[0] == 0) & (played.action[1] == 1)
    assert 0 < passed_then_bet.sum() < 32
    np.testing.assert_array_equal(played.truncated, passed_then_bet)
    np.testing.assert_array_equal(played.reward.sum(0)[:, 0] == 0, played.truncated)
    assert not played.mover[-1][played.truncated].any()
    bets_seen = played.views.observation[played.row[-1][played.truncated], 5:9]
    assert (bets_seen == [1, 0, 0, 1]).all()


@BACKENDS
def test_returns_are_those_of_the_recorded_games(backend):
    rollout = make_rollout(game_of("leduc_poker", backend=backend))
    chance = (Uniform(),), draw_deals(jax.random.key(0), 32), jax.random.key(1)
    np.testing.assert_array_equal(rollout.returns(*chance), rollout.play(*chance).reward.sum(0))


def test_decisions_survive_a_round_trip_and_a_selection():
    made = from_trajectory(play(game_of("leduc_poker"), (Uniform(),), 32, max_decisions=4))
    assert (made.action == TRUNCATED).any()
    assert same_arrays(from_trajectory(to_trajectory(made, 32)), made)
    picked = from_trajectory(pick_episodes(made, np.array([7, 2, 7])))
    for new, old in enumerate([7, 2, 7]):
        assert same_arrays(
            take(picked, picked.episode == new)[1:], take(made, made.episode == old)[1:]
        )


@pytest.mark.parametrize("places", [range(5), [3, 31, 32, 200, 299]], ids=["few", "many"])
@given(weights=st.lists(st.integers(0, 9), min_size=5, max_size=5).filter(any))
def test_sampling_gives_each_action_its_share_of_the_draws(places, weights):
    policy = np.float32(np.bincount(places, weights) / sum(weights))
    policies, draws = np.tile(policy, (1000, 1)), np.linspace(0, 1 - 2**-24, 1000)
    actions = jax.jit(sample)(policies, np.ones(policies.shape, bool), draws)
    counts = np.bincount(actions, minlength=len(policy))
    assert not counts[policy == 0].any()
    np.testing.assert_allclose(counts / 1000, policy, atol=0.002)


@pytest.mark.parametrize("actions", [3, 300])
def test_a_nan_policy_still_gives_a_legal_action(actions):
    legal = np.arange(actions)[None] == actions // 2
    assert sample(np.full(legal.shape, np.nan), legal, np.array([0.5])) == actions // 2


def test_steps_that_share_a_view_keep_their_own_probabilities():
    """With observations for input, CFR tells apart states that look the same."""
    game = game_of("leduc_poker", input="observation")
    teacher = rnad_core.make_agent("cfr", game)
    played = play(game, (teacher,), 256)
    made = from_trajectory(played)
    wanted = np.asarray(teacher.policy(made.view))
    alike = made.view.slot == made.view.slot[:, None]
    assert (alike & (np.abs(wanted - wanted[:, None]).max(-1) > 0.01)).any()
    np.testing.assert_allclose(made.behaviour, wanted, atol=1e-6)
    by_game = np.asarray(played.behaviour).T[np.asarray(played.valid).T]
    np.testing.assert_allclose(by_game, wanted[np.arange(len(wanted)), made.action], atol=1e-6)


def test_dense_play_gives_the_same_games():
    game = game_of("leduc_poker")
    chance = (random_agent(game), Uniform()), draw_deals(jax.random.key(0), 32), jax.random.key(1)
    first, second = (from_trajectory(make_rollout(game, dense=x).play(*chance)) for x in (0, 1))
    assert np.array_equal(first.action, second.action)
    np.testing.assert_allclose(first.behaviour, second.behaviour, atol=1e-6)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Moody:
    """Its policy depends on all that it has seen. It takes `most` games at a time."""

    most: int = dataclasses.field(metadata={"static": True})

    def initial_memory(self, games):
        return jnp.zeros(games)

    def act(self, view, memory, key):
        assert len(memory) <= self.most
        seen = view.observation.reshape(len(memory), -1).sum(-1)
        logits = jnp.sin(memory[:, None] + jnp.arange(view.legal.shape[-1])) * 3
        return jax.nn.softmax(logits, where=view.legal), memory + seen


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("name", ["leduc_poker", "junqi(board=tiny)"])
def test_games_that_share_lanes_end_as_they_would_apart(monkeypatch, name, dense):
    monkeypatch.setattr("rnad_core.rollout.device.lanes_for", lambda dense: 7)
    rollout = make_rollout(game_of(name), dense=dense, alternate=True)
    chance = draw_deals(jax.random.key(0), 45), jax.random.key(1)
    apart = rollout.play((Moody(64), Uniform()), *chance).reward.sum(0)
    shared = rollout.returns((Moody(4 if dense else 7), Uniform()), *chance)
    assert len(np.unique(apart)) > 1
    np.testing.assert_array_equal(shared, apart)
