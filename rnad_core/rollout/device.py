"""Plays a `Game` inside one compiled program."""

import dataclasses
from typing import ClassVar, NamedTuple, cast

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from rnad_core.agents.base import Reactive
from rnad_core.agents.search.playouts import opened
from rnad_core.games.base import Game, State
from rnad_core.rollout.base import Lineup, RolloutOptions
from rnad_core.rollout.lanes import lanes_for, play_out
from rnad_core.rollout.seating import (
    Asked,
    Move,
    initial_memories,
    sample,
    think,
    think_in_halves,
    think_where,
)
from rnad_core.rollout.trajectory import Trajectory
from rnad_core.types import Deals, LazyObservation, Memory, View, select, static, take

_LONG = 64
"""A scan of more steps than this idles once every game has ended."""
_BLOCK = 16
"""In a match of longer games than that, those that have ended are replaced this often."""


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
    """No step branches on data."""
    starts: State | None = None
    """If given, each new game begins from one of these states."""

    @jax.jit
    def play(self, agents: Lineup, deals: Deals, key: PRNGKeyArray) -> Trajectory:
        after, steps = self._scan(agents, self.begin(agents, deals), deals, key)
        info = self.game.info
        return self._record(after, steps, not (info.tabulated and self.horizon >= info.longest))

    def returns(self, agents: Lineup, deals: Deals, key: PRNGKeyArray) -> Float[Array, "B P"]:
        """Two kinds of agent go in one order, so that one program serves both seatings."""
        swapped = type(agents[0]).__name__ > type(agents[-1]).__name__
        return self.match(agents[::-1] if swapped else agents, swapped, deals, key)

    @jax.jit
    def match(
        self, agents: Lineup, swapped: bool, deals: Deals, key: PRNGKeyArray
    ) -> Float[Array, "B P"]:
        game, info, numbers = self.game, self.game.info, jax.random.key_data(key)[None]
        starts = self.begin(agents, deals)
        starts = starts._replace(
            state=opened(game, starts.state, deals, info.opening, info.opening)
        )
        draws = jax.random.uniform(key, (self.horizon, len(deals)))

        def turn(playing: Playing, games: Array, live: Array, step: Array) -> tuple[Playing, Array]:
            """A game's chance goes by its own age, so neither its lane nor a wait changes it."""
            asked, age = self._asked(playing, games), playing.age
            asked = asked._replace(mover=asked.mover ^ swapped)
            thinking = _counted(numbers, step + 2)[0]
            if self.dense:
                thought, live = think_in_halves(live, agents, asked, thinking)
            else:
                thought = think_where(live, agents, asked, thinking, info.signature.slots)
            action = self._choose(thought.policy, asked.view, age, draws[age, games])
            state, paid = jax.vmap(game.step)(
                playing.state, action, _counted(deals[games], age + 1)
            )
            after = select(live, Playing(state, thought.memories, age + 1), playing)
            return after, jnp.where(live[:, None], info.discount ** age[:, None] * paid, 0.0)

        lanes, shape = lanes_for(self.dense), (len(deals), info.players)
        block = self.horizon if self.horizon <= _LONG else _BLOCK
        return play_out(starts, turn, self._is_over, shape, lanes, block)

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
            state, valid = playing.state, ~self._is_over(playing)
            asked = self._asked(playing, jnp.arange(len(valid)))
            view, mover = asked.view._replace(state=None), jax.vmap(game.mover)(state)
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

        counter = jnp.arange(1, length + 1)[:, None]
        keys = _Chance(
            game=_counted(deals, counter),
            next_deal=_counted(deals, counter + length),
            draws=jax.random.uniform(key, (length, len(deals))),
            thinking=_counted(jax.random.key_data(key)[None], counter + 1)[:, 0],
        )
        may_idle = self.horizon > _LONG and not (unroll or self.dense)
        return jax.lax.scan(turn_or_idle if may_idle else turn, playing, keys)

    def _is_over(self, playing: Playing) -> Bool[Array, " B"]:
        return jax.vmap(self.game.ended)(playing.state) | (playing.age >= self.horizon)

    def _asked(self, playing: Playing, games: Int[Array, " B"]) -> Asked:
        view, mover = self._stored_view(playing.state), jax.vmap(self.game.mover)(playing.state)
        if self.game.info.hides_nothing:
            view = view._replace(state=playing.state)
        return Asked(playing.memories, view, mover ^ games % 2 if self.alternate else mover)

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


def _counted(seeds: UInt32[Array, "B 2"], count: Int[Array, "..."]) -> PRNGKeyArray:
    """Distinct keys give independent draws, so random seeds need no further hash."""
    step = jnp.stack([jnp.zeros_like(count), count], -1)
    return jax.random.wrap_key_data(seeds + step.astype(jnp.uint32))
