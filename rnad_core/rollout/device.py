"""Plays a `Game` inside one `lax.scan`."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from rnad_core.agents.base import Reactive
from rnad_core.games.base import Game, State
from rnad_core.rollout.base import Lineup
from rnad_core.rollout.seating import initial_memories, move, select
from rnad_core.types import Deals, Memory, Trajectory, View, static


class _Step(NamedTuple):
    view: View
    policy: Float[Array, "B A"]
    mover: Int[Array, " B"]
    action: Int[Array, " B"]
    reward: Float[Array, "B P"]
    valid: Bool[Array, " B"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class DeviceRollout:
    game: Game
    horizon: int = static()

    @jax.jit
    def play(self, agents: Lineup, deals: Deals, key: PRNGKeyArray) -> Trajectory:
        last, steps = self._scan(agents, deals, key)
        last_view = jax.vmap(self.game.view)(last)
        views, behaviour = jax.tree.map(
            lambda during, after: jnp.concatenate([during.reshape(-1, *after.shape[1:]), after]),
            (steps.view, steps.policy),
            (last_view, jnp.zeros_like(steps.policy[0])),
        )
        rows = jnp.arange(len(behaviour)).reshape(self.horizon + 1, -1)
        return self._record(steps, last, views, behaviour, rows[:-1], rows[-1])

    def self_play_on_table(self, agent: Reactive, deals: Deals, key: PRNGKeyArray) -> Trajectory:
        """The games that `play` would give, with the agent run once on each of the game's views."""
        views = self.game.views
        assert views is not None
        behaviour = agent.policy(views)
        last, steps = self._scan((_Lookup(behaviour),), deals, key)
        slots, last_slots = steps.view.slot, jax.vmap(self.game.view)(last).slot
        assert slots is not None and last_slots is not None
        trajectory = self._record(steps, last, views, behaviour, slots, last_slots)
        return dataclasses.replace(trajectory, tabular=True)

    @jax.jit
    def returns(self, agents: Lineup, deals: Deals, key: PRNGKeyArray) -> Float[Array, "B P"]:
        return self._scan(agents, deals, key)[1].reward.sum(0)

    def _scan(self, agents: Lineup, deals: Deals, key: PRNGKeyArray) -> tuple[State, _Step]:
        game, games = self.game, len(deals)
        counter = jnp.arange(self.horizon + 1, dtype=jnp.uint32)
        chance, thinking = (
            _count_from(deals, counter),
            _count_from(jax.random.key_data(key)[None], counter + 1),
        )
        draws = jax.random.uniform(key, (self.horizon, games))

        def turn(
            carry: tuple[State, tuple[Memory, ...]], luck: tuple[Array, Array, Array]
        ) -> tuple[tuple[State, tuple[Memory, ...]], _Step]:
            (state, memories), (chance_keys, draw, think) = carry, luck
            view, mover = jax.vmap(game.view)(state), jax.vmap(game.mover)(state)
            valid = ~jax.vmap(game.ended)(state)
            made = move(agents, memories, view, mover, draw, think)
            after, reward = jax.vmap(game.step)(state, made.action, chance_keys)
            reward = jnp.where(valid[:, None], reward, 0.0)
            step = _Step(view, made.policy, mover, made.action, reward, valid)
            return (select(valid, after, state), made.memories), step

        start = jax.vmap(game.start)(chance[0]), initial_memories(agents, game.info.players, games)
        luck = chance[1:], draws, thinking[1:, 0]
        (last, _), steps = jax.lax.scan(turn, start, luck)
        return last, steps

    def _record(
        self, steps: _Step, last: State, views: View, behaviour: Array, row: Array, last_row: Array
    ) -> Trajectory:
        return Trajectory(
            views=views,
            behaviour=behaviour,
            row=row,
            mover=steps.mover,
            action=steps.action,
            reward=steps.reward,
            valid=steps.valid,
            cut=~jax.vmap(self.game.ended)(last),
            cut_row=last_row,
            cut_mover=jax.vmap(self.game.mover)(last),
        )


@dataclasses.dataclass(frozen=True)
class _Lookup(Reactive):
    by_slot: Float[Array, "N A"]

    def policy(self, view: View) -> Float[Array, "B A"]:
        return self.by_slot[view.slot]


def _count_from(seeds: UInt32[Array, "B 2"], counter: UInt32[Array, " T"]) -> PRNGKeyArray:
    """`[T, B]` keys. Distinct keys give independent draws, so random seeds need no further hash."""
    step = jnp.stack([jnp.zeros_like(counter), counter], -1)
    return jax.random.wrap_key_data(seeds + step[:, None])
