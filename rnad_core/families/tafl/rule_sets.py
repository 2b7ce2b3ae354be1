"""What the members of the tafl family differ in."""

import dataclasses
from typing import Literal


@dataclasses.dataclass(frozen=True)
class RuleSet:
    upper_half: tuple[str, ...]
    """The start, down to the middle row: attackers, defenders and the king."""
    max_moves: int
    escape: Literal["corner", "edge"] = "corner"
    strong_king: bool = False
    walls_and_forts: bool = False
    repetition: Literal["attackers", "draw", "allowed"] = "attackers"

    @property
    def rows(self) -> tuple[str, ...]:
        return (*self.upper_half, *reversed(self.upper_half[:-1]))

    @property
    def size(self) -> int:
        return len(self.upper_half[0])


_BRANDUBH = ("...A...", "...A...", "...D...", "AADKDAA")
_TABLUT = ("...AAA...", "....A....", "....D....", "A...D...A", "AADDKDDAA")
_LARGE = ("...AAAAA...", ".....A.....", "...........", "A....D....A", "A...DDD...A", "AA.DDKDD.AA")

RULE_SETS = {
    "brandubh": RuleSet(_BRANDUBH, 200),
    "tablut": RuleSet(_TABLUT, 300, escape="edge"),
    "fetlar": RuleSet(_LARGE, 500, strong_king=True, repetition="draw"),
    "copenhagen": RuleSet(_LARGE, 500, strong_king=True, walls_and_forts=True),
}
