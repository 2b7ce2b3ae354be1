"""The training loop of every learner. It touches no file and reads no clock."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np

from rnad_core import devices
from rnad_core.agents.base import Agent
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.pool import wants_past
from rnad_core.agents.search.critics import Critics
from rnad_core.catalog.checkpoint import Manifest
from rnad_core.errors import DivergedError, RnadError, surfacing_agent_errors
from rnad_core.games.base import AnyGame, HostGame
from rnad_core.learners.catalog import has_opponent
from rnad_core.learners.estimate import batch_steps
from rnad_core.learners.settings import RunSettings
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.rollout.decisions import Decisions, blank_trajectory
from rnad_core.rollout.device import DeviceRollout
from rnad_core.training import cluster, placement, updates
from rnad_core.training.assembly import learner_and_plan, metric_names
from rnad_core.training.placement import Placement, explaining_memory
from rnad_core.training.progress import Progress, Row, carry_of, is_solved, keys_of_seed
from rnad_core.training.workers import InWorkers
from rnad_core.types import Weights

_Method = TypeVar("_Method", bound=Callable[..., Any])

_MOST_DECISIONS = 2**29
"""A chunk of updates counts its decisions in 32 bits, with room for an opponent's replies."""


class Monitor(Protocol):
    def __call__(self, agent: NetworkAgent, previous: NetworkAgent, solve: bool) -> Row:
        """Measures the exported agent, given also the one at the previous row."""

    def merit(self, row: Row) -> tuple[bool, float]: ...


def _at_home(method: _Method) -> _Method:
    """Play, the monitor and all else run on the run's device too, and not on JAX's default one."""

    @functools.wraps(method)
    def placed(self: "Trainer", *arguments: Any, **keywords: Any) -> Any:
        with jax.default_device(self._placement.home):
            return method(self, *arguments, **keywords)

    return cast(_Method, placed)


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
            raise RnadError("cloning and offline_updates need collected games; run them as a study")
        self.settings = settings
        self._game, self._monitor, self._collected = game.info, monitor, collected
        self._placement, played = Placement.of(settings), game
        if settings.workers and isinstance(game, HostGame):
            played = InWorkers(game, settings.workers)
        self._learner, self._plan = learner_and_plan(game, settings, self._placement.home)
        self._rollout = make_rollout(
            played,
            settings.max_decisions,
            alternate=has_opponent(settings),
            options=settings.rollout_options,
            dense=self._plan.name == "dense",
        )

    @_at_home
    @explaining_memory()
    def start(
        self, seed: int, weights: Weights | None = None, opponent: Agent | None = None
    ) -> Progress:
        """The row for update 0. `weights` and `opponent` are what the run's keys name, if any."""
        learner, settings, key = self._learner, self.settings, keys_of_seed(seed)[0]
        if weights is None:
            weights = _fresh_weights(settings.network, self._game.signature, key)
        names = [*metric_names(learner, self._plan, weights), updates.GIVEN_UP]
        names += [updates.DECIDED] * self._game.stalls
        sums: Any = {name: np.zeros((), np.float32) for name in names}
        # Updates leave arrays committed to the device, and JAX compiles anew for any that are not.
        weights = jax.device_put(weights, self._placement.home)
        state = _init(learner, weights, jax.random.fold_in(key, 2))
        best = weights if settings.keep == "best" else None
        actors = _copies(weights, settings.actor_lag)
        past = _copies(weights, updates.PAST_CHECKPOINTS * wants_past(opponent))
        first = Progress(seed, state, None, opponent, sums, weights, best, actors=actors, past=past)
        if settings.unroll and isinstance(self._rollout, DeviceRollout):
            deals = draw_deals(jax.random.fold_in(key, 1), settings.games)
            playing = self._rollout.begin(updates.lineup(learner, opponent, carry_of(first)), deals)
            first = dataclasses.replace(first, playing=playing)
        return self._log(first)

    @_at_home
    def with_row(self, progress: Progress) -> Progress:
        """Adds this update's row, if it should have one and has none."""
        has_row = progress.rows[-1]["update"] == progress.update
        if has_row or not self._is_due(progress, self.settings.log_every):
            return progress
        return dataclasses.replace(self._log(progress), unlogged=progress)

    def advance(self, progress: Progress, at_most: int | None = None) -> Progress:
        """Trains up to the next row or checkpoint, or for `at_most` updates if that is sooner.

        Raises `DivergedError` rather than return weights that are not finite.
        """
        return self.advance_all([progress], at_most)[0]

    @_at_home
    @explaining_memory()
    @surfacing_agent_errors()
    def advance_all(self, seeds: Sequence[Progress], at_most: int | None = None) -> list[Progress]:
        """`advance` for as many as `seeds_at_once` seeds, side by side."""
        stops = [self._next_stop(progress.update, at_most) for progress in seeds]
        is_offline = any(progress.update < self.settings.offline_until for progress in seeds)
        if len(seeds) == 1 or is_offline:
            carries = list(map(self._run, seeds, stops))
        elif devices.prefers_dense():
            changing = self._placement.put(list(map(_changing, seeds, stops)))
            carries = placement.batched_updates(self._placed, changing, self._shape)
        else:
            carries = placement.in_threads(self._run, seeds, stops)
        return list(map(self._moved_on, seeds, carries))

    @property
    def seeds_at_once(self) -> int:
        return placement.seeds_at_once(self.settings, self._game, self._placement.home)

    def spent(self, progress: Progress) -> int:
        """Of the run's budget, in the budget's own unit."""
        counter, budget = self.settings.budget
        return min(getattr(progress, counter), budget)

    def is_finished(self, progress: Progress) -> bool:
        return self.spent(progress) == self.settings.budget[1]

    def is_checkpoint(self, progress: Progress) -> bool:
        return self._is_due(progress, self.settings.checkpoint_every)

    def export(self, progress: Progress) -> NetworkAgent:
        return self._learner.export(progress.state)

    def checkpoint(
        self, progress: Progress, *, final: bool = False
    ) -> tuple[NetworkAgent, Manifest, Critics]:
        """The present weights. For the `final` checkpoint of a run that keeps its best, those."""
        settings, agent, update = self.settings, self.export(progress), progress.update
        critics = self._learner.saved_for_search(progress.state)
        if final and progress.best_weights is not None:
            critics = progress.best_critics or critics
            agent = dataclasses.replace(agent, weights=progress.best_weights)
            update = int(progress.rows[progress.best_row]["update"])
        if update == 0 and critics.critic is not None:
            # A warm start inherits its weights, and no critic.
            critics = Critics()
        manifest = Manifest(
            **vars(self._game.signature),
            network=settings.network,
            greedy=agent.greedy,
            rounding=settings.rounding,
            learner=settings.learner,
            variant=settings.variant_label(),
            weights=settings.export,
            seed=progress.seed,
            update=update,
        )
        return agent, manifest, critics

    @_at_home
    def play(self, progress: Progress) -> int:
        """Plays the next update's games for timing, and counts their decisions."""
        learner, carry = self._learner, carry_of(progress)
        players = self._rollout, progress.opponent
        if isinstance(self._rollout, DeviceRollout):
            one_device = self._shape._replace(mesh=None)
            return int(_count_decisions(learner, self._plan, *players, carry, one_device))
        return int(updates.played_batch(learner, *players, self.settings.games, carry)().decisions)

    def program(self) -> tuple[Any, tuple[Any, ...]]:
        """The jitted function that trains, and arguments for it. Nothing is compiled or run.

        If the games come from the host, it is one update, on the smallest batch.
        """
        carry = jax.eval_shape(lambda: carry_of(self.start(0)))
        if self.settings.offline_updates or not isinstance(self._rollout, DeviceRollout):
            batch = blank_trajectory(self._game)
            return updates.learn_in_place, (self._learner, self._plan, carry, batch)
        fixed = self._learner, self._plan, self._rollout, None
        return updates.compiled_updates, (*fixed, carry, np.int32(0), self._shape)

    def follow(self, start: Callable[[int], Progress]) -> None:
        """In a process other than the first: takes its share of each chunk, until dismissed."""
        fresh = functools.lru_cache(maxsize=1)(start)
        for seed, until, carry in cluster.orders(lambda seed: carry_of(fresh(seed))):
            self._on_devices(carry, fresh(seed), until)

    @property
    def _shape(self) -> updates.Shape:
        return updates.Shape(self.settings.games, self.settings.unroll, self._placement.mesh)

    def _next_stop(self, done: int, at_most: int | None) -> int:
        settings = self.settings
        stops = [done + max(1, _MOST_DECISIONS // batch_steps(settings, self._game))]
        stops += [] if settings.decisions else [settings.budget[1]]
        stops += [(done // n + 1) * n for n in (settings.log_every, settings.checkpoint_every)]
        stops += [n for n in (settings.offline_updates, done + (at_most or 0)) if n > done]
        return min(stops)

    def _moved_on(self, progress: Progress, carry: updates.Carry) -> Progress:
        progress = dataclasses.replace(
            progress,
            update=int(carry.update),
            episodes=progress.episodes + int(carry.episodes),
            decisions=progress.decisions + int(carry.decisions),
            state=carry.state,
            playing=carry.playing,
            sums=carry.sums,
            actors=carry.actors,
            unlogged=None,
        )
        weights = self.export(progress).weights
        if not (carry.finite and all(np.isfinite(x).all() for x in jax.tree.leaves(weights))):
            raise DivergedError(progress.update, progress.seed)
        number, since = divmod(progress.update, self.settings.checkpoint_every)
        if progress.past is not None and not since:
            place = number % updates.PAST_CHECKPOINTS
            past = jax.tree.map(
                lambda x, y: jnp.asarray(x).at[place].set(y), progress.past, weights
            )
            progress = dataclasses.replace(progress, past=past)
        return self.with_row(progress)

    def _run(self, progress: Progress, until: int) -> updates.Carry:
        settings, seed, carry = self.settings, progress.seed, carry_of(progress)
        if self._collected is not None and progress.update < settings.offline_until:
            order = functools.partial(updates.collected_batch, self._collected, seed, settings)
        elif isinstance(self._rollout, DeviceRollout):
            cluster.announce(seed, until, carry)
            return self._on_devices(carry, progress, until)
        else:
            players = self._learner, self._rollout, progress.opponent
            order = functools.partial(updates.played_batch, *players, settings.games)
        carry = jax.device_put(carry, self._placement.home)
        return updates.stepped_updates(self._learner, self._plan, order, carry, until)

    def _on_devices(self, carry: updates.Carry, progress: Progress, until: int) -> updates.Carry:
        changing = progress.opponent, carry, np.int32(until)
        arguments = *self._placed, *self._placement.put(changing)
        with cluster.watching_peers():
            after = jax.block_until_ready(updates.compiled_updates(*arguments, self._shape))
            return self._placement.fetch(after)

    @functools.cached_property
    def _placed(self) -> tuple[Any, Any, Any]:
        return self._placement.put((self._learner, self._plan, self._rollout))

    def _log(self, progress: Progress) -> Progress:
        """Adds a row: each metric's mean since the last row, and what the monitor measures now."""
        row: Row = {name: getattr(progress, name) for name in ("update", "episodes", "decisions")}
        if progress.rows:
            since = {name: count - progress.rows[-1][name] for name, count in row.items()}
            row |= {name: float(x) / since["update"] for name, x in sorted(progress.sums.items())}
            given_up = row.pop(updates.GIVEN_UP) * since["update"]
            decided = row.pop(updates.DECIDED, 0.0) * since["update"]
            if since["episodes"]:
                row["episode_length"] = since["decisions"] / since["episodes"]
                row["cut_share"] = given_up / since["episodes"]
                row |= {updates.DECIDED: decided / since["episodes"]} if self._game.stalls else {}
        agent, monitor = self.export(progress), self._monitor
        if monitor:
            previous = dataclasses.replace(agent, weights=progress.logged_weights)
            row |= monitor(agent, previous, is_solved(self.settings, self._game, row))
        if not np.isfinite(list(row.values())).all():
            raise DivergedError(progress.update, progress.seed)
        rows = (*progress.rows, row)
        keeps_best = progress.best_weights is not None
        if monitor and keeps_best and monitor.merit(row) >= monitor.merit(rows[progress.best_row]):
            critics = self._learner.saved_for_search(progress.state)
            progress = dataclasses.replace(
                progress, best_weights=agent.weights, best_critics=critics, best_row=len(rows) - 1
            )
        sums = jax.tree.map(np.zeros_like, progress.sums)
        return dataclasses.replace(progress, sums=sums, logged_weights=agent.weights, rows=rows)

    def _is_due(self, progress: Progress, period: int) -> bool:
        return progress.update % period == 0 or self.is_finished(progress)


def _copies(weights: Weights, count: int) -> Weights | None:
    return jax.tree.map(lambda x: jnp.stack([x] * count), weights) if count else None


def _changing(progress: Progress, until: int) -> tuple[Agent | None, updates.Carry, Any]:
    return progress.opponent, carry_of(progress), np.int32(until)


@functools.partial(jax.jit, static_argnums=5)
def _count_decisions(*arguments: Any) -> jax.Array:
    return updates.device_batch(*arguments)[1].decisions


_fresh_weights = jax.jit(
    lambda network, shape, key: network.init(key, shape), static_argnums=(0, 1)
)
_init = jax.jit(lambda learner, weights, key: learner.init(weights, key))
