"""Scenes for those of OpenSpiel's games that have one: the phantom games, Kuhn and Leduc poker."""

from typing import Any

from rnad_core.families.phantom.board import Board
from rnad_core.families.phantom.openspiel import board_of
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.games.text.scene import Cell, Hand, Line, Piece, Scene

_SEATS = ("first", "second")
_STONES = {
    **dict.fromkeys("xyzX", Piece("✕", "red", name="cross")),
    **dict.fromkeys("opqO", Piece("○", "blue", name="nought")),
}
_HEX_ROW = 0.78


def scene(rules: Rules, state: SpielState, player: int | None) -> Scene | None:
    name, given = rules.game.get_type().short_name, rules.game.get_parameters()
    if board := board_of(rules):
        return _phantom(board, state, player)
    if name in ("kuhn_poker", "leduc_poker") and not given.get("suit_isomorphism"):
        return _poker(state, player, suits=1 + (name == "leduc_poker"))
    return None


def _phantom(board: Board, state: SpielState, player: int | None) -> Scene:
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


def _poker(state: SpielState, player: int | None, suits: int) -> Scene:
    """Each seat has a card, and any later deal is public."""
    earlier, dealt, bets, notes = state.get_game().new_initial_state(), [], [], []
    for seat, action in ((x.player, x.action) for x in state.full_history()):
        if seat < 0:
            dealt.append(action)
        else:
            bets.append(earlier.action_to_string(seat, action))
            notes.append(f"{'You' if seat == player else _SEATS[seat].title()}: {bets[-1]}")
        earlier.apply_action(action)
    has_folded = "Fold" in bets or bets[-2:] == ["Bet", "Pass"]
    is_showdown = state.is_terminal() and not has_folded

    def card(number: int, is_shown: bool = True) -> tuple[tuple[Piece]]:
        if not is_shown:
            return ((Piece("", "blue", "card", "face down", hidden=True),),)
        rank, suit = divmod(number, suits)
        name = ("jack", "queen", "king")[rank]
        return ((Piece(name[0].upper() + "♠♥"[suit], ("black", "red")[suit], "card", name),),)

    def hand(seat: int) -> Hand:
        title = "Your card" if seat == player else f"The {_SEATS[seat]} seat's card"
        return Hand(title, card(dealt[seat], is_showdown or player in (None, seat)))

    # Leduc empties its pot as it pays out.
    pot = 2 + bets.count("Bet") if suits == 1 else state.pot()
    table = Hand(f"The pot holds {pot}" if pot else "The table", sum(map(card, dealt[2:]), ()))
    own = player or 0
    return Scene(hands=(hand(1 - own), table, hand(own)), notes=tuple(notes))
