import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnad_core.agents.base import Uniform
from rnad_core.agents.tabular import tabulate
from rnad_core.catalog.agents import make_agent
from rnad_core.catalog.games import own_game
from rnad_core.evaluation.best_response import exploit
from rnad_core.families.armies.observation import split
from rnad_core.families.armies.rules import Pieces
from rnad_core.families.junqi import railways
from rnad_core.families.junqi.boards import BOARDS
from rnad_core.games.text.position import perft, play_line
from rnad_core.solvers.sequence_form import sequence_form
from tests.kit import game_of
from tests.rnad_core.families.junqi.plain_rules import PlainJunqi

KEY = jax.random.key(0)
DIAGRAM = """
2FM23 MM314 B.5.2 46.B1 3.7.5 81679
93718 5.1.6 B4.6B 7.5.3 143M2 22MFM
"""


@jax.jit
def advance(game, state, action):
    after, reward = game.step(state, action, KEY)
    return after, reward, game.view(after)


look = jax.jit(lambda game, state, player: game.observe(state, player))


def position(text, board="standard", more=""):
    return own_game(f"junqi(board={board}{more})").position(text)


def lone_reach(board, letter):
    def count(square):
        here = jnp.arange(board.squares) == square
        kind = jnp.full(board.squares, board.kinds.index(letter))
        pieces = Pieces(jnp.where(here, 0, -1), kind, here, here, kind)
        frozen = ~railways.movable(board, pieces, 0)[square]
        return railways.destinations(board, pieces, square).sum() * ~frozen

    return np.asarray(jax.jit(jax.vmap(count))(jnp.arange(board.squares)))


@pytest.mark.parametrize(
    ("name", "edges", "rails", "reach", "planes", "layouts"),
    [
        ("standard", 133, 35, 446, 85, None),
        ("mid", 32, 9, 136, 60, 21_600),
        ("tiny", 10, 0, 20, 45, 12),
    ],
)
def test_the_boards(name, edges, rails, reach, planes, layouts):
    board = own_game(f"junqi(board={name})").facts
    assert board.edges.sum() == 2 * edges
    assert np.bitwise_count(board.rail_neighbours).sum() == 2 * rails
    assert lone_reach(board, "5").sum() == reach
    shape = game_of(f"junqi(board={name})").info.signature.observation_shape
    assert shape == (board.rows, board.columns, planes)
    if layouts:
        assert np.prod(board.may_hold.sum(1) - np.arange(len(board.kinds))) == layouts


def test_reach_on_the_standard_board():
    board = own_game("junqi").facts
    column = np.arange(60) % 5
    assert (
        board.edges & (board.row[:, None] != board.row) & (column[:, None] != column)
    ).sum() == 64
    assert np.count_nonzero(board.rail_bit) == 32
    five, engineer = (dict(zip(board.names, lone_reach(board, x), strict=True)) for x in "51")
    assert (five["a2"], five["c6"], engineer["a2"], sum(engineer.values())) == (15, 8, 33, 1_176)
    for piece, enemy, wanted in [("c3", "e11", "b3 c2 c4 d3"), ("b6", "b7", "a6 b5 c6 d6 e6")]:
        moves = position(f"red: F@b1 5@{piece}; blue: F@b12 7@{enemy}; turn: red").moves
        assert sorted(move.name[3:] for move in moves) == wanted.split()


def test_perft_from_a_full_board():
    cells = [
        (row > 6, f"{letter}@{'abcde'[column]}{row}")
        for row, line in zip(range(12, 0, -1), DIAGRAM.split(), strict=True)
        for column, letter in enumerate(line)
        if letter != "."
    ]
    red, blue = (" ".join(cell for side, cell in cells if side == wanted) for wanted in (0, 1))
    assert perft(position(f"red: {red}; blue: {blue}; turn: red"), 3) == [34, 1_125, 35_445]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("moves", "games", "states", "shares", "nash_conv", "value"),
    [
        (6, 22_212, 17_384, [0.172912, 0.733066, 0.094022], 1.590278, 0.5),
        (8, 107_246, 98_116, [0.292260, 0.482139, 0.225601], 1.776620, 0.2857),
    ],
)
def test_the_tiny_board_solved(moves, games, states, shares, nash_conv, value):
    game = game_of(f"junqi(board=tiny, max_moves={moves})")
    form, policy = sequence_form(game.exact), tabulate(game, Uniform())
    assert (len(form.chance), len(game.slot) - 2 * 21) == (games, states)
    assert game.info.signature.slots == len(game.slot), "the observation forgets something"
    seats = zip(form.players, form.labels, strict=True)
    reach = np.prod([own.plan(at.choices(policy))[at.at_end] for own, at in seats], 0)
    outcomes = [reach[form.returns[:, 0] == result].sum() for result in (1, 0, -1)]
    assert outcomes == pytest.approx(shares, abs=1e-6)
    assert exploit(game, Uniform()).nash_conv == pytest.approx(nash_conv, abs=1e-6)
    # The two best responses bracket the game's value.
    upper, lower = exploit(game, make_agent("cfr", game)).best_response_values
    assert -lower - 1e-4 <= value <= upper + 1e-4 and upper + lower < 5e-3


@pytest.mark.parametrize(
    ("name", "mine_dies", "games"),
    [
        ("tiny", False, 40),
        pytest.param("mid", False, 12, marks=pytest.mark.slow),
        pytest.param("mid", True, 12, marks=pytest.mark.slow),
        pytest.param("standard", False, 5, marks=pytest.mark.slow),
    ],
)
def test_random_games_agree_with_the_plain_rules(name, mine_dies, games):
    game = game_of(f"junqi(board={name},mine_dies={mine_dies})")
    kinds = game.facts.kinds

    @settings(max_examples=games)
    @given(st.integers(0, 2**32))
    def agree(seed):
        plain, state, dice = PlainJunqi(name, mine_dies), game.start(KEY), random.Random(seed)
        view = game.view(state)
        while plain.returns is None:
            assert not state.ended and state.mover == plain.turn
            legal = plain.legal()
            assert np.flatnonzero(view.legal).tolist() == legal
            plain.act(action := dice.choice(legal))
            state, reward, view = jax.device_get(advance(game, state, action))
            owner, kind, _, _, suspects = state.pieces
            held = np.flatnonzero(owner >= 0)
            assert {plain.squares[at]: (owner[at], kinds[kind[at]]) for at in held} == plain.pieces
            assert (suspects[held] >> kind[held] & 1).all(), "a deduction ruled out the truth"
            assert set(np.flatnonzero(state.flag_shown)) == plain.shown
            assert reward.tolist() == (plain.returns or [0, 0])
        assert state.ended

    agree()


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "tiny")) for name in BOARDS]
)
@pytest.mark.parametrize("player", [0, 1])
@pytest.mark.parametrize("moves", ["split", "whole"])
def test_nothing_hidden_leaks(name, player, moves):
    """Two games differ only in the enemy's layout, and go on while their public histories agree."""
    game, fights = game_of(f"junqi(board={name},moves={moves})"), 0
    for seed in range(12):
        dice, states = random.Random(seed), [game.start(KEY)] * 2
        legal = [np.asarray(game.view(states[0]).legal)] * 2
        while is_publicly_alike(*states):
            assert np.array_equal(*(look(game, state, player) for state in states))
            is_own, deploying = states[0].mover == player, states[0].placed < game.facts.placements
            assert not is_own or np.array_equal(*legal)
            if deploying and not is_own:
                actions = [dice.choice(np.flatnonzero(mask)) for mask in legal]
            elif (shared := np.flatnonzero(legal[0] & legal[1])).size:
                actions = [dice.choice(shared)] * 2
            else:
                break
            fights += int(states[0].history[0, 2] > 1)
            steps = jax.device_get(
                [advance(game, *pair) for pair in zip(states, actions, strict=True)]
            )
            states, legal = [step[0] for step in steps], [step[2].legal for step in steps]
    assert fights > 0


def is_publicly_alike(first, second):
    def public(state):
        flags = (state.pieces.owner >= 0) & (state.pieces.kind == 0)
        return state.history, state.flag_shown, flags & state.flag_shown[state.pieces.owner]

    alike = all(map(np.array_equal, public(first), public(second)))
    return alike and not (first.ended or second.ended)


@pytest.mark.parametrize(
    ("blue", "line", "square", "suspects"),
    [
        ("9@e11 7@a7", "a6-a7", "a7", "M9876"),
        ("9@e11 7@a7", "a6-a5 a7-a8", "a8", "B987654321"),
        ("9@e11 1@a7", "a6-a5 a7-c6", "c6", "1"),
        ("7@a7", "", "b12", "F"),
        ("7@a7", "", "a7", "MB87654321"),
    ],
)
def test_what_red_deduces(blue, line, square, suspects):
    here = play_line(position(f"red: F@b1 5@a6 9@e2; blue: F@b12 {blue}"), line)
    seen, board = here.observation(0), here.game.facts
    possible = split(board, seen).suspects[board.names.index(square)]
    assert "".join(kind for kind, x in zip(board.kinds, possible, strict=True) if x) == suspects


@pytest.mark.parametrize(
    ("text", "board", "more", "move", "returns"),
    [
        ("red: F@b1 B@b11; blue: F@b12 4@a7", "standard", "", "b11-b12", [1, -1]),
        ("red: F@b1 4@a6; blue: F@b12 4@a7", "standard", "", "a6-a7", [0, 0]),
        ("red: F@a1 4@a2; blue: F@a4 4@a3", "tiny", "", "a2-a3", [1, -1]),
        ("red: F@a1 5@a2; blue: F@a4 4@a3", "tiny", ",max_moves=1", "a2-a3", [0, 0]),
        ("red: F@a1 5@a3; blue: F@a4 4@b4", "tiny", ",max_moves=1", "a3-a4", [1, -1]),
        ("red: F@a1 5@a2; blue: F@a4 4@b4", "tiny", ",quiet_limit=1", "a2-b2", [0, 0]),
    ],
)
def test_the_order_of_endings(text, board, more, move, returns):
    assert play_line(position(text, board, more), move).returns == returns
