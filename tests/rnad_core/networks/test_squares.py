"""Each game's description of its squares, against its own moves."""

import numpy as np
import pytest

from rnad_core.catalog.games import own_game


@pytest.mark.parametrize("name", ["tafl(rules=brandubh)", "junqi(board=tiny,moves=whole)"])
def test_each_action_is_listed_with_the_squares_in_its_name(name):
    game = own_game(name)
    position, squares = game.position(None), game.info.family.squares
    while position.is_setting_up:
        position = position.after(*position.moves[0].actions)
    placements = game.info.signature.actions - len(squares.moves)
    columns = game.info.signature.observation_shape[1]
    assert position.moves
    for move in position.moves:
        rows, files = np.divmod(squares.moves[move.actions[0] - placements], columns)
        assert move.name == "-".join(
            f"{'abcdefg'[f]}{r + 1}" for r, f in zip(rows, files, strict=True)
        )
