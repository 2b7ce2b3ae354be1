"""What limit poker brings: its rules in JAX, a solver, a network, a critic and a table."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

from rnad_core.families.poker.critic import Showdown
from rnad_core.families.poker.game import Poker
from rnad_core.families.poker.rules import Limit
from rnad_core.families.poker.scene import PokerTable
from rnad_core.families.public.defaults import shared_defaults
from rnad_core.families.public.size import public_solver
from rnad_core.family import Family, OwnSolver
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.games.text.scene import Scene
from rnad_core.networks.cards import Deck
from rnad_core.types import GameInfo

_RNAD = {
    "batch_size": 128,
    "force": "neurd",
    "gap": 7,
    "trace_lambda": 0.95,
    "uniform_penalty": 0.004,
}


@dataclasses.dataclass(frozen=True)
class LimitFamily(Family):
    name: str
    rules: Limit

    @property
    def big_blind(self) -> int:
        return max(self.rules.blinds)

    @property
    def deck(self) -> Deck:
        return Deck(self.rules.suits, self.rules.ranks, self.rules.hole, sum(self.rules.dealt))

    @property
    def critics(self) -> dict[str, Any]:
        return {"showdown": functools.partial(Showdown, self.deck)}

    @functools.cached_property
    def solver(self) -> OwnSolver:
        return public_solver(self.name, self.rules.states(True), self.rules.longest, 3, _solver)

    @property
    def response_keys(self) -> dict[str, Any]:
        """An agent's faults are small beside the luck of the cards, so they take many games."""
        return {"updates": 4_000, "batch_size": 256, "learning_rate": 0.004, "eta": 0.005}

    def defaults(self, learner: str, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        if game.tabulated:
            return {}
        keys = shared_defaults(learner, given, game, _RNAD) | {"network": {"kind": "cards"}}
        return keys | ({"critic_hidden": [32, 32]} if "critic" in keys else {})

    def port(self, game: GameInfo) -> Poker:
        return Poker(self.rules, dataclasses.replace(game, longest=self.rules.longest))

    def scene(self, state: SpielState, player: int | None) -> Scene:
        return PokerTable("Limit poker", self.rules, state, player).scene()

    def event(self, state: SpielState, player: int | None) -> str:
        return PokerTable("Limit poker", self.rules, state, player).event()


def universal_poker_family(rules: Rules) -> Family:
    limit = Limit.of(rules.game.get_parameters())
    return LimitFamily(rules.signature.game, limit) if limit else Family()


def _solver(game: GameInfo) -> Any:
    # Numba takes a while to import, and few games need it.
    from rnad_core.families.poker.dealer import PokerDealer
    from rnad_core.families.public.solver import PublicSolver

    poker = game.family.port(game)
    return PublicSolver(game, functools.partial(PokerDealer, poker), poker.rules.states)
