"""Rummikub as a `HostGame`. Numba loads only once a game is dealt."""

import dataclasses
import math
from typing import Annotated, Any, ClassVar

import numpy as np

from rnad_core.games.base import HostBatch
from rnad_core.games.rummikub.tiles import KINDS
from rnad_core.games.text.spec import spell
from rnad_core.settings import Range
from rnad_core.types import GameInfo, Signature

_LONGEST = 78 + 2 * 106 + 2
"""Every draw, each tile laid alone with a pass between, and the two last passes."""


@dataclasses.dataclass(frozen=True)
class Rummikub:
    slots: Annotated[int, Range(2, 256)] = 32
    """The most candidates, the draw among them."""
    shaping: Annotated[float, Range(0, 1)] = 0.0
    histories: ClassVar[float] = math.inf

    @property
    def info(self) -> GameInfo:
        changed = {key: x for key, x in vars(self).items() if x != getattr(Rummikub, key)}
        shapes = (2 * KINDS + 8,), self.slots
        return GameInfo(
            signature=Signature(spell("rummikub", changed), "observation", *shapes, 0, KINDS + 4),
            players=2,
            longest=_LONGEST,
            typical_length=80.0,
            largest_payoff=1.0,
            backend="host",
            perfect_recall=False,
        )

    def deal(self, deals: np.ndarray) -> HostBatch:
        from rnad_core.games.rummikub.batch import Games, RummikubBatch

        return RummikubBatch(Games.dealt(deals), self.slots, self.shaping)

    def position(self, text: str | None) -> Any:
        from rnad_core.games.rummikub.notation import read
        from rnad_core.games.rummikub.position import RummikubPosition

        return RummikubPosition(self.slots, read(text) if text and text.strip() else None)
