"""Positions as text, such as `red: F@b1 5@c3; blue: F@b12; turn: red`."""

from typing import Any

import numpy as np

from rnad_core.errors import RnadError
from rnad_core.families.armies.facts import FLAG, ArmyFacts
from rnad_core.families.armies.rules import NOBODY, State
from rnad_core.games.text.position import read_fields
from rnad_core.settings import parse_choice

SIDES = ("red", "blue")

Army = dict[int, str]
"""The letter of the piece on each occupied square."""


def write(facts: ArmyFacts, state: State) -> str:
    pieces, parts = state.pieces, []
    for player, side in enumerate(SIDES):
        squares = sorted(np.flatnonzero(pieces.owner == player), key=lambda at: pieces.kind[at])
        listed = [f"{facts.kinds[pieces.kind[at]]}@{facts.names[at]}" for at in squares]
        parts.append(" ".join([f"{side}:", *listed]))
    parts.append(f"turn: {SIDES[state.mover]}")
    return "; ".join(parts + ["phase: deploy"] * bool(state.placed < facts.placements))


def read(facts: ArmyFacts, text: str) -> tuple[list[Army], int, bool]:
    """Both armies, the player to move, and whether the armies are still being deployed."""
    fields = read_fields(text.lower(), (*SIDES, "turn", "phase"))
    deploying = parse_choice(fields.get("phase", "play"), ("deploy", "play"), "phase") == "deploy"
    armies = [_army(facts, side, fields.get(side, "")) for side in SIDES]
    for square in sorted(armies[0].keys() & armies[1].keys()):
        raise RnadError(f"two pieces stand on {facts.names[square]}; remove one")
    for side, army in zip(SIDES, armies, strict=True):
        if facts.kinds[FLAG] not in army.values() and not deploying:
            raise RnadError(f"{side} has no flag; add one, as in {facts.kinds[FLAG]}@b1")
    return armies, SIDES.index(parse_choice(fields.get("turn", "red"), SIDES, "turn")), deploying


def arrange(facts: ArmyFacts, blank: Any, armies: list[Army], mover: int) -> State:
    """A state in play. Nothing is known of any piece, but the missing ones count as dead."""
    layouts: Any = np.full((2, facts.squares), NOBODY, np.int8)
    for layout, army in zip(layouts, armies, strict=True):
        layout[list(army)] = [facts.kinds.index(letter) for letter in army.values()]
    owner = np.int8(np.where(layouts[0] >= 0, 0, np.where(layouts[1] >= 0, 1, NOBODY)))
    suspects = np.full(facts.squares, 2 ** len(facts.kinds) - 1, np.uint16)
    return blank._replace(
        pieces=blank.pieces._replace(owner=owner, kind=layouts.max(0).clip(0), suspects=suspects),
        layouts=layouts,
        flag_shown=np.array([facts.shows_flag not in ("", *army.values()) for army in armies]),
        placed=np.int32(facts.placements),
        mover=np.int32(mover),
    )


def _army(facts: ArmyFacts, side: str, text: str) -> Army:
    army: Army = {}
    for word in "@".join(map(str.strip, text.split("@"))).replace(",", " ").split():
        letter, at, name = word.partition("@")
        if not at:
            raise RnadError(f"'{word[:20]}' is no piece on a square; write it as 5@a2")
        if (letter := letter.upper()) not in list(facts.kinds):
            raise RnadError(f"unknown piece '{letter[:20]}'; choose from {' '.join(facts.kinds)}")
        if (square := facts.square_named(name)) in army:
            raise RnadError(f"two pieces stand on {name}; remove one")
        if facts.is_lake[square]:
            raise RnadError(f"{name} is a lake; put the piece elsewhere")
        army[square] = letter
        if list(army.values()).count(letter) > (most := facts.counts[facts.kinds.index(letter)]):
            raise RnadError(f"{side} has too many of piece {letter}; an army has {most}")
    return army
