"""The example, and what a user gets for describing it wrongly."""

import dataclasses
import re
import runpy
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import rnad_core
from pipeline.board.table import Table
from rnad_core import ArmyGame, PieceKind, RnadError
from rnad_core.agents.base import Uniform
from rnad_core.agents.bot import Bot
from rnad_core.families.armies.sampler import ArmySampler
from rnad_core.games.text.narration import text_of
from rnad_core.games.text.position import find_move, play_line, read_line
from tests.kit import play

ROOT = Path(__file__).parents[4]
EXAMPLE = ROOT / "examples" / "own_army.py"
Skirmish = runpy.run_path(str(EXAMPLE))["Skirmish"]
FLAG, MAN = PieceKind("F", "Flag", reach=0), PieceKind("1", "Man")


def described(**changes):
    class Mine(Skirmish):
        def describe(self):
            return dataclasses.replace(super().describe(), **changes)

    return Mine()


def army(*others, **changes):
    return {"pieces": [FLAG, *others, dataclasses.replace(MAN, **changes)]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"home": "a1-c2"} | army(count=6), "home: 7 pieces do not fit on 6 squares"),
        (army(stands="a1-b1", count=2), "Man: stands: the earlier pieces can leave it 1 "),
        (army(stands="a3"), "Man: stands: a3 is outside the home"),
        ({"home": "a1-e4"}, "home: a3 would be in both players' homes"),
        ({"lakes": "c3"}, "lakes: c3 has no twin.*add c4"),
        ({"lakes": "c3-f4"}, "lakes: the square 'f4' is off the board"),
        (army(routes=["a5 a6 a7"]), "Man: routes: the square 'a7' is off the board"),
        (army(routes=["c2 c3 c4"]), "Man: routes: 'c2 c3 c4' is no route"),
        (army(goal="z9"), "Man: goal: the square 'z9' is off the board"),
        (army(directions=[1, 0]), r"Man: directions\[0\]: expected a list of 2"),
        (army(letter="10"), "pieces: '10' cannot name a kind"),
        (army(letter="F"), "pieces: 'F' cannot name a kind"),
        (army(letter=1), "Man: letter: expected text"),
        (army(count=0), "Man: count: 0 is out of range"),
        (army(reach=0), "pieces: no piece can move"),
        (army(*(PieceKind(x, x) for x in "GHIJKLMNOPQRSTU")), "pieces: 17 kinds are too many"),
        ({"pieces": [PieceKind("F", "Flag", 2)]}, "pieces: the first kind is the flag"),
        ({"pieces": "FB54"}, "pieces: this is no list of kinds"),
        ({"shows_flag": "X"}, "shows_flag: 'X' will not do"),
        ({"fight": lambda a, b: a > b}, r"fight\('5', 'B'\) gives False; return one of .'wins'"),
        ({"fight": {}}, "fight: this is no function"),
        ({"rows": 60}, "rows: a board of 300 squares is too big"),
        ({"max_moves": 0}, "max_moves: 0 is out of range"),
    ],
)
def test_a_wrong_fact_gets_one_line(changes, message):
    with pytest.raises(RnadError, match=f"^Mine: {message}") as caught:
        _ = described(**changes).info
    assert "\n" not in str(caught.value)


def test_a_parameter_cannot_hide_a_part_of_the_game():
    with pytest.raises(RnadError, match="'squares' for itself; rename that field"):
        type("Mine", (ArmyGame,), {"__annotations__": {"squares": int}})


def test_the_game_string_has_the_name_in_the_table_and_reads_back(tmp_path):
    more = "    title: str = 'Aa'\n    sizes: tuple[int, ...] = (1, 2)\n    scouts: int"
    text = EXAMPLE.read_text().replace("    scouts: int", more).replace('"skirmish"', '"raid"')
    (tmp_path / "mine.py").write_text(text)
    rnad_core.load_module(tmp_path / "mine.py")
    game = rnad_core.make_game("raid(scouts=1)")
    assert game.info.name == "raid(title=Aa,sizes=[1,2],scouts=1,max_moves=200)"
    assert rnad_core.make_game(game.info.name) == game


def test_strategos_board_has_its_1368_moves_and_a_mirror():
    board = {"rows": 10, "columns": 10, "home": "a1-j4", "lakes": "c5-d6, G5-H6"}
    facts = described(**board, **army(reach=9)).facts
    assert len(facts.moves) == 1_368 and facts.mirror[:10].tolist() == list(range(9, -1, -1))
    assert described(**army(directions=[(1, 1)])).facts.mirror.tolist() == list(range(30))


def test_a_person_sees_the_ranks_that_were_shown_and_no_others():
    start = Skirmish().position("red: F@a1 4@a3 3@e3; blue: F@a6 5@a4 1@e4 2@d6 B@b6")
    here = play_line(start, "e3-e4 a4-a3")
    shown = here.show(0)
    assert "  3  <5>   .    #    .    ." in shown and shown.count("?") == 3 + 1
    move, after = next(read_line(start, "e3-e4"))
    assert start.event(move, after, 0).text == "Your Miner (3) from e3 took Blue's Spy (1) on e4."
    assert "Blue lost: 1 × Captain, 1 × Miner, 1 × Scout, 1 × Spy." in text_of(here, 0)
    blue = {
        x.key: x.piece.text for x in here.scene(0).cells if x.piece and x.piece.colour == "blue"
    }
    assert blue == {"a3": "5", "a6": "", "b6": "", "d6": ""}
    for typed, cause in {"a1-a2": "the Flag never moves", "e4-e6": "no open route"}.items():
        with pytest.raises(RnadError, match=cause):
            find_move(here, typed)
    with pytest.raises(RnadError, match="c3 is a lake"):
        Skirmish().position("red: F@c3; blue: F@a6")


def test_a_person_may_move_a_piece_to_an_empty_home_square_that_suits_it():
    game = Skirmish()
    table = Table(game.position(None), Bot(Uniform(), game), seat=1, seed=0)

    def layouts():
        return tuple(tuple(step.move.name for step in table.line[x::2]) for x in (1, 2))

    red, blue = layouts()
    home = {f"{file}{row}" for file in "abcde" for row in "56"}
    assert set(table.shown()["home"]) == home
    assert {x["key"] for x in table.shown()["scene"]["cells"] if x["piece"]} < home
    empty = min(home - {move[2:] for move in blue})
    table.swap(blue[2][2:], empty)
    assert layouts() == (red, (*blue[:2], f"5@{empty}", *blue[3:]))
    for cells in [(blue[0][2:], "a5"), (empty, "a4"), (empty, red[0][2:]), (red[0][2:], "a3")]:
        with pytest.raises(RnadError, match=r"may stand only on [ae]\d|a piece of your own"):
            table.swap(*cells)


class Leaky(Skirmish):
    def observe(self, state, player):
        """It shows the enemy's layout, where it should show the player's own."""
        return super().observe(state._replace(layouts=state.layouts[::-1]), player)


def test_a_game_that_leaks_is_caught():
    deployment, ranks = Leaky().info.family.faults(Leaky())
    assert "where the enemy is deploying" in deployment and "hidden ranks" in ranks


@pytest.mark.slow
def test_the_guides_game_passes_the_check_and_keeps_its_own_rule():
    guide = (ROOT / "docs" / "armies.md").read_text()
    block = next(x for x in re.findall(r"```python\n(.*?)```", guide, re.S) if "forbidden" in x)
    exec(block, scope := {"Skirmish": Skirmish, "dataclass": dataclasses.dataclass})
    game = scope["NoShuttling"]()
    rnad_core.check_game(game)
    here = play_line(game.position("red: F@a1 4@a3; blue: F@a6 2@e6"), "a3-b3 e6-e5 b3-a3 e5-e4")
    with pytest.raises(RnadError, match="a rule of this game forbids it now"):
        play_line(here, "a3-b3 e4-e3 b3-a3")
    length = np.sum(play(game, (Uniform(),), 64).valid) / 64
    assert 2 / 3 < game.info.typical_length / length < 3 / 2


@pytest.mark.slow
def test_a_sampler_that_changes_the_view_is_caught():
    class Forgetful(ArmySampler):
        def draw(self, *arguments):
            states, fits = super().draw(*arguments)
            return states._replace(quiet_moves=jnp.zeros_like(states.quiet_moves)), fits

    class Mine(Skirmish):
        sampler = property(lambda self: Forgetful(self))

    with pytest.raises(RnadError, match=r"game: a state from its sampler gives the mover another"):
        rnad_core.check_game(Mine())
