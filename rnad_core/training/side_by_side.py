"""Several seeds of one run at once: threads on a CPU, and one batched program on a GPU.

Threads share the compiled program, which processes would each have to trace and load. A seed runs
the same program with or without company, so on a CPU its bytes are its own.
"""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

from rnad_core import devices
from rnad_core.learners.estimate import CPU, estimate
from rnad_core.learners.settings import RunSettings
from rnad_core.memory import memory_limit
from rnad_core.runtime import cores
from rnad_core.training import updates
from rnad_core.types import GameInfo, take

_Result = TypeVar("_Result")

_MOST_THREADS, _MOST_BATCHED = 8, 16


def seeds_at_once(settings: RunSettings, game: GameInfo, device: Any) -> int:
    """Games on the host have `workers` for this, and a run on several devices fills them."""
    if game.backend == "host" or settings.devices > 1:
        return 1
    if settings.seeds_at_once:
        return settings.seeds_at_once
    if devices.prefers_dense(device):
        return _MOST_BATCHED if game.tabulated else 1
    room = memory_limit() // 4 // estimate(settings, game, CPU).memory
    # Three seeds share two cores evenly, where two and then one would leave a core idle.
    return max(1, min(2 * cores() - 1, _MOST_THREADS, room))


def in_threads(function: Callable[..., _Result], *arguments: Sequence[Any]) -> list[_Result]:
    """Works like `map`, with a thread for each call."""
    with ThreadPoolExecutor(len(arguments[0])) as threads:
        return list(threads.map(updates.for_another_thread(function), *arguments))


@functools.partial(jax.jit, static_argnames="shape")
def batched_updates(
    fixed: tuple[Any, ...], seeds: Sequence[tuple[Any, updates.Carry, Any]], shape: updates.Shape
) -> list[updates.Carry]:
    """`compiled_updates` for each seed's opponent, carry and last update, in shared kernels."""
    stacked = jax.tree.map(lambda *arrays: jnp.stack(arrays), *seeds)
    after = jax.vmap(lambda seed: updates.compiled_updates(*fixed, *seed, shape))(stacked)
    return [take(after, number) for number in range(len(seeds))]
