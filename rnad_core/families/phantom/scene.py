"""A phantom game's board, for the browser."""

from typing import Any

from rnad_core.families.phantom.board import Board
from rnad_core.games.openspiel.loading import SpielState
from rnad_core.games.text.scene import Cell, Line, Piece, Scene

_STONES = {
    **dict.fromkeys("xyzX", Piece("✕", "red", name="cross")),
    **dict.fromkeys("opqO", Piece("○", "blue", name="nought")),
}
_HEX_ROW = 0.78


def draw(board: Board, state: SpielState, player: int | None) -> Scene:
    seen = str(state) if player is None else state.observation_string(player)
    marks, is_hex = "".join(seen.split()), board.kind == "hex"
    mover = max(0, state.current_player()) if player is None else player
    keys = [state.action_to_string(mover, cell) for cell in range(board.cells)]
    tries = [x.action for x in state.full_history() if player in (None, x.player)]

    def place(row: float, column: float) -> tuple[float, float]:
        return (0.9 * (column + row / 2), _HEX_ROW * row) if is_hex else (column, row)

    def cell(number: int) -> Cell:
        stone = _STONES.get(marks[number])
        was_found = player is not None and stone not in (None, _STONES["xo"[player]])
        x, y = place(*divmod(number, board.columns))
        ground: Any = "hex" if is_hex else "square"
        return Cell(keys[number], x, y, ground, 0.9 if is_hex else 1, stone, "found" * was_found)

    # The first player joins the top to the bottom.
    near, bottom, right = -0.85, board.rows - 0.15, board.columns - 0.15
    corners = [place(near, near), place(near, right), place(bottom, right), place(bottom, near)]
    sides = (Line((corners[i - 1], corners[i]), ("blue", "red")[i % 2]) for i in range(4))
    notes = [] if player is None else [f"You have {_STONES['xo'[player]].text}."]
    notes += ["You see an opposing stone only when you try its cell."] * (player is not None)
    cells, last = tuple(map(cell, range(board.cells))), tuple(keys[x] for x in tries[-1:])
    return Scene(cells, tuple(sides) * is_hex, (), last, tuple(notes))
