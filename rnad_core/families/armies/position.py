"""An army game's state as a `Position`, written like `red: F@b1 5@c3; blue: F@b12; turn: red`.

A placement is named `F@b1`, and a move `c3-c4`.
"""

import dataclasses
import functools
import re
from typing import Any, ClassVar, Self

import jax
import numpy as np

from rnad_core.errors import RnadError
from rnad_core.families.armies import rules
from rnad_core.families.armies.commentary import Commentary
from rnad_core.families.armies.facts import FLAG, SIDES, ArmyFacts
from rnad_core.families.armies.observation import split
from rnad_core.families.armies.rules import NOBODY, State
from rnad_core.families.armies.scene import Drawing
from rnad_core.games.text.jax_position import JaxPosition
from rnad_core.games.text.position import Move, read_fields
from rnad_core.games.text.scene import Event, Scene
from rnad_core.games.text.voice import first_that_holds
from rnad_core.settings import parse_choice

_step = jax.jit(lambda game, state, action: game.step(state, action, None)[0])
_legal = jax.jit(lambda game, state: game.view(state).legal)
_settle = jax.jit(lambda game, state: game.settle(state))

Army = dict[int, str]
"""The letter of the piece on each occupied square."""


@dataclasses.dataclass(frozen=True, eq=False)
class ArmyPosition(JaxPosition):
    """Its text lists the pieces. One that was read from such a text has no `path`."""

    path: Any = ()
    drawing: ClassVar[type[Drawing]] = Drawing
    commentary: ClassVar[type[Commentary]] = Commentary

    @classmethod
    def read(cls, game: Any, text: str | None) -> Self:
        start = cls(game, jax.device_get(game.start(None)))
        if text is None:
            return start
        armies, mover, deploying = _read(game.facts, text)
        if deploying:
            return start._deployed(armies)
        state = _settle(game, _arrange(game.facts, start.state, armies, mover))
        return cls(game, jax.device_get(state), path=None)

    @property
    def text(self) -> str:
        return _write(self.game.facts, self.state)

    @functools.cached_property
    def mover(self) -> int | None:
        return None if self.state.ended else int(self.state.mover)

    @property
    def returns(self) -> list[float] | None:
        return (rules.returns(self.state) + 0.0).tolist() if self.state.ended else None

    @property
    def is_setting_up(self) -> bool:
        return bool(self.state.placed < self.game.facts.placements)

    @functools.cached_property
    def moves(self) -> list[Move]:
        facts, legal = self.game.facts, np.flatnonzero(self._legal)
        ends = rules.square_in_frame(facts, facts.ends[legal], int(self.state.mover)).tolist()

        def move(origin: int, target: int, action: int) -> Move:
            if origin != target:
                return Move(f"{facts.names[origin]}-{facts.names[target]}", (action,))
            places = self._next_letter, facts.names[target]
            return Move("@".join(places), (action,), places=places)

        listed = sorted(zip(ends, legal.tolist(), strict=True))
        return [move(origin, target, action) for (origin, target), action in listed]

    def after(self, action: int) -> Self:
        earlier = sum(self._legal[:action].tolist())
        path = None if self.path is None else (*self.path, earlier)
        state = _step(self.game, self.state, np.int32(action))
        return type(self)(self.game, jax.tree.map(np.asarray, state), path=path)

    def show(self, player: int) -> str:
        return self._commentary(player).drawing.diagram()

    def scene(self, player: int | None) -> Scene:
        return self._commentary(player).scene()

    def event(self, move: Move, after: JaxPosition, player: int | None) -> Event:
        return Event() if self.is_setting_up else self._commentary(player).event(after.state)

    def why_illegal(self, typed: str) -> str | None:
        """Speaks only of what the mover can see."""
        facts, typed = self.game.facts, "".join(typed.lower().split())
        if self.is_setting_up:
            letter, _, name = typed.partition("@")
            rest = f"the next piece to place is {self._next_letter}, on a free square that suits it"
            if letter != self._next_letter.lower() or name not in facts.names:
                return rest
            at = rules.square_in_frame(facts, facts.names.index(name), self.state.mover)
            return first_that_holds(
                self._misplacements(facts.kinds.index(self._next_letter), at) | {rest: True}
            )
        if not (named := re.fullmatch(r"(\w+)-(\w+)", typed)):
            return "a move is written like a2-a3"
        try:
            origin, target = map(facts.square_named, named.groups())
        except RnadError as error:
            return str(error)
        if self.state.pieces.owner[origin] != self.state.mover:
            return f"{SIDES[self.state.mover]} has no piece on {named[1]}"
        return first_that_holds(self._obstacles(origin, target))

    def _misplacements(self, kind: int, at: int) -> dict[str, Any]:
        """The rules that a placement may break, each with whether it does. In the mover's frame."""
        facts, piece = self.game.facts, self.game.facts.pieces[kind]
        area = piece.stands or facts.home
        if self.state.mover:
            area = re.sub(r"\d+", lambda row: str(facts.rows + 1 - int(row[0])), area)
        return {f"the {piece.name} may stand only on {area}": not facts.may_hold[kind, at]}

    def _obstacles(self, origin: int, target: int) -> dict[str, Any]:
        """To a move by one of the mover's pieces. The first that holds is the one to tell."""
        facts, (owner, kind, *_), mover = self.game.facts, self.state.pieces, self.state.mover
        name, ends = facts.pieces[kind[origin]].name, np.array([origin, target])
        is_this = (facts.moves == rules.square_in_frame(facts, ends, mover)).all(-1)
        bans = self._bans(rules.notes_of(self.state, mover))
        return {
            f"the {name} never moves": not facts.is_mobile[kind[origin]],
            f"the {name} has no legal move now": origin == target,
            "nothing may enter a lake": facts.is_lake[target],
            "your own piece stands there": owner[target] == mover,
            **{rule: np.any(banned & is_this) for rule, banned in bans.items()},
            f"the {name} has no open route to {facts.names[target]}": True,
        }

    def _bans(self, notes: Any) -> dict[str, Any]:
        """The game's `forbidden`, by the rule that says so."""
        return {"a rule of this game forbids it now": self.game.forbidden(notes)}

    def _commentary(self, player: int | None) -> Commentary:
        """When the game is over, both armies are face up."""
        facts, sides = self.game.facts, (0, 1) if player is None or self.state.ended else (player,)
        face_up = {side: split(facts, self.observation(side)) for side in sides}
        drawing = self.drawing(facts, face_up, player or 0)
        return self.commentary(self.game, self.state, drawing, player)

    @property
    def _next_letter(self) -> str:
        return self.game.facts.kinds[self.game.facts.order[self.state.placed // 2]]

    @property
    def _legal(self) -> Any:
        return np.asarray(_legal(self.game, self.state))

    def _deployed(self, armies: list[Army]) -> Self:
        """Places the armies' pieces in the order of play, under the rules of deployment."""
        position, names = self, self.game.facts.names
        waiting = [[f"{letter}@{names[at]}" for at, letter in army.items()] for army in armies]
        while any(waiting):
            own = waiting[position.state.mover]
            move = next((move for move in position.moves if move.name in own), None)
            if move is None:
                raise RnadError(
                    f"{(own or max(waiting))[0]} cannot be deployed: the players place in turn, "
                    f"and {SIDES[position.state.mover]} must next place "
                    f"{position._next_letter} on a square that suits it"
                )
            own.remove(move.name)
            position = position.after(*move.actions)
        return position


def _write(facts: ArmyFacts, state: State) -> str:
    pieces, parts = state.pieces, []
    for player, side in enumerate(SIDES):
        squares = sorted(np.flatnonzero(pieces.owner == player), key=lambda at: pieces.kind[at])
        listed = [f"{facts.kinds[pieces.kind[at]]}@{facts.names[at]}" for at in squares]
        parts.append(" ".join([f"{side}:", *listed]))
    parts.append(f"turn: {SIDES[state.mover]}")
    return "; ".join(parts + ["phase: deploy"] * bool(state.placed < facts.placements))


def _read(facts: ArmyFacts, text: str) -> tuple[list[Army], int, bool]:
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


def _arrange(facts: ArmyFacts, blank: Any, armies: list[Army], mover: int) -> State:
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
