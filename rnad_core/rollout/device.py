"""Plays a `Game` inside one `lax.scan`."""

import dataclasses
from typing import ClassVar, NamedTuple, cast

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from rnad_core.agents.base import Reactive
from rnad_core.agents.search.playouts import opened
from rnad_core.games.base import Game, State
from rnad_core.rollout.base import Lineup, RolloutOptions
from rnad_core.rollout.seating import Asked, Move, initial_memories, sample, think, think_where
from rnad_core.rollout.trajectory import Trajectory
from rnad_core.types import Deals, LazyObservation, Memory, View, select, static, take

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
    behaviour: Float[Array, " B"]
    reward: Float[Array, "B P"]
    valid: Bool[Array, " B"]
    last: Bool[Array, " B"] | None
    state: State


class _Chance(NamedTuple):
    """One step's randomness."""

    game: PRNGKeyArray
    next_deal: PRNGKeyArray
    draws: Float[Array, " B"]
    thinking: PRNGKeyArray


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class DeviceRollout:
    game: Game
    horizon: int = static()
    alternate: bool = dataclasses.field(default=False, metadata={"static": True})
    options: RolloutOptions = dataclasses.field(default=RolloutOptions(), metadata={"static": True})
    dense: bool = dataclasses.field(default=False, metadata={"static": True})
    """Every agent is asked about every game at every step, with no branch on data."""
    starts: State | None = None
    """If given, each new game begins from one of these states."""

    @jax.jit
    def play(self, agents: Lineup, deals: Deals, key: PRNGKeyArray) -> Trajectory:
        after, steps = self._scan(agents, self.begin(agents, deals), deals, key)
        info = self.game.info
        return self._record(after, steps, not (info.tabulated and self.horizon >= info.longest))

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

        A game that reaches the horizon waits there, so that the trajectory shows where it stood.
        """
        playing, steps = self._scan(agents, playing, deals, key, unroll)
        going_on = playing.age < self.horizon
        trajectory = dataclasses.replace(self._record(playing, steps, True), going_on=going_on)
        return select(going_on, playing, self.begin(agents, deals)), trajectory

    def _fresh(self, agents: Lineup, keys: PRNGKeyArray) -> Playing:
        memories = initial_memories(agents, self.game.info.players, len(keys))
        seeds, most = jax.random.key_data(keys), self.options.random_moves
        state = jax.vmap(self.game.start)(keys)
        if self.starts is not None:
            state = take(self.starts, seeds[:, 1] % len(jax.tree.leaves(self.starts)[0]))
        state = opened(self.game, state, seeds, 0, most)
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

        def turn(playing: Playing, keys: _Chance) -> tuple[Playing, _Step]:
            state, valid = playing.state, ~ended(playing.state) & (playing.age < self.horizon)
            view, mover = self._stored_view(state), jax.vmap(game.mover)(state)
            chairs = mover ^ jnp.arange(len(mover)) % 2 if self.alternate else mover
            asked = Asked(
                playing.memories,
                view._replace(state=state) if game.info.hides_nothing else view,
                chairs,
            )
            thought = (
                think(agents, asked, keys.thinking, valid)
                if unroll or self.dense
                else think_where(valid, agents, asked, keys.thinking, game.info.signature.slots)
            )
            made = Move(self._choose(thought.policy, view, playing.age, keys.draws), *thought)
            state, reward = jax.vmap(game.step)(state, made.action, keys.game)
            after = Playing(select(valid, state, playing.state), made.memories, playing.age + valid)
            last = None
            if unroll:
                last = ended(after.state)
                after = select(last, self._fresh(agents, keys.next_deal), after)
            reward = jnp.where(valid[:, None], reward, 0.0)
            seen = playing.state if self.options.privileged else None
            chosen = made.action, jnp.take_along_axis(made.policy, made.action[:, None], -1)[:, 0]
            return after, _Step(view, made.policy, mover, *chosen, reward, valid, last, seen)

        def turn_or_idle(playing: Playing, keys: _Chance) -> tuple[Playing, _Step]:
            nothing = jax.tree.map(jnp.zeros_like, jax.eval_shape(turn, playing, keys)[1])
            over = ended(playing.state).all()
            return jax.lax.cond(over, lambda *_: (playing, nothing), turn, playing, keys)

        counter = jnp.arange(1, length + 1, dtype=jnp.uint32)
        keys = _Chance(
            game=_count_from(deals, counter),
            next_deal=_count_from(deals, counter + length),
            draws=jax.random.uniform(key, (length, len(deals))),
            thinking=_count_from(jax.random.key_data(key)[None], counter + 1)[:, 0],
        )
        may_idle = self.horizon > _LONG and not (unroll or self.dense)
        return jax.lax.scan(turn_or_idle if may_idle else turn, playing, keys)

    def _choose(self, policy: Array, view: View, age: Array, draws: Array) -> Int[Array, " B"]:
        drawn = sample(policy, view.legal, draws)
        if self.options.greedy_from is None:
            return drawn
        return jnp.where(age < self.options.greedy_from, drawn, jnp.argmax(policy + view.legal, -1))

    def _stored_view(self, state: State) -> View:
        """A game that holds no arrays can travel with its states, and show them when asked."""
        view = jax.vmap(self.game.view)(state)
        if jax.tree.leaves(self.game):
            return view
        return view._replace(observation=cast(Array, LazyObservation(state, self.game)))

    def _record(self, after: Playing, steps: _Step, may_truncate: bool) -> Trajectory:
        if may_truncate:
            blank: _Step = jax.tree.map(lambda x: jnp.zeros_like(x[0]), steps)
            final = blank._replace(
                view=self._stored_view(after.state),
                mover=jax.vmap(self.game.mover)(after.state),
                state=after.state if self.options.privileged else None,
            )
            steps = jax.tree.map(lambda x, y: jnp.concatenate([x, y[None]]), steps, final)
        views, policy, states = jax.tree.map(
            lambda x: x.reshape(steps.valid.size, *x.shape[2:]),
            (steps.view, steps.policy, steps.state),
        )
        return Trajectory(
            views=views,
            policy=policy,
            row=jnp.arange(steps.valid.size).reshape(steps.valid.shape),
            mover=steps.mover,
            action=steps.action,
            behaviour=jnp.where(steps.valid, steps.behaviour, 1.0),
            reward=steps.reward,
            valid=steps.valid,
            truncated=~jax.vmap(self.game.ended)(after.state),
            ends=steps.last,
            states=states,
        )


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Lookup(Reactive):
    """Plays a policy that was computed once for each of the game's views."""

    by_slot: Float[Array, "N A"]
    is_cheap: ClassVar[bool] = True

    def policy(self, view: View) -> Float[Array, "B A"]:
        return self.by_slot[view.slot]


def _count_from(seeds: UInt32[Array, "B 2"], counter: UInt32[Array, " T"]) -> PRNGKeyArray:
    """`[T, B]` keys. Distinct keys give independent draws, so random seeds need no further hash."""
    step = jnp.stack([jnp.zeros_like(counter), counter], -1)
    return jax.random.wrap_key_data(seeds + step[:, None])
