"""What one player sees, as data. One page draws every game from it."""

import dataclasses
from typing import Any, Literal

from rnad_core.games.text.position import Position


@dataclasses.dataclass(frozen=True)
class Piece:
    text: str = ""
    colour: Literal["red", "blue", "black", "white", "orange", "yellow"] = "black"
    shape: Literal["disc", "block", "tile", "card"] = "disc"
    name: str = ""
    """In words, for a screen reader."""
    chinese: str = ""
    hidden: bool = False
    """It shows its back, and the person may mark a guess on it."""
    key: str = ""
    """In a hand. The pieces that are picked make the move that their keys spell."""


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


@dataclasses.dataclass(frozen=True)
class Line:
    points: tuple[tuple[float, float], ...]
    kind: Literal["road", "rail", "red", "blue"] = "road"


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


def scene_of(position: Position, player: int | None) -> Scene:
    """With no player, everything is shown. A game that describes no scene gets its text."""
    described: Any = getattr(position, "scene", lambda player: None)(player)
    if described:
        return described
    if player is None:
        return Scene(text=f"{position.show(0)}\n\nThe whole position: {position.text}")
    return Scene(text=position.show(player))
