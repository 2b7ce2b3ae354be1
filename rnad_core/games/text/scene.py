"""What one player sees and is told, as data. One page draws every game from it."""

import dataclasses
from typing import Literal

SEAT_NAMES = ("the first seat", "the second seat")
_MOST_ON_A_LINE = 5


@dataclasses.dataclass(frozen=True)
class Piece:
    text: str = ""
    colour: Literal["red", "blue", "black", "white", "orange", "yellow"] = "black"
    shape: Literal["disc", "block", "tile", "card", "die"] = "disc"
    name: str = ""
    """In words, for a screen reader."""
    chinese: str = ""
    hidden: bool = False
    """It shows its back, and the person may mark a guess on it."""
    key: str = ""
    """In a hand. The pieces that are picked make the move that their keys spell."""
    move: str = ""
    """In a hand. A click on it makes this move."""
    marked: bool = False
    """In a hand. It stands out, as a tile does that was just laid."""


FACE_DOWN = Piece("", "blue", "card", "face down", hidden=True)


@dataclasses.dataclass(frozen=True)
class Cell:
    """A click makes the move whose name is its `key`. Two clicks make the move `first-second`."""

    key: str
    x: float
    y: float
    """Of its centre, rightwards and downwards. A cell is one unit high."""
    ground: Literal["square", "marked", "hole", "hex", "post", "camp", "home", "lake"] = "square"
    width: float = 1.0
    piece: Piece | None = None
    badge: str = ""
    refusal: str = ""
    """The rule that a click on it would break."""


@dataclasses.dataclass(frozen=True)
class Line:
    points: tuple[tuple[float, float], ...]
    kind: Literal["road", "rail", "red", "blue", "win"] = "road"


@dataclasses.dataclass(frozen=True)
class Hand:
    title: str
    sets: tuple[tuple[Piece, ...], ...]


@dataclasses.dataclass(frozen=True)
class Scene:
    cells: tuple[Cell, ...] = ()
    lines: tuple[Line, ...] = ()
    hands: tuple[Hand, ...] = ()
    last: tuple[str, ...] = ()
    """The keys of the latest move's cells, from its origin to its target."""
    notes: tuple[str, ...] = ()
    guesses: tuple[Piece, ...] = ()
    """What a hidden piece may be marked as."""
    text: str = ""
    title: str = ""
    """The game's name in words."""
    sides: tuple[str, ...] = SEAT_NAMES
    """What each seat is called, within a sentence."""
    goal: str = ""
    rules: tuple[str, ...] = ()
    lost: tuple[Hand, ...] = ()
    """Each side's losses, with a set for each kind of piece."""
    words: dict[str, str] = dataclasses.field(default_factory=dict)
    """By a move's name, what a person calls it. Its button comes in this order."""
    ending: str = ""
    """Why the game is over."""
    chinese: dict[str, str] = dataclasses.field(default_factory=dict)
    """By a piece's name or the rule that refuses a move, the same in Chinese."""


@dataclasses.dataclass(frozen=True)
class Capture:
    cell: str
    piece: Piece


@dataclasses.dataclass(frozen=True)
class Event:
    """One move, as one player saw it. With no text, they saw nothing."""

    text: str = ""
    taken: tuple[Capture, ...] = ()


def in_text(hands: tuple[Hand, ...]) -> str:
    """For a terminal."""

    def line(hand: Hand) -> str:
        sets = [" ".join(map(_short, pieces)) for pieces in hand.sets if pieces]
        lines = sets if len(sets) > _MOST_ON_A_LINE else [" / ".join(sets)]
        return "\n  ".join(filter(None, [hand.title, *lines]))

    return "\n".join(map(line, hands))


def _short(piece: Piece) -> str:
    """A tile's text leaves its colour out."""
    return "?" if piece.hidden else piece.name if piece.shape == "tile" else piece.text
