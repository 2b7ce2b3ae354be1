"""What every game of hidden armies brings."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np

from rnad_core.families.armies.belief import Belief
from rnad_core.families.armies.critic import ArmyCritic
from rnad_core.families.armies.defaults import tuned
from rnad_core.families.armies.deployment import Deployment
from rnad_core.families.armies.leaks import leaks
from rnad_core.families.armies.squares import ArmySquares
from rnad_core.family import Family
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.types import GameInfo

_LAYOUTS = 256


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
        facts, key = self.game.facts, jax.random.key(0)
        played = make_rollout(game, facts.placements).play((agent,), draw_deals(key, _LAYOUTS), key)
        placed = np.asarray(played.action)[: facts.placements].reshape(len(facts.order), -1)
        squares = {x: self.game.action_to_string(x).lstrip("@") for x in np.unique(placed).tolist()}
        return {
            f"{piece.name} ({piece.letter})": {
                name: round(float((placed[facts.order == kind] == x).any(0).mean()), 3)
                for x, name in squares.items()
            }
            for kind, piece in enumerate(facts.pieces)
        }
