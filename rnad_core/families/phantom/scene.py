"""A phantom game for a person: the cells that they have tried, and at the end every stone."""

import dataclasses
import itertools
from typing import Any

from rnad_core.families.phantom.board import Board
from rnad_core.games.openspiel.loading import SpielState
from rnad_core.games.text.scene import Cell, Line, Piece, Scene
from rnad_core.games.text.voice import Voice, listed, sentence

_STONES = Piece("✕", "red", name="cross"), Piece("○", "blue", name="nought")
_SIDES = ("Red", "Blue")
_HEX_ROW = 0.78
_HEX_STEPS = {(0, 1), (1, 0), (1, -1), (0, -1), (-1, 0), (-1, 1)}
_JOINED = ("the top to the bottom", "the left to the right")
_SQUARES = (
    *("top left", "top", "top right"),
    *("left", "centre", "right"),
    *("bottom left", "bottom", "bottom right"),
)


@dataclasses.dataclass(frozen=True)
class Phantom:
    board: Board
    state: SpielState

    def scene(self, player: int | None) -> Scene:
        board, state, is_hex = self.board, self.state, self.board.kind == "hex"
        mover = max(0, state.current_player()) if player is None else player
        keys = [state.action_to_string(mover, cell) for cell in range(board.cells)]
        tries = [x.action for x in state.full_history() if player in (None, x.player)]
        owners, line = self._owners, self._winning_line()

        def cell(number: int) -> Cell:
            is_seen = number in owners and (number in tries or state.is_terminal())
            was_found = number in tries and player not in (None, owners[number])
            ground: Any = "hex" if is_hex else "square"
            return Cell(
                keys[number],
                *self._place(*divmod(number, board.columns)),
                ground,
                0.9 if is_hex else 1,
                _STONES[owners[number]] if is_seen else None,
                "found" * was_found,
                "a stone already stands there" * is_seen,
            )

        cells = tuple(map(cell, range(board.cells)))
        won = [Line(tuple((cells[x].x, cells[x].y) for x in line), "win")] if line else []
        goals = [f"Join {x}." for x in _JOINED] if is_hex else ["Get three in a line."] * 2
        return Scene(
            cells,
            (*self._edges() * is_hex, *won),
            last=tuple(keys[x] for x in tries[-1:]),
            notes=("You see an opposing stone only when you try its cell.",)
            * (player is not None and not state.is_terminal()),
            title=f"{'Dark hex' if is_hex else 'Phantom tic-tac-toe'}{', abrupt' * board.abrupt}",
            sides=_SIDES,
            goal=goals[player or 0],
            rules=self._rules(),
            words={} if is_hex else dict(zip(keys, _SQUARES, strict=True)),
            ending=self._ending(line, Voice(player, _SIDES)) * state.is_terminal(),
        )

    def event(self, player: int | None) -> str:
        """The other player's tries show only as the end of their turn."""
        last, voice = self.state.full_history()[-1], Voice(player, _SIDES)
        who, name, owner = (
            voice.who(last.player),
            self._name(last.action),
            self._owners[last.action],
        )
        if not voice.knows(last.player):
            if self.board.abrupt:
                return sentence(f"{who} tried a cell, out of your sight")
            return sentence(f"{who} placed a stone, out of your sight") * (owner == last.player)
        if owner == last.player:
            return sentence(f"{who} placed a stone on {name}")
        then = "lost the turn" if self.board.abrupt else "must try again"
        return sentence(f"{who} found {voice.whose(owner)} stone on {name}, and {then}")

    @property
    def _owners(self) -> dict[int, int]:
        """A cell is the first player's who tried it."""
        return {x.action: x.player for x in reversed(self.state.full_history())}

    def _name(self, cell: int) -> str:
        is_hex = self.board.kind == "hex"
        return self.state.action_to_string(0, cell) if is_hex else f"the {_SQUARES[cell]} square"

    def _place(self, row: float, column: float) -> tuple[float, float]:
        is_hex = self.board.kind == "hex"
        return (0.9 * (column + row / 2), _HEX_ROW * row) if is_hex else (column, row)

    def _edges(self) -> tuple[Line, ...]:
        near, bottom, right = -0.85, self.board.rows - 0.15, self.board.columns - 0.15
        ends = (near, near), (near, right), (bottom, right), (bottom, near)
        corners = list(itertools.starmap(self._place, ends))
        return tuple(Line((corners[i - 1], corners[i]), ("blue", "red")[i % 2]) for i in range(4))

    def _winning_line(self) -> list[int]:
        if not any(self.state.returns()):
            return []
        board, winner = self.board, self.state.full_history()[-1].player
        own = {x: divmod(x, board.columns) for x, seat in self._owners.items() if seat == winner}
        if board.kind == "ttt":
            threes = itertools.combinations(sorted(own), 3)
            return list(next(x for x in threes if board.wins[0][sum(1 << cell for cell in x)]))
        # Breadth first, so the path is a shortest one.
        paths = [[cell] for cell in sorted(own) if own[cell][winner] == 0]
        for path in paths:
            row, column = end = own[path[-1]]
            if end[winner] == (board.rows, board.columns)[winner] - 1:
                return path
            unseen = sorted(own.keys() - {x[-1] for x in paths})
            paths += [
                [*path, x] for x in unseen if (own[x][0] - row, own[x][1] - column) in _HEX_STEPS
            ]
        return []

    def _ending(self, line: list[int], voice: Voice) -> str:
        if not line:
            return "The board is full, and nobody has a line."
        winner = self._owners[line[0]]
        if self.board.kind == "hex":
            through = listed(map(self._name, line))
            return sentence(f"{voice.who(winner)} joined {_JOINED[winner]}, through {through}")
        return sentence(
            f"{voice.who(winner)} got three in a line: {listed(_SQUARES[x] for x in line)}"
        )

    def _rules(self) -> tuple[str, ...]:
        then = "loses the turn" if self.board.abrupt else "tries another cell"
        wins = f"Red wins by joining {_JOINED[0]}, and Blue by joining {_JOINED[1]}."
        return (
            "The players place stones in turn, and Red begins. Neither sees the other's stones.",
            f"Whoever tries a cell that holds an opposing stone is shown it, and {then}.",
            wins
            if self.board.kind == "hex"
            else "Three stones in a line win. A full board is a draw.",
        )
