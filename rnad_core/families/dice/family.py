"""What liar's dice brings: its rules in JAX, a solver, a critic, tuned keys and a table."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

from rnad_core.families.dice.critic import Showdown
from rnad_core.families.dice.dealer import DiceDealer
from rnad_core.families.dice.game import Cups, LiarsDice
from rnad_core.families.dice.scene import DiceTable
from rnad_core.families.public.defaults import shared_defaults
from rnad_core.families.public.size import public_solver
from rnad_core.family import Family, OwnSolver
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.games.text.scene import Scene
from rnad_core.games.text.voice import Voice
from rnad_core.types import GameInfo

_RNAD = {
    "network": {"hidden": [96, 96]},
    "batch_size": 64,
    "eta": 0.3,
    "gap": 9,
    "learning_rate": 0.02,
    "trace_lambda": 0.5,
    "uniform_penalty": 0.035,
}


@dataclasses.dataclass(frozen=True)
class DiceFamily(Family):
    name: str
    cups: Cups

    @property
    def response_keys(self) -> dict[str, Any]:
        """An agent's faults lie in rare lines of bidding, which take long to find."""
        length = {"updates": 4_000, "batch_size": 256, "average_rate": 0.002}
        penalties = {"eta": 0.1, "uniform_penalty": 0.03, "uniform_penalty_decay": 0.15}
        return length | penalties | {"exploration": 0.5}

    @property
    def solver(self) -> OwnSolver:
        actions = self.cups.bids + 1
        return public_solver(self.name, self.cups.states, actions // 2, actions, _solver)

    @property
    def critics(self) -> dict[str, Any]:
        return {"showdown": functools.partial(Showdown, self.cups)}

    def defaults(self, learner: str, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        return {} if game.tabulated else shared_defaults(learner, given, game, _RNAD)

    def port(self, game: GameInfo) -> LiarsDice:
        return LiarsDice(self.cups, game)

    def scene(self, state: SpielState, player: int | None) -> Scene:
        return DiceTable(self.cups, state, Voice(player)).scene()

    def event(self, state: SpielState, player: int | None) -> str:
        return DiceTable(self.cups, state, Voice(player)).event()


def dice_family(rules: Rules) -> Family:
    given = rules.game.get_parameters()
    cups = Cups(given["numdice"], given["dice_sides"], given["bidding_rule"] == "reset-quantity")
    return DiceFamily(rules.signature.game, cups)


def _solver(game: GameInfo) -> Any:
    # Numba takes a while to import, and few games need it.
    from rnad_core.families.public.solver import PublicSolver

    dice = game.family.port(game)
    return PublicSolver(game, lambda _: DiceDealer(dice), lambda _: dice.cups.states)
