"""Words for the players, as one of them would hear them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rnad_core.games.text.scene import SEAT_NAMES


class Voice(NamedTuple):
    """Sentences in the past tense suit either subject."""

    player: int | None
    """None for somebody who looks on, and sees everything."""
    sides: Sequence[str] = SEAT_NAMES

    def who(self, seat: int) -> str:
        if self.player is None or (seat != self.player and self.sides != SEAT_NAMES):
            return self.sides[seat]
        return "you" if seat == self.player else "the opponent"

    def whose(self, seat: int) -> str:
        name = self.who(seat)
        return "your" if seat == self.player else f"{name}'{'' if name.endswith('s') else 's'}"

    def knows(self, seat: int) -> bool:
        """Whether that seat's secrets may be told."""
        return self.player in (None, seat)


def first_that_holds(reasons: Mapping[str, Any]) -> str:
    return next(reason for reason, holds in reasons.items() if holds)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return f"{capital(text)}."


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
