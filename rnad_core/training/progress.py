"""Where one seed's training stands, between two chunks of updates."""

import dataclasses
from typing import Any, TypeAlias

import jax
import numpy as np

from rnad_core.agents.base import Agent
from rnad_core.agents.search.critics import Critics
from rnad_core.learners.base import LearnerState
from rnad_core.rollout.device import Playing
from rnad_core.training import updates
from rnad_core.types import Metrics, Weights

Row: TypeAlias = dict[str, float]


@dataclasses.dataclass(frozen=True)
class Progress:
    """All that is needed to go on. The random state is no more than the seed and the update."""

    seed: int
    state: LearnerState
    playing: Playing | None
    opponent: Agent | None
    sums: Metrics
    logged_weights: Weights
    best_weights: Weights | None
    """Those of the row with most merit, if the run keeps its best."""
    update: int = 0
    episodes: int = 0
    decisions: int = 0
    best_row: int = 0
    rows: tuple[Row, ...] = ()
    best_critics: Critics | None = None
    """Those that went with the best weights."""
    actors: Weights | None = None
    past: Weights | None = None
    unlogged: "Progress | None" = None
    """The same, before this update's row. A run that ends elsewhere may have no such row."""


def keys_of_seed(seed: int) -> jax.Array:
    """One for the start, and one for the updates."""
    return jax.random.split(jax.random.key(np.uint32(seed)))


def carry_of(progress: Progress) -> updates.Carry:
    zero: Any = np.int32(0)
    key = jax.random.key_data(keys_of_seed(progress.seed)[1])
    kept = zero + progress.update, key, progress.state, progress.sums, progress.playing
    earlier: Any = np.array(divmod(progress.decisions, updates.DIGIT), np.uint32)
    return updates.Carry(*kept, zero, zero, earlier, zero == 0, progress.actors, progress.past)
