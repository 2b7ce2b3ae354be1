"""What Kuhn and Leduc poker bring."""

import dataclasses

from rnad_core.families.poker.scene import draw
from rnad_core.family import Family
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.games.text.scene import Scene


@dataclasses.dataclass(frozen=True)
class PokerFamily(Family):
    suits: int

    def scene(self, state: SpielState, player: int | None) -> Scene:
        return draw(state, player, self.suits)


def poker_family(rules: Rules) -> Family:
    if rules.game.get_parameters().get("suit_isomorphism"):
        return Family()
    return PokerFamily(suits=2 if rules.innermost == "leduc_poker" else 1)
