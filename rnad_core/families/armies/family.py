"""What every game of hidden armies brings."""

import dataclasses
from typing import Any

from rnad_core.families.armies.squares import ArmySquares
from rnad_core.family import Family


@dataclasses.dataclass(frozen=True)
class ArmyFamily(Family):
    game: Any

    @property
    def squares(self) -> ArmySquares | None:
        return self.game.squares
