"""Whole moves against split ones, which are themselves held to the plain rules."""

import random

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnad_core.catalog.games import own_game
from rnad_core.games.text.position import perft
from tests.kit import game_of, same_arrays
from tests.rnad_core.families.junqi.plain_rules import PlainJunqi
from tests.rnad_core.families.junqi.test_rules import KEY, advance


def offered(plain):
    """As origins and targets in the mover's frame. A placement has its square for both."""
    if plain.to_place:
        return {(square, square) for square in plain.legal()}

    def number(square):
        return plain.squares.index(plain.own(square, plain.turn))

    return {(number(a), number(b)) for a in plain.able(plain.turn) for b in plain.targets(a)}


@pytest.mark.parametrize(
    ("board", "games"),
    [
        ("tiny", 20),
        pytest.param("mid", 12, marks=pytest.mark.slow),
        pytest.param("standard", 4, marks=pytest.mark.slow),
    ],
)
def test_both_forms_offer_the_same_moves_and_reach_the_same_positions(board, games):
    split, whole = (game_of(f"junqi(board={board},moves={x})") for x in ("split", "whole"))
    ends = list(map(tuple, whole.facts.ends.tolist()))

    @settings(max_examples=games)
    @given(st.integers(0, 2**32))
    def agree(seed):
        plain, dice, state = PlainJunqi(board), random.Random(seed), whole.start(KEY)
        view = whole.view(state)
        while plain.returns is None:
            legal = np.flatnonzero(view.legal).tolist()
            assert {ends[action] for action in legal} == offered(plain)
            action, halved = dice.choice(legal), state
            for square in dict.fromkeys(ends[action]):
                plain.act(square)
                halved, paid, seen = advance(split, halved, square)
            state, reward, view = jax.device_get(advance(whole, state, action))
            assert same_arrays((state, reward, view.observation), (halved, paid, seen.observation))
        assert state.ended and not view.legal.any()

    agree()


@pytest.mark.slow
def test_an_engineer_turns_corners_in_one_decision():
    text = "red: F@b1 1@a2; blue: F@b12 7@e11; turn: red"
    split, whole = (own_game(f"junqi(moves={x})").position(text) for x in ("split", "whole"))
    decisions = {move.name: len(move.actions) for move in whole.moves}
    assert decisions["a2-e11"] == decisions["a2-c7"] == 1
    assert list(decisions) == [move.name for move in split.moves]
    assert perft(whole, 2) == perft(split, 2)
