"""What Stratego adds to an army game's position: its rules in words."""

from collections.abc import Iterator
from typing import Any

from rnad_core.families.armies.commentary import Commentary
from rnad_core.families.armies.position import ArmyPosition
from rnad_core.families.stratego import repetition

_TWO_SQUARES = "the two-squares rule bars a piece from crossing one border on four turns in a row"
_CHASING = "the chasing rule bars a threat that brings back an earlier position of the chase"


class _Commentary(Commentary):
    def _moves_and_fights(self) -> Iterator[str]:
        yield (
            "A piece steps to the next square in its row or column, and never into a lake. A Scout "
            "(2) goes any distance in a straight line. The Flag and the Bombs never move."
        )
        yield (
            "A move onto an enemy is a fight, which shows both pieces. The higher rank wins, and "
            "equal ranks both fall. Below 2 to 9 is the Spy (S), and above them the Marshal (X)."
        )
        yield "The Spy wins if it attacks the Marshal. A Bomb stops any attacker but a Miner (3)."
        if self.game.rules == "classic":
            yield f"Against repetition, {_TWO_SQUARES}, and {_CHASING}."


class StrategoPosition(ArmyPosition):
    commentary = _Commentary

    def _bans(self, notes: Any) -> dict[str, Any]:
        bans = {_TWO_SQUARES: repetition.shuttles, _CHASING: repetition.chases}
        return {rule: ban(self.game.facts, notes) for rule, ban in bans.items() if notes}
