"""Rummikub as a `HostGame`. Numba loads only once a game is dealt."""

import dataclasses
from typing import Annotated, Any, Literal

import numpy as np

from rnad_core.families.rummikub import counts
from rnad_core.families.rummikub.family import RummikubFamily
from rnad_core.families.rummikub.tiles import KINDS
from rnad_core.games.base import HostBatch
from rnad_core.games.sampling import HostSampler
from rnad_core.games.text.spec import parameters, spell
from rnad_core.settings import Range
from rnad_core.types import GameInfo, Signature

_LONGEST = 78 + 2 * 106 + 2
"""Every draw, each tile laid alone with a pass between, and the two last passes."""


@dataclasses.dataclass(frozen=True)
class Rummikub:
    slots: Annotated[int, Range(2, 256)] = 32
    """The most candidates, the draw among them."""
    shaping: Annotated[float, Range(0, 1)] = 0.0
    features: Literal["tiles", "counts"] = "counts"

    @property
    def info(self) -> GameInfo:
        changed = {key: x for key, x in vars(self).items() if x != getattr(Rummikub, key)}
        state, action = 2 * KINDS + 8, KINDS + 4
        if self.features == "counts":
            state, action = counts.OF_STATE, counts.OF_ACTION
        # The name always says which features, since stored names without them mean `tiles`.
        name = spell("rummikub", changed | {"features": self.features})
        return GameInfo(
            signature=Signature(name, "observation", (state,), self.slots, 0, action),
            players=2,
            longest=_LONGEST,
            typical_length=80.0,
            backend="host",
            family=RummikubFamily(),
        )

    @property
    def sampler(self) -> HostSampler:
        from rnad_core.families.rummikub.batch import RummikubBatch

        return RummikubBatch.redealt

    @staticmethod
    def upgraded_name(stored: str) -> str:
        """For a file from when the default features were `tiles`."""
        return spell("rummikub", {"features": "tiles"} | parameters(stored))

    def deal(self, deals: np.ndarray) -> HostBatch:
        from rnad_core.families.rummikub.batch import Games, RummikubBatch

        return RummikubBatch(Games.dealt(deals), self.slots, self.shaping, self.features)

    def position(self, text: str | None) -> Any:
        from rnad_core.families.rummikub.notation import read
        from rnad_core.families.rummikub.position import RummikubPosition

        games = read(text) if text and text.strip() else None
        return RummikubPosition(self.slots, games, self.features)
