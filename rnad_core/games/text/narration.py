"""What a player is shown and told, of any game: in its own words, or else in plain ones.

A `Position` has words of its own through two methods, each of which may give None:

    scene(player)                the `Scene`
    event(move, after, player)   the `Event` of a move from there

The player None sees everything.
"""

import dataclasses
import re
from typing import Any

from rnad_core.games.text.position import Dealt, Move, Position
from rnad_core.games.text.scene import Event, Hand, Scene
from rnad_core.games.text.voice import Voice, sentence
from rnad_core.types import GameInfo

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def scene_of(position: Position, player: int | None) -> Scene:
    """A game that draws nothing gets its text."""
    scene = getattr(position, "scene", _no_words)(player) or Scene()
    if scene.cells or scene.hands or scene.text:
        return scene
    text = position.show(player or 0)
    text += f"\n\nThe whole position: {position.text}" if player is None else ""
    return dataclasses.replace(scene, text=_COLOUR_CODE.sub("", text))


def event_of(
    game: GameInfo, position: Position, move: Move, after: Position, player: int | None
) -> Event:
    """Without words of its own, a game names only the moves that the player is sure to see."""
    if own := getattr(position, "event", _no_words)(move, after, player):
        return own
    if position.mover is None and isinstance(position, Dealt):
        return Event()
    is_seen = game.hides_nothing or player is None or player == position.mover
    return Event(played(position.mover, move.name, player) * is_seen)


def played(mover: int | None, name: str, player: int | None) -> str:
    who = "chance" if mover is None else Voice(player).who(mover)
    return sentence(f"{who} played {_COLOUR_CODE.sub('', name)}")


def text_of(position: Position, player: int) -> str:
    """The board and what stands beside it, for a terminal."""
    scene = scene_of(position, player)
    losses = (f"{hand.title}: {_tally(hand)}." for hand in scene.lost if hand.sets)
    return "\n".join([_COLOUR_CODE.sub("", position.show(player)), *losses, *scene.notes])


def _tally(hand: Hand) -> str:
    return ", ".join(f"{len(x)} × {x[0].name}" for x in hand.sets if x)


def _no_words(*_: Any) -> None:
    return None
