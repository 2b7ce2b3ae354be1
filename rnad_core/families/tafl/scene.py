"""Tafl for a person: the board, each move's captures, the rules, and why the game ended."""

from typing import Any

import numpy as np

from rnad_core.families.tafl import squares
from rnad_core.families.tafl.rules import Ending, RuleSet, State, restricted
from rnad_core.games.text.scene import Capture, Cell, Event, Hand, Piece, Scene
from rnad_core.games.text.voice import Voice, capital, counted, listed, sentence

FILES = "abcdefghijk"
_SIDES = ("the attackers", "the defenders")
_PIECES = {
    "A": Piece("", "black", name="attacker"),
    "D": Piece("", "white", name="defender"),
    "K": Piece("K", "yellow", name="king"),
}
_ENDINGS = {
    Ending.NONE: "",
    Ending.KING_CAPTURED: "The king was captured.",
    Ending.ESCAPE: "The king escaped to {escape}.",
    Ending.ENCIRCLEMENT: "The attackers cut every defender off from the edge.",
    Ending.EDGE_FORT: "The king stands in a fort at the edge that cannot be broken.",
    Ending.NO_MOVE: "{mover} had no legal move.",
    Ending.REPETITION: "The same position came a third time.",
    Ending.MOVE_LIMIT: "The game reached its limit of {limit} moves.",
}
_REPETITION = {
    "attackers": "The third time that a position comes, the attackers win.",
    "draw": "The third time that a position comes, the game is drawn.",
    "allowed": "A position may come any number of times.",
}


def square_name(square: Any) -> str:
    return f"{FILES[square[1] % len(FILES)]}{square[0] + 1}"


def diagram(rules: RuleSet, state: State, player: int) -> str:
    marks = _marks(rules, state)
    lines = [f"{row + 1:2} {' '.join(marks[row])}" for row in reversed(range(rules.size))]
    return "\n".join([*lines, f"   {' '.join(FILES[: rules.size])}", f"You have {_SIDES[player]}."])


def draw(name: str, rules: RuleSet, state: State, last: str, player: int | None) -> Scene:
    marks, voice = _marks(rules, state), Voice(player, _SIDES)
    grounds: Any = np.array(["square", "marked"], object)[1 * squares.unpacked(restricted(rules))]
    cells = tuple(
        Cell(square_name(at), at[1], -at[0], grounds[at], 1, _PIECES.get(mark))
        for at, mark in np.ndenumerate(marks)
    )

    def lost(seat: int, letters: str) -> Hand:
        sets = (
            (_PIECES[x],) * ("".join(rules.rows).count(x) - (marks == x).sum()) for x in letters
        )
        return Hand(capital(f"{voice.who(seat)} lost"), tuple(filter(None, sets)))

    escape = "a corner" if rules.escape == "corner" else "the edge"
    mover, left = capital(voice.who(int(state.mover))), rules.max_moves - int(state.moves)
    return Scene(
        cells,
        last=tuple(filter(None, last.split("-"))),
        notes=() if state.ending else (f"The game is drawn in {counted(left, 'move')}.",),
        title=f"Hnefatafl: {name.title()}",
        sides=_SIDES,
        goal=f"Bring the king to {escape}."
        if player
        else "Capture the king with the black pieces.",
        rules=_in_words(rules, escape),
        lost=(lost(0, "A"), lost(1, "KD")),
        ending=_ENDINGS[Ending(int(state.ending))].format(
            escape=escape, mover=mover, limit=rules.max_moves
        ),
    )


def tell(rules: RuleSet, before: State, move: str, after: State, player: int | None) -> Event:
    earlier, later = (
        {square_name(at): _PIECES[x] for at, x in np.ndenumerate(marks) if x in _PIECES}
        for marks in (_marks(rules, before), _marks(rules, after))
    )
    origin, who = move.split("-")[0], Voice(player, _SIDES).who(int(before.mover))
    taken = [Capture(at, x) for at, x in earlier.items() if at not in (origin, *later)]
    text = f"{who} moved {'the king ' * (earlier[origin] == _PIECES['K'])}{move}"
    if taken:
        text += f" and took {listed(f'the {x.piece.name} on {x.cell}' for x in taken)}"
    return Event(sentence(text), tuple(taken))


def _marks(rules: RuleSet, state: State) -> np.ndarray:
    marks = np.full((rules.size, rules.size), ".")
    for mark, at in zip("+ADK", (restricted(rules), *state.pieces), strict=True):
        marks[squares.unpacked(at)] = mark
    return marks


def _in_words(rules: RuleSet, escape: str) -> tuple[str, ...]:
    weak = " Away from the throne, he is captured like any other piece." * (not rules.strong_king)
    walls_and_forts = (
        "A line of pieces along the edge, each with an enemy in front, is captured when both of "
        "its ends are closed.",
        "The defenders also win if the king is on the edge, can move, and is walled in by "
        "defenders that can never be captured.",
    )
    return (
        f"The attackers begin, and hunt the king. The defenders win if he reaches {escape}.",
        "A piece slides along its row or column. Only the king may stop on a dark square.",
        "A move captures an enemy beside it, if beyond is a friend or an empty dark square.",
        f"The king is captured by closing all four of his sides. The throne counts as one.{weak}",
        "The attackers also win by cutting every defender off from the edge.",
        *walls_and_forts * rules.walls_and_forts,
        f"A side that cannot move loses. {_REPETITION[rules.repetition]}",
        f"The game is drawn after {rules.max_moves} moves.",
    )
