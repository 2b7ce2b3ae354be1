"""Refuses a run whose batch or network plainly cannot fit in memory, before any work."""

import os

import jax

from rnad_core.errors import RnadError
from rnad_core.learners.settings import RunSettings
from rnad_core.networks.cost import weight_shapes
from rnad_core.types import GameInfo

_LARGEST_GPU = 2**38
_COPIES_OF_WEIGHTS = 4
"""The weights, a gradient and an optimiser's two moments."""


def require_memory(settings: RunSettings, game: GameInfo) -> None:
    """Both sizes are lower bounds, so nothing that could run is refused."""
    memory = _LARGEST_GPU
    if settings.device != "gpu":
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    signature = game.signature
    if game.backend == "host":
        each = min(game.typical_length, settings.max_decisions) * signature.view_bytes
    else:
        steps = settings.unroll or min(
            settings.max_decisions, 1 if game.tabulated else game.longest
        )
        each = steps * (5 * signature.actions + 24)
    shapes = weight_shapes(settings.network, signature)
    needs = {
        "batch_size": (settings.games * each / settings.devices, "lower it"),
        "network": (
            4
            * (_COPIES_OF_WEIGHTS + settings.actor_lag)
            * sum(x.size for x in jax.tree.leaves(shapes)),
            "make it smaller",
        ),
    }
    for key, (size, remedy) in needs.items():
        if size > memory:
            raise RnadError(
                f"{key}: that needs over {size / 2**30:,.0f} GiB, and there are "
                f"{memory / 2**30:,.0f}; {remedy}"
            )
