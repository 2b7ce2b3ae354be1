"""What every game of hidden armies brings."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any

from rnad_core.families.armies.belief import Belief
from rnad_core.families.armies.critic import ArmyCritic
from rnad_core.families.armies.defaults import tuned
from rnad_core.families.armies.deployment import Deployment
from rnad_core.families.armies.heat_maps import heat_maps
from rnad_core.families.armies.leaks import leaks
from rnad_core.families.armies.squares import ArmySquares
from rnad_core.family import Family
from rnad_core.types import GameInfo


@dataclasses.dataclass(frozen=True)
class ArmyFamily(Family):
    game: Any

    @property
    def squares(self) -> ArmySquares | None:
        return self.game.squares

    @property
    def critics(self) -> Mapping[str, Any]:
        return {"armies": functools.partial(ArmyCritic, self.squares)} if self.squares else {}

    @property
    def auxiliaries(self) -> Mapping[str, Any]:
        return {"deployment": Deployment, "belief": Belief} if self.squares else {}

    def defaults(self, learner: str, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        return tuned(learner, given, game) if self.squares else {}

    def faults(self, game: Any) -> Iterable[str]:
        return leaks(self.game)

    def heat_maps(self, game: Any, agent: Any) -> dict[str, dict[str, float]]:
        return heat_maps(self.game, game, agent)
