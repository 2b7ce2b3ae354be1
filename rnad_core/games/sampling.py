"""How a game with hidden information offers full states that fit what the mover knows.

A sampler is given views, and never the true state, so nothing hidden can reach a search.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from rnad_core.games.base import HostBatch, State
from rnad_core.types import Memory, View, Weights


class Model(NamedTuple):
    """What the searching agent supposes of its opponent."""

    policy: Callable[[View], Float[Array, "N A"]]
    learned: Mapping[str, Weights] = {}
    """What the game's auxiliaries saved in the checkpoint, by their names."""


class Sampler(Protocol):
    """A `Game`'s optional attribute `sampler`: a pytree whose methods are for one game.

    If the game's views forget, it also has `blank()`, which begins a `record`, and
    `note(record, view)`, which is given each of one player's views. Otherwise `record` is None.
    """

    def draw(
        self, view: View, record: Memory, model: Model, key: PRNGKeyArray, count: int
    ) -> tuple[State, Bool[Array, ""]]:
        """A stack of `count` states, and whether they fit. If not, the agent does not search."""


HostSampler: TypeAlias = Callable[[Any, int, int, int, np.random.Generator], HostBatch]
"""A `HostGame`'s optional attribute `sampler(batch, game, count, repeats, rng)`. From only what the
mover knows, it makes `count` games that fit that one of the batch, and lists them `repeats` times.
"""
