"""What Kuhn and Leduc poker bring: a table for a person, and the ante as their unit."""

import dataclasses

from rnad_core.families.poker.rules import Limit
from rnad_core.families.poker.scene import PokerTable
from rnad_core.family import Family
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.games.text.scene import Scene

_KUHN = Limit(1, 3, 1, (1, 1), dealt=(0,), first=(0,), bets=(1,), most_raises=(1,))
_LEDUC = Limit(2, 3, 1, (1, 1), dealt=(0, 1), first=(0, 0), bets=(2, 4), most_raises=(2, 2))


@dataclasses.dataclass(frozen=True)
class PokerFamily(Family):
    suits: int
    big_blind = 1

    def scene(self, state: SpielState, player: int | None) -> Scene:
        return _table(self.suits, state, player).scene()

    def event(self, state: SpielState, player: int | None) -> str:
        return _table(self.suits, state, player).event()


def poker_family(rules: Rules) -> Family:
    if rules.game.get_parameters().get("suit_isomorphism"):
        return Family()
    return PokerFamily(suits=2 if rules.innermost == "leduc_poker" else 1)


def _table(suits: int, state: SpielState, player: int | None) -> PokerTable:
    title, rules = ("Kuhn poker", _KUHN) if suits == 1 else ("Leduc poker", _LEDUC)
    return PokerTable(title, rules, state, player, lowest="J", suits="♠♥")
