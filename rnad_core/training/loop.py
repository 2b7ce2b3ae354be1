"""The training loop of every learner. It touches no file and reads no clock."""

import dataclasses
import functools
from collections.abc import Callable
from typing import TypeAlias

import jax
import numpy as np

from rnad_core.agents.checkpoint import Manifest
from rnad_core.agents.network import NetworkAgent
from rnad_core.errors import DivergedError, RnadError
from rnad_core.games.base import AnyGame
from rnad_core.learners.base import LearnerState, RunSettings
from rnad_core.learners.catalog import LEARNERS
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.rollout.decisions import Decisions, blank_trajectory
from rnad_core.rollout.device import DeviceRollout, Playing
from rnad_core.training import updates
from rnad_core.types import Metrics, Weights

Row: TypeAlias = dict[str, float]
Monitor: TypeAlias = Callable[[NetworkAgent, NetworkAgent], Row]
"""Measures the exported agent, given also the one at the previous row."""

_MOST_DECISIONS = 2**31 - 1
"""A stretch counts its decisions in 32 bits."""


@dataclasses.dataclass(frozen=True)
class Progress:
    """All that is needed to go on. The random state is no more than the seed and the update."""

    seed: int
    update: int
    episodes: int
    decisions: int
    state: LearnerState
    playing: Playing | None
    sums: Metrics
    logged_weights: Weights
    rows: tuple[Row, ...]


class Trainer:
    """One run on one game, for any number of seeds. They share its compiled programs."""

    def __init__(
        self,
        game: AnyGame,
        settings: RunSettings,
        monitor: Monitor | None = None,
        collected: Decisions | None = None,
    ) -> None:
        if settings.offline_updates and collected is None:
            raise RnadError("offline_updates needs collected games; collect some, or set it to 0")
        self.settings = settings
        self._game, self._monitor, self._collected = game.info, monitor, collected
        self._rollout = make_rollout(game, settings.max_decisions)
        steps = settings.unroll or min(settings.max_decisions, game.info.longest)
        self._batch_steps, self._table = settings.batch_size * steps, None
        if isinstance(self._rollout, DeviceRollout):
            self._rollout = dataclasses.replace(self._rollout, horizon=steps)
            if not settings.unroll and game.info.signature.slots <= self._batch_steps:
                self._table = self._rollout.game.views
        self._learner = LEARNERS[settings.learner].build(settings, game.info, self._table)

    def start(self, seed: int) -> Progress:
        """Fresh weights, with the row for update 0."""
        learner, weights_key = self._learner, self._keys(seed)[0]
        state = _init(learner, weights_key)
        blank = blank_trajectory(self._game)
        _, metrics = jax.eval_shape(updates.measure, learner, state, blank)
        sums = jax.tree.map(lambda metric: np.zeros((), metric.dtype), metrics)
        playing = None
        if self.settings.unroll and isinstance(self._rollout, DeviceRollout):
            deals = draw_deals(jax.random.fold_in(weights_key, 1), self.settings.batch_size)
            playing = self._rollout.begin((learner.behaviour(state),), deals)
        weights = learner.export(state).weights
        return self._log(Progress(seed, 0, 0, 0, state, playing, sums, weights, rows=()))

    def advance(self, progress: Progress, at_most: int | None = None) -> Progress:
        """Trains up to the next row or checkpoint, or for `at_most` updates if that is sooner.

        Raises `DivergedError` rather than return weights that are not finite.
        """
        settings, done = self.settings, progress.update
        stops = [settings.updates, done + max(1, _MOST_DECISIONS // self._batch_steps)]
        stops += [(done // n + 1) * n for n in (settings.log_every, settings.checkpoint_every)]
        stops += [n for n in (settings.offline_updates, done + (at_most or 0)) if n > done]

        carry = self._run(progress, min(stops))
        progress = dataclasses.replace(
            progress,
            update=int(carry.update),
            episodes=progress.episodes + int(carry.episodes),
            decisions=progress.decisions + int(carry.decisions),
            state=carry.state,
            playing=carry.playing,
            sums=carry.sums,
        )
        weights = jax.tree.leaves(self.export(progress).weights)
        if not (carry.finite and all(np.isfinite(array).all() for array in weights)):
            raise DivergedError(progress.update)
        return self._log(progress) if self._is_due(progress, settings.log_every) else progress

    def is_finished(self, progress: Progress) -> bool:
        return progress.update == self.settings.updates

    def is_checkpoint(self, progress: Progress) -> bool:
        return self._is_due(progress, self.settings.checkpoint_every)

    def export(self, progress: Progress) -> NetworkAgent:
        return self._learner.export(progress.state)

    def manifest(self, progress: Progress) -> Manifest:
        settings = self.settings
        return Manifest(
            **vars(self._game.signature),
            network=settings.network,
            rounding=settings.rounding,
            learner=settings.learner,
            variant=settings.variant_label(),
            weights=settings.export,
            seed=progress.seed,
            update=progress.update,
        )

    def _run(self, progress: Progress, until: int) -> updates.Carry:
        learner, rollout, games = self._learner, self._rollout, self.settings.batch_size
        key = self._keys(progress.seed)[1]
        done, zero = np.int32(progress.update), np.int32(0)
        start = (done, progress.state, progress.sums, progress.playing, zero, zero, np.True_)
        carry = updates.Carry(*jax.device_put(start))
        if self._collected is not None and progress.update < self.settings.offline_updates:
            batch = functools.partial(updates.collected_batch, self._collected, key, games)
        elif isinstance(rollout, DeviceRollout):
            return updates.compiled_updates(
                learner, rollout, carry, key, until, games=games, tabular=self._table is not None
            )
        else:
            batch = functools.partial(updates.played_batch, learner, rollout, key, games)
        return updates.stepped_updates(learner, batch, carry, until)

    def _log(self, progress: Progress) -> Progress:
        """Adds a row: each metric's mean since the last row, and what the monitor measures now."""
        row: Row = {
            "update": progress.update,
            "episodes": progress.episodes,
            "decisions": progress.decisions,
        }
        if progress.rows:
            since = {name: count - progress.rows[-1][name] for name, count in row.items()}
            row |= {name: float(x) / since["update"] for name, x in sorted(progress.sums.items())}
            if since["episodes"]:
                row["episode_length"] = since["decisions"] / since["episodes"]
        agent = self.export(progress)
        if self._monitor:
            row |= self._monitor(agent, dataclasses.replace(agent, weights=progress.logged_weights))
        if not np.isfinite(list(row.values())).all():
            raise DivergedError(progress.update)
        return dataclasses.replace(
            progress,
            sums=jax.tree.map(np.zeros_like, progress.sums),
            logged_weights=agent.weights,
            rows=(*progress.rows, row),
        )

    def _is_due(self, progress: Progress, period: int) -> bool:
        return progress.update % period == 0 or self.is_finished(progress)

    @staticmethod
    def _keys(seed: int) -> jax.Array:
        """One for the first weights, and one for play."""
        return jax.random.split(jax.random.key(np.uint32(seed)))


_init = jax.jit(lambda learner, key: learner.init(key))
