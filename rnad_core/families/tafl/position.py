"""Tafl in words: `attackers: d4 f4; defenders: b2; king: e4; turn: attackers`, and `d4-d7`."""

import functools
import re
from typing import Any

import jax
import numpy as np

from rnad_core.errors import RnadError
from rnad_core.families.tafl import rules as engine
from rnad_core.families.tafl import squares
from rnad_core.families.tafl.rules import Ending, Pieces
from rnad_core.families.tafl.scene import FILES, diagram, draw, square_name, tell
from rnad_core.games.text.jax_position import JaxPosition
from rnad_core.games.text.position import Move, read_fields
from rnad_core.games.text.scene import Event, Scene
from rnad_core.games.text.voice import first_that_holds
from rnad_core.settings import parse_choice

_SIDES = Pieces._fields[:2]
_CAPTURES = re.compile(r"(?<=[0-9])(x[a-k][0-9]+)+", re.I)
"""Records name the captured squares after a move, as in `d6-d8xe8`."""

_arrange = jax.jit(engine.arrange, static_argnums=0)


class TaflPosition(JaxPosition):
    @classmethod
    def read(cls, game: Any, text: str | None) -> "TaflPosition":
        rules = game.rule_set
        if text is None:
            letters, mover = np.array([list(row) for row in rules.rows]), 0
        else:
            fields = read_fields(text, (*Pieces._fields, "turn"))
            letters = _letters(game, fields)
            mover = _SIDES.index(parse_choice(fields.get("turn", _SIDES[0]), _SIDES, "turn"))
        pieces = Pieces(*(squares.packed(letters == letter) for letter in "ADK"))
        state = jax.device_get(_arrange(rules, pieces, mover))
        return cls(game, state, np.asarray(engine.returns(rules, state)))

    @property
    def text(self) -> str:
        fields = [
            f"{kind}: " + " ".join(map(square_name, np.argwhere(squares.unpacked(at))))
            for kind, at in self.state.pieces._asdict().items()
        ]
        return "; ".join([*fields, f"turn: {_SIDES[self.state.mover]}"])

    def show(self, player: int) -> str:
        return diagram(self.game.rule_set, self.state, player)

    def scene(self, player: int | None) -> Scene:
        last = "".join(self.names[-1:])
        return draw(self.game.rules, self.game.rule_set, self.state, last, player)

    def event(self, move: Move, after: JaxPosition, player: int | None) -> Event:
        return tell(self.game.rule_set, self.state, move.name, after.state, player)

    def split_move(self, line: str) -> tuple[str, str]:
        return super().split_move(_CAPTURES.sub("", line))

    def parse(self, typed: str) -> Move:
        return super().parse(_CAPTURES.sub("", typed))

    def why_over(self) -> str | None:
        remedy = "a position came three times, so add repetition=false to the game's parameters"
        return remedy if self.state.ending == Ending.REPETITION else None

    def why_illegal(self, typed: str) -> str | None:
        rules, pieces = self.game.rule_set, self.state.pieces
        if not (named := re.fullmatch(r"(\w+)-(\w+)", "".join(typed.lower().split()))):
            return "a move is written like d1-b1"
        try:
            origin, target = (_square(name, rules.size) for name in named.groups())
        except RnadError as error:
            return error.cause
        own = squares.unpacked(np.asarray(pieces.side(self.state.mover)))
        reasons = {
            f"the {_SIDES[self.state.mover]} have no piece on {named[1]}": not own[origin],
            "that piece is hemmed in": origin == target,
            "pieces move along a row or a column": np.equal(origin, target).sum() != 1,
            f"only the king may stop on {named[2]}": (
                squares.unpacked(engine.restricted(rules))[target]
                and not squares.unpacked(pieces.king)[origin]
            ),
            "another piece is in the way": True,
        }
        return first_that_holds(reasons)


def _letters(game: Any, fields: dict[str, str]) -> np.ndarray:
    rules = game.rule_set
    letters = np.full((rules.size, rules.size), ".")
    for kind, letter in zip(Pieces._fields, "ADK", strict=True):
        names = fields.get(kind, "").lower().replace(",", " ").split()
        if len(names) > (most := "".join(rules.rows).count(letter)):
            raise RnadError(f"{kind}: {game.rules} has only {most}; remove {len(names) - most}")
        for name in names:
            if letters[at := _square(name, rules.size)] != ".":
                raise RnadError(f"{name} holds two pieces; remove one")
            if letter != "K" and squares.unpacked(engine.restricted(rules))[at]:
                raise RnadError(f"only the king may stand on {name}; move that piece")
            letters[at] = letter
    if "king" not in fields:
        raise RnadError("the position has no king; add one, as in 'king: d4'")
    return letters


def _square(name: str, size: int) -> tuple[int, int]:
    found = re.fullmatch(r"([a-k])([1-9][0-9]?)", name)
    if not found or max(int(found[2]) - 1, FILES.index(found[1])) >= size:
        last = square_name((size - 1, size - 1))
        raise RnadError(f"'{name[:20]}' is not on the board; squares run from a1 to {last}")
    return int(found[2]) - 1, FILES.index(found[1])


@functools.cache
def move_names(size: int) -> list[str]:
    origins, targets = jax.device_get(engine.ends_of(np.arange(size * size * 4 * (size - 1)), size))
    return [f"{square_name(a)}-{square_name(b)}" for a, b in zip(origins, targets, strict=True)]
