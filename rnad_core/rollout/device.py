"""Plays a `Game` inside one `lax.scan`."""

import dataclasses
from typing import Any, ClassVar, NamedTuple, cast

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from rnad_core.agents.base import Reactive, is_reactive
from rnad_core.agents.search.playouts import opened
from rnad_core.games.base import Game, State
from rnad_core.rollout.base import Lineup, Manner
from rnad_core.rollout.pooling import pooled, sides_of
from rnad_core.rollout.seating import Asked, Move, initial_memories, sample, think, think_where
from rnad_core.types import Deals, Memory, Trajectory, Unbuilt, View, select, static

_LONG = 64
"""A scan of more steps than this idles once every game has ended."""


class Playing(NamedTuple):
    """A batch of games in progress."""

    state: State
    memories: tuple[Memory, ...]
    age: Int[Array, " B"]
    """The decisions made so far."""


class _Step(NamedTuple):
    view: View
    policy: Float[Array, "B A"]
    mover: Int[Array, " B"]
    action: Int[Array, " B"]
    reward: Float[Array, "B P"]
    valid: Bool[Array, " B"]
    last: Bool[Array, " B"] | None
    state: State


class _Luck(NamedTuple):
    chance: PRNGKeyArray
    next_deal: PRNGKeyArray
    draws: Float[Array, " B"]
    thinking: PRNGKeyArray


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class DeviceRollout:
    game: Game
    horizon: int = static()
    alternate: bool = dataclasses.field(default=False, metadata={"static": True})
    manner: Manner = dataclasses.field(default=Manner(), metadata={"static": True})

    @jax.jit
    def play(self, agents: Lineup, deals: Deals, key: PRNGKeyArray) -> Trajectory:
        played = self._record(*self._scan(agents, self.begin(agents, deals), deals, key))
        if len(agents) == 1 and is_reactive(agents[0]):
            return pooled(played, self.game.info.signature.slots)
        return played

    @jax.jit
    def returns(self, agents: Lineup, deals: Deals, key: PRNGKeyArray) -> Float[Array, "B P"]:
        playing, opening = self.begin(agents, deals), self.game.info.opening
        playing = playing._replace(state=opened(self.game, playing.state, deals, opening, opening))
        rewards = self._scan(agents, playing, deals, key)[1].reward
        return jnp.sum(
            self.game.info.discount ** jnp.arange(self.horizon)[:, None, None] * rewards, 0
        )

    def begin(self, agents: Lineup, deals: Deals) -> Playing:
        return self._fresh(agents, jax.random.wrap_key_data(deals))

    def carry_on(
        self, agents: Lineup, playing: Playing, deals: Deals, key: PRNGKeyArray, unroll: int
    ) -> tuple[Playing, Trajectory]:
        """Plays `unroll` more decisions in each column, with a new game wherever one ends.

        A game that reaches the horizon waits there, so that the trajectory shows where it was cut.
        """
        playing, steps = self._scan(agents, playing, deals, key, unroll)
        going_on = playing.age < self.horizon
        trajectory = dataclasses.replace(self._record(playing, steps), going_on=going_on)
        return select(going_on, playing, self.begin(agents, deals)), trajectory

    def self_play_on_table(self, agent: Reactive, deals: Deals, key: PRNGKeyArray) -> Trajectory:
        """The games that `play` would give, with the agent run once on each of the game's views."""
        views = self.game.views
        assert views is not None
        lookup = _Lookup(agent.policy(views))
        after, steps = self._scan((lookup,), self.begin((lookup,), deals), deals, key)
        return dataclasses.replace(
            self._record(after, steps),
            views=views,
            behaviour=lookup.by_slot,
            row=cast(Array, steps.view.slot),
            cut_row=cast(Array, self._stored_view(after.state).slot),
            tabular=True,
        )

    def _fresh(self, agents: Lineup, keys: PRNGKeyArray) -> Playing:
        memories = initial_memories(agents, self.game.info.players, len(keys))
        seeds, most = jax.random.key_data(keys), self.manner.random_moves
        state = opened(self.game, jax.vmap(self.game.start)(keys), seeds, 0, most)
        return Playing(state, memories, jnp.zeros(len(keys), jnp.int32))

    def _scan(
        self,
        agents: Lineup,
        playing: Playing,
        deals: Deals,
        key: PRNGKeyArray,
        unroll: int | None = None,
    ) -> tuple[Playing, _Step]:
        game, ended, length = self.game, jax.vmap(self.game.ended), unroll or self.horizon

        def turn(playing: Playing, luck: _Luck) -> tuple[Playing, _Step]:
            state, valid = playing.state, ~ended(playing.state) & (playing.age < self.horizon)
            view, mover = self._stored_view(state), jax.vmap(game.mover)(state)
            chairs = mover ^ jnp.arange(len(mover)) % 2 if self.alternate else mover
            asked = Asked(
                playing.memories,
                view._replace(state=state) if game.info.hides_nothing else view,
                chairs,
            )
            thought = (
                think(agents, asked, luck.thinking)
                if unroll
                else think_where(valid, agents, asked, luck.thinking, game.info.signature.slots)
            )
            made = Move(self._choose(thought.policy, view, playing.age, luck.draws), *thought)
            state, reward = jax.vmap(game.step)(state, made.action, luck.chance)
            after = Playing(select(valid, state, playing.state), made.memories, playing.age + valid)
            last = None
            if unroll:
                last = ended(after.state)
                after = select(last, self._fresh(agents, luck.next_deal), after)
            reward = jnp.where(valid[:, None], reward, 0.0)
            seen = playing.state if self.manner.two_sided else None
            return after, _Step(view, made.policy, mover, made.action, reward, valid, last, seen)

        def turn_or_idle(playing: Playing, luck: _Luck) -> tuple[Playing, _Step]:
            nothing = jax.tree.map(jnp.zeros_like, jax.eval_shape(turn, playing, luck)[1])
            over = ended(playing.state).all()
            return jax.lax.cond(over, lambda *_: (playing, nothing), turn, playing, luck)

        counter = jnp.arange(1, length + 1, dtype=jnp.uint32)
        luck = _Luck(
            chance=_count_from(deals, counter),
            next_deal=_count_from(deals, counter + length),
            draws=jax.random.uniform(key, (length, len(deals))),
            thinking=_count_from(jax.random.key_data(key)[None], counter + 1)[:, 0],
        )
        may_idle = self.horizon > _LONG and not unroll
        return jax.lax.scan(turn_or_idle if may_idle else turn, playing, luck)

    def _choose(self, policy: Array, view: View, age: Array, draws: Array) -> Int[Array, " B"]:
        drawn = sample(policy, view.legal, draws)
        if self.manner.greedy_from is None:
            return drawn
        return jnp.where(age < self.manner.greedy_from, drawn, jnp.argmax(policy + view.legal, -1))

    def _stored_view(self, state: State) -> View:
        """A game that holds no arrays can travel with its states, and show them when asked."""
        view = jax.vmap(self.game.view)(state)
        if jax.tree.leaves(self.game):
            return view
        return view._replace(observation=cast(Array, Unbuilt(state, self.game)))

    def _record(self, after: Playing, steps: _Step) -> Trajectory:
        views = _in_rows(steps.view, self._stored_view(after.state))
        behaviour = _in_rows(steps.policy, jnp.zeros_like(steps.policy[0]))
        rows = jnp.arange(len(behaviour)).reshape(len(steps.valid) + 1, -1)
        trajectory = Trajectory(
            views=views,
            behaviour=behaviour,
            row=rows[:-1],
            mover=steps.mover,
            action=steps.action,
            reward=steps.reward,
            valid=steps.valid,
            cut=~jax.vmap(self.game.ended)(after.state),
            cut_row=rows[-1],
            cut_mover=jax.vmap(self.game.mover)(after.state),
            last=steps.last,
        )
        if not self.manner.two_sided:
            return trajectory
        sides = sides_of(self.game, _in_rows(steps.state, after.state), trajectory)
        return dataclasses.replace(trajectory, sides=sides)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Lookup(Reactive):
    by_slot: Float[Array, "N A"]
    is_cheap: ClassVar[bool] = True

    def policy(self, view: View) -> Float[Array, "B A"]:
        return self.by_slot[view.slot]


def _in_rows(during: Any, end: Any) -> Any:
    """`[T, B]` records and the `[B]` after them, as one list."""
    return jax.tree.map(lambda x, y: jnp.concatenate([x.reshape(-1, *y.shape[1:]), y]), during, end)


def _count_from(seeds: UInt32[Array, "B 2"], counter: UInt32[Array, " T"]) -> PRNGKeyArray:
    """`[T, B]` keys. Distinct keys give independent draws, so random seeds need no further hash."""
    step = jnp.stack([jnp.zeros_like(counter), counter], -1)
    return jax.random.wrap_key_data(seeds + step[:, None])
