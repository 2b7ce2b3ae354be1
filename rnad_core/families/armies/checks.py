"""Refuses facts that do not make a game, with the fact and the remedy."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from rnad_core.errors import RnadError
from rnad_core.families.armies.facts import FLAG, MOST_KINDS, MOST_SQUARES, ArmyFacts, PieceKind
from rnad_core.settings import annotations_of, keys_of, parse_value


def checked(facts: Any) -> ArmyFacts:
    """The same facts, each with the type that its field declares."""
    if not isinstance(facts, ArmyFacts):
        raise RnadError("describe() gives no facts; make it return an ArmyFacts")
    kinds = facts.pieces if isinstance(facts.pieces, list | tuple) else ()
    if not (kinds and all(isinstance(kind, PieceKind) for kind in kinds)):
        raise RnadError("pieces: this is no list of kinds; give a PieceKind for each, flag first")
    if not callable(facts.fight):
        raise RnadError("fight: this is no function; give one of two letters")
    facts = _parsed(facts, "", pieces=[_parsed(x, f"{x.name}: ") for x in kinds], fight=facts.fight)
    for check in (_in_army, _on_board, _in_deployment):
        for fault in check(facts):
            raise RnadError(fault)
    # Building a table reads the facts that it comes from, and raises if they are wrong.
    _ = facts.goals, facts.fights
    return facts


def _parsed(record: Any, prefix: str, **ready: Any) -> Any:
    cls: type = type(record)
    kinds = {name: annotations_of(cls)[name] for name in keys_of(cls) if name not in ready}
    values = {x: parse_value(kind, getattr(record, x), prefix + x) for x, kind in kinds.items()}
    return dataclasses.replace(record, **values, **ready)


def _in_army(facts: ArmyFacts) -> Iterator[str]:
    letters, flag = [piece.letter for piece in facts.pieces], facts.pieces[FLAG]
    if len(letters) > MOST_KINDS:
        yield f"pieces: {len(letters)} kinds are too many; have {MOST_KINDS} at most"
    for letter in letters:
        if not re.fullmatch("[A-Z0-9]", letter) or letters.count(letter) > 1:
            yield f"pieces: '{letter}' cannot name a kind; give each its own capital or digit"
    if flag.count != 1:
        yield f"pieces: the first kind is the flag, and {flag.name} has {flag.count}; give it one"
    if facts.shows_flag not in ("", *(x.letter for x in facts.pieces[1:] if x.count == 1)):
        yield (
            f"shows_flag: '{facts.shows_flag}' will not do; give the letter of a kind that has "
            "one piece, and is not the flag"
        )


def _on_board(facts: ArmyFacts) -> Iterator[str]:
    if facts.squares > MOST_SQUARES:
        yield f"rows: a board of {facts.squares} squares is too big; have {MOST_SQUARES} at most"
    names, flipped = facts.names, facts.flipped
    for at in np.flatnonzero(facts.is_lake & ~facts.is_lake[flipped]):
        yield (
            f"lakes: {names[at]} has no twin, and the board must be the same from both ends; "
            f"add {names[flipped[at]]}"
        )
    for at in np.flatnonzero(facts.is_home & facts.is_home[flipped]):
        yield f"home: {names[at]} would be in both players' homes; keep it to Red's half"
    if not facts.routes:
        yield "pieces: no piece can move; give one a reach and directions that fit, or routes"


def _in_deployment(facts: ArmyFacts) -> Iterator[str]:
    if len(facts.order) > (room := facts.is_home.sum()):
        yield f"home: {len(facts.order)} pieces do not fit on {room} squares; add squares"
    for kind, (piece, allowed) in enumerate(zip(facts.pieces, facts.may_hold, strict=True)):
        for at in np.flatnonzero(allowed & ~facts.is_home):
            yield f"{piece.name}: stands: {facts.names[at]} is outside the home; keep within it"
        rivals = facts.may_hold[facts.order[facts.order < kind]] & allowed
        taken = rivals[scipy.optimize.linear_sum_assignment(rivals, maximize=True)].sum()
        if (left := allowed.sum() - taken) < piece.count:
            yield (
                f"{piece.name}: stands: the earlier pieces can leave it {left} squares, and it "
                f"needs {piece.count}; allow it more squares, or list it earlier"
            )
