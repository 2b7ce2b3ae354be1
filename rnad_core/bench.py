"""How fast a run trains here, and how near that is to this machine's arithmetic."""

import dataclasses
import resource
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from rnad_core.agents.base import Uniform
from rnad_core.catalog.agents import make_opponent
from rnad_core.games.base import AnyGame
from rnad_core.learners.settings import RunSettings
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.rollout.decisions import from_trajectory
from rnad_core.training.loop import Trainer
from rnad_core.training.placement import Placement, describe_device, explaining_memory
from rnad_core.training.progress import Progress


class Report(NamedTuple):
    device: str
    play_decisions_per_second: float | None
    decisions_per_second: float
    seconds_per_update: float
    compile_seconds: float
    peak_memory_bytes: int
    matmul_flops: float
    useful_flops: float
    share_of_matmul: float
    """It can pass one on a tabulated game, where equal views share a network call."""


class Timing(NamedTuple):
    seconds: float
    updates: int
    decisions: int

    @property
    def speed(self) -> float:
        return self.decisions / self.seconds


def bench(game: AnyGame, settings: RunSettings, seconds: float) -> Report:
    """Each timing lasts about `seconds`, after a first call that compiles."""
    endless: dict[str, Any] = dict.fromkeys(("updates", "log_every", "checkpoint_every"), 10**9)
    endless |= {"decisions": None, "stop_at": None}
    collected, key, home = None, jax.random.key(0), Placement.of(settings).home
    if settings.offline_updates:
        endless["offline_updates"] = 10**9
        rollout = make_rollout(game, settings.max_decisions)
        deals = draw_deals(key, 2 * settings.games)
        collected = from_trajectory(rollout.play((Uniform(),), deals, key))
    trainer = Trainer(game, dataclasses.replace(settings, **endless), collected=collected)
    opponent = make_opponent(settings.pool, game)

    started = time.perf_counter()
    progress = trainer.advance(trainer.start(0, opponent=opponent, compiling=True), 1)
    first = time.perf_counter() - started
    timing, progress = time_updates(trainer, progress, seconds)
    plays = settings.games and not settings.offline_updates
    with explaining_memory():
        playing = _rate(lambda: trainer.play(progress), seconds) if plays else None
    memory = _peak_memory(home)
    peak = settings.devices * matmul_rate(home, getattr(settings.network, "precision", "float32"))
    each = timing.seconds / timing.updates
    useful = trainer.flops(progress, max(1, timing.decisions) / timing.updates) / each
    speeds = playing, timing.speed, each, max(0.0, first - each)
    return Report(describe_device(settings), *speeds, memory, peak, useful, useful / peak)


def time_updates(trainer: Trainer, first: Progress, seconds: float) -> tuple[Timing, Progress]:
    progress, chunk, started = first, 1, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds or progress is first:
        chunk = max(1, min(4 * chunk, int(0.5 * (progress.update - first.update) / elapsed)))
        progress = trainer.advance(progress, chunk)
    timing = Timing(elapsed, progress.update - first.update, progress.decisions - first.decisions)
    return timing, progress


def matmul_rate(device: Any, precision: str) -> float:
    """Operations a second on large square matrices: the best of three tries."""
    side = 1_024 if device.platform == "cpu" else 8_192
    matrix, square = jnp.ones((side, side), precision, device=device), jax.jit(lambda x: x @ x)

    def multiply() -> int:
        square(matrix).block_until_ready()
        return 2 * side**3

    return max(_rate(multiply, 0.2) for _ in range(3))


def _rate(work: Callable[[], int], seconds: float) -> float:
    work()
    done, started = 0, time.perf_counter()
    while not done or time.perf_counter() - started < seconds:
        done += work()
    return done / (time.perf_counter() - started)


def _peak_memory(device: Any) -> int:
    """The GPU's, or else the whole process's."""
    if stats := device.memory_stats():
        return int(stats["peak_bytes_in_use"])
    unit = 1 if sys.platform == "darwin" else 1_024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
