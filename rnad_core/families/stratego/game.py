"""Stratego as an `ArmyGame`. The rules are those of Sokota et al. (2025, arXiv 2511.07312)."""

import dataclasses
from pathlib import Path
from typing import Any, Literal

from jaxtyping import Bool

from rnad_core.agents.base import Agent
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.programs.protocol import Protocol
from rnad_core.families.armies.facts import ArmyFacts, Limit, PieceKind
from rnad_core.families.armies.family import ArmyFamily
from rnad_core.families.armies.game import ArmyGame
from rnad_core.families.armies.rules import SeenMove
from rnad_core.families.stratego import repetition
from rnad_core.families.stratego.engine import engine
from rnad_core.families.stratego.heuristic import StrategoHeuristic
from rnad_core.families.stratego.position import StrategoPosition
from rnad_core.families.stratego.protocol import UccReferee
from rnad_core.families.stratego.restless import Restless
from rnad_core.games.text.spec import parameters, short_name, spell
from rnad_core.settings import parse
from rnad_core.types import GameInfo

_CLASSIC = (
    PieceKind("F", "Flag", reach=0),
    PieceKind("B", "Bomb", 6, reach=0),
    PieceKind("X", "Marshal"),
    PieceKind("9", "General"),
    PieceKind("S", "Spy"),
    PieceKind("8", "Colonel", 2),
    PieceKind("7", "Major", 3),
    PieceKind("6", "Captain", 4),
    PieceKind("5", "Lieutenant", 4),
    PieceKind("4", "Sergeant", 4),
    PieceKind("3", "Miner", 5),
    PieceKind("2", "Scout", 8, reach=9),
)
_BARRAGE = "FBX9S322"
_RANKS = "S23456789XB"
_LIMITS = {"classic": (4_000, 100), "ucc": (10_000, 10_000)}


def fight(attacker: str, defender: str) -> str:
    if attacker == defender:
        return "both die"
    is_higher = _RANKS.index(attacker) > _RANKS.index(defender)
    return "wins" if is_higher or attacker + defender in ("3B", "SX") else "loses"


BASELINES = {"heuristic": lambda game: StrategoHeuristic(game.facts)}


class StrategoFamily(ArmyFamily):
    baselines = BASELINES
    trained = Path(__file__).parent / "trained"

    def adapt(self, agent: NetworkAgent, game: GameInfo) -> Agent | None:
        """If it learned with this army, by any rules and limits."""
        name, facts = agent.signature.game, self.game.facts
        own = short_name(name) == "stratego" and parse(Stratego, parameters(name))
        if not own or own.army != self.game.army:
            return None
        agent = dataclasses.replace(agent, signature=game.signature)
        is_unending = facts.quiet_limit > max(facts.patience, own.facts.quiet_limit)
        return Restless(**vars(agent) | {"facts": facts}) if is_unending else agent

    def protocol(self) -> Protocol | None:
        return Protocol(UccReferee, engine) if self.game.army == "classic" else None


@dataclasses.dataclass(frozen=True)
class Stratego(ArmyGame):
    """The fields are the parameters in the game's name. The limits default to the rules' own."""

    army: Literal["classic", "barrage"] = "classic"
    rules: Literal["classic", "ucc"] = "classic"
    max_moves: Limit | None = None
    quiet_limit: Limit | None = None

    def __post_init__(self) -> None:
        for name, usual in zip(("max_moves", "quiet_limit"), _LIMITS[self.rules], strict=True):
            object.__setattr__(self, name, getattr(self, name) or usual)

    def describe(self) -> ArmyFacts:
        few = [dataclasses.replace(x, count=_BARRAGE.count(x.letter)) for x in _CLASSIC]
        limits: Any = {"max_moves": self.max_moves, "quiet_limit": self.quiet_limit}
        return ArmyFacts(
            rows=10,
            columns=10,
            lakes="c5-d6 g5-h6",
            home="a1-j4",
            pieces=_CLASSIC if self.army == "classic" else [x for x in few if x.count],
            fight=fight,
            shows_ranks=True,
            history=2,
            # With no limit in sight, an agent would put off every risk for ever.
            patience=_LIMITS["classic"][1],
            **limits,
        )

    @property
    def info(self) -> GameInfo:
        info, usual = super().info, vars(Stratego(rules=self.rules)) | {"rules": "classic"}
        changed = {key: value for key, value in vars(self).items() if value != usual[key]}
        signature = dataclasses.replace(info.signature, game=spell(self.catalog_name, changed))
        return dataclasses.replace(info, signature=signature, family=StrategoFamily(self))

    def position(self, text: str | None) -> StrategoPosition:
        return StrategoPosition.read(self, text)

    def blank_notes(self) -> repetition.Notes | None:
        return repetition.blank(self.facts) if self.rules == "classic" else None

    def update_notes(self, notes: Any, move: SeenMove) -> repetition.Notes:
        return repetition.updated(self.facts, notes, move)

    def forbidden(self, notes: Any) -> Bool[Any, " M"]:
        if notes is None:
            return False
        return repetition.shuttles(self.facts, notes) | repetition.chases(self.facts, notes)
