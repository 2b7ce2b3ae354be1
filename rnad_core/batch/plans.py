"""How a batch's networks are run. Every plan gives the same gradients, up to rounding.

dense     every step, in fixed shapes and with no branch on data: the reference, and a GPU's
distinct  once for each distinct view
flat      only real decisions, a chunk at a time
"""

import dataclasses
import functools
from typing import Any, Literal, TypeAlias

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from rnad_core.agents.search.critics import both_observations
from rnad_core.batch.batch import Batch
from rnad_core.batch.rows import Rows, Runner
from rnad_core.chunks import first_equal, representatives
from rnad_core.games.base import Game
from rnad_core.games.tree.game import TreeGame
from rnad_core.rollout.trajectory import Trajectory
from rnad_core.types import GameInfo, View, pytree_dataclass, static

PlanName: TypeAlias = Literal["dense", "distinct", "flat"]

_SMALL_CHUNK = 256
"""It wastes few places, and stays in a CPU's cache."""


@pytree_dataclass
class Plan:
    name: PlanName = static()
    info: GameInfo = static()
    micro_batch: int | None = static()
    """The most rows in a network at once. None for a network with memory, which needs them all."""
    game: Game | None = None
    """Unless it is stepped on the host."""
    table: View | None = None
    """All of the game's views, if `distinct` runs networks on them, and not on those it meets."""

    def batch(self, trajectory: Trajectory, key: PRNGKeyArray) -> Batch:
        played = jax.tree.map(jnp.asarray, trajectory)

        def at_steps(rows: Array) -> Array:
            shape = *played.row.shape, *rows.shape[1:]
            return rows[played.row] if played.packed else rows.reshape(shape)

        policy, slot = jax.tree.map(at_steps, (played.policy, played.views.slot))
        nothing = jnp.zeros_like(played.truncated)
        return Batch(
            mover=played.mover,
            action=played.action,
            behaviour=played.behaviour,
            reward=played.reward,
            valid=played.valid,
            own=played.own,
            last=played.last,
            truncated=played.truncated,
            held_out=nothing if played.held_out is None else played.held_out,
            key=key,
            _game=self.info,
            _rows=self._rows(played, slot),
            _critic_rows=self._critic_rows(played),
            _policy=policy,
            _slot=slot,
            _may_branch=self.name != "dense",
        )

    def _rows(self, played: Trajectory, slot: Int[Array, "T B"] | None) -> Rows:
        rows = self._by_step(played, played.views, View.built)
        if self.name != "distinct":
            return rows
        if slot is None or not self.info.signature.slots:
            if (count := len(played.policy)) > (self.micro_batch or count):
                # To compare the views, all would have to be built at once.
                return rows
            first = first_equal(rows.records, rows.used)
            return self._merged(rows, first, min(count // 8, 2 * _SMALL_CHUNK))
        if self.table is None:
            number: Any = played.views.slot
            return self._merged(rows, representatives(number, rows.used, self.info.signature.slots))
        table = self.table, View.built, self.table.legal, slot, rows.shown
        return Rows(*table, shared=True, is_table=True)

    def _critic_rows(self, played: Trajectory) -> Rows | None:
        game, states = self.game, played.states
        if played.waiting is not None:
            both = jnp.concatenate([played.views.observation, played.waiting], -1)
            return self._by_step(played, View(both, played.views.legal), View.built)
        if states is None or game is None:
            return None
        show = functools.partial(both_observations, game)
        if self.name != "distinct" or not isinstance(game, TreeGame):
            return self._by_step(played, states, show)
        number, count, runner = game.decision[states], len(game.decisions), self._in_chunks()
        if count > len(states):
            parts = states, show, played.views.legal, played.row, played.shown, runner, runner
            rows = Rows(*parts, in_order=True)
            return self._merged(rows, representatives(number, rows.used, count))
        views, row = show(game.decisions), number.reshape(played.row.shape)
        chosen = Runner() if count <= _SMALL_CHUNK else runner
        return Rows(views, View.built, views.legal, row, played.shown, chosen, chosen, shared=True)

    def _by_step(self, played: Trajectory, records: Any, show: Any) -> Rows:
        """The rows as they were recorded."""
        count = len(played.policy)
        fits = count <= (self.micro_batch or count)
        if fits:
            # Then observations are built once, however many networks read them.
            records, show = show(records), View.built
        if self.micro_batch is None or self.name == "dense":
            every = Runner(None if fits else self.micro_batch, skips_unused=False)
            runners = every, every
        elif fits and (played.packed or played.ends is not None):
            # There is next to no padding to skip.
            runners = Runner(), self._in_chunks()
        else:
            runners = self._in_chunks(count // 8), self._in_chunks()
        steps = played.views.legal, played.row, played.shown
        return Rows(records, show, *steps, *runners, in_order=not played.packed)

    def _merged(self, rows: Rows, first: Int[Array, " N"], size: int = 0) -> Rows:
        """Each row is read from the `first` that is like it."""
        runner = self._in_chunks(size)
        row = first.reshape(rows.row.shape) if rows.in_order else first[rows.row]
        return dataclasses.replace(
            rows, row=row, runner=runner, sparse_runner=runner, in_order=False, shared=True
        )

    def _in_chunks(self, size: int = 0) -> Runner:
        size = max(size, _SMALL_CHUNK)
        return Runner(min(size, self.micro_batch or size))
