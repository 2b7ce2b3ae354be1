"""The competition's rules and protocol, against recorded games and the plain rules."""

import copy
import dataclasses
import random
import types
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import rnad_core
from rnad_core.agents.base import Uniform
from rnad_core.agents.bot import Bot
from rnad_core.agents.programs.process import ForfeitError
from rnad_core.agents.programs.protocol import Players
from rnad_core.errors import RnadError
from rnad_core.families.junqi.engine import engine
from rnad_core.families.junqi.protocol import JunqiReferee
from rnad_core.games.text.position import play, play_line
from tests.kit import game_of
from tests.rnad_core.families.armies.programs import Line, Watcher, players_with, refereed
from tests.rnad_core.families.junqi.plain_rules import ARMIES, PlainJunqi

TRANSCRIPTS = Path(__file__).parents[5] / "shared/data/junqi_protocol.txt"
CLASSIC, COMPETITION = "junqi(moves=whole)", "junqi(moves=whole,rules=competition)"
RANKS = dict(zip("abcdefghijkl", "987654321MBF", strict=True))
ARRAY = "abccddeeffggghhhiiijjkklj"


@pytest.mark.parametrize(("name", "seed"), [(COMPETITION, 0), (COMPETITION, 1), (CLASSIC, 3)])
def test_the_engine_sees_just_what_its_seat_would(name, seed):
    shown, dice, seat = [], random.Random(seed), seed % 2

    def warlike(here):
        enemy = {here.game.facts.names[x] for x in np.flatnonzero(here.state.pieces.owner == seat)}
        return max(here.moves, key=lambda x: dice.random() + (x.name.split("-")[-1] in enemy) / 4)

    line = Line(engine=engine, players=players_with(name, shown=shown))
    played = refereed(JunqiReferee, game_of(name), seat, line, warlike)
    truth = [x.before.view() for x in played if x.before.mover == seat]
    assert len(truth) == len(shown) > 50 and played[-1].after.state.flag_shown.any()
    # The referee may place pieces of one kind in another order than the engine did.
    for real, seen in zip(truth[25:], shown[25:], strict=True):
        assert np.array_equal(real.observation, seen.observation)
        assert np.array_equal(real.legal, seen.legal)
    assert line.said[-1] == f"> END {int(played[-1].after.returns[seat] > 0)}"


def square(text, seat):
    row, column = ord(text[0]) - ord("A"), int(text[1])
    return (row, 4 - column) if seat else (11 - row, column)


def name_of(at):
    return f"{'abcde'[at[1]]}{at[0] + 1}"


def hidden_army(lines, seat):
    """A layout for the engine's opponent that explains every report, by the plain rules alone."""
    plain, enemy = PlainJunqi("standard"), 1 - seat
    cells = [square(f"{r}{c}", seat) for r in "GHIJKL" for c in range(5)]
    cells = [x for x in cells if x not in plain.camps]
    array = next(x[8:] for x in lines if x.startswith("< ARRAY"))
    pieces = {x: (seat, RANKS[letter]) for x, letter in zip(cells, array, strict=True)}
    able, plain.turn = {}, enemy
    for home in (plain.own(x, 1) for x in cells):
        pieces[home], able[home] = (enemy, home), set()
        for plain.to_place in ARMIES["standard"]:
            able[home] |= {plain.to_place} if plain.may_place(home) else set()
    was_shown, move = False, ""
    for word, *rest in (x.split()[1:] for x in lines):
        move = rest[0] if word in ("GO", "BESTMOVE") else move
        if word not in ("GO", "RESULT") or move == "0000":
            continue
        (origin, target), (result, flag) = (square(move[x:], seat) for x in (0, 2)), rest[-2:]
        pair = pieces[origin], pieces.get(target)
        survivor = {"0": pair[1], "1": pair[0], "2": None, "3": pair[0]}[result]
        for piece in (x for x in pair if x and x[0] == enemy):
            for letter in copy.copy(able[piece[1]]):
                guess = {piece: (enemy, letter)}
                plain.pieces = {at: guess.get(x, x) for at, x in pieces.items()}
                fits = target in plain.targets(origin) and letter != "F"
                if fits and pair[1]:
                    fought = plain.fight(*(guess.get(x, x) for x in pair))
                    fits = fought == guess.get(survivor, survivor)
                    fits &= survivor == piece or (letter == "9") == (flag != "00" and not was_shown)
                able[piece[1]] -= set() if fits else {letter}
        pieces = {at: x for at, x in (pieces | {origin: None, target: survivor}).items() if x}
        if was_shown := flag != "00":
            able[square(flag, seat)] = {"F"}
    cost = np.array([[letter not in x for letter in ARMIES["standard"]] for x in able.values()])
    rows, columns = linear_sum_assignment(cost)
    assert not cost[rows, columns].any()
    return {f"{ARMIES['standard'][y]}@{name_of(x)}" for x, y in zip(able, columns, strict=True)}


@pytest.mark.skipif(not TRANSCRIPTS.exists(), reason="the recorded games are not here")
@pytest.mark.parametrize("number", range(6))
def test_both_ends_repeat_a_recorded_game(number):
    lines = TRANSCRIPTS.read_text().strip().split("\n\n")[number].splitlines()
    seat, lines = int(lines[2].split()[2]), [x for x in lines if not x.startswith("< NAME")]
    army = hidden_army(lines, seat)
    asked = [x.split()[2] for x in lines if x.startswith("> GO") and "0000" not in x]
    moves = ("-".join(name_of(square(x[at:], seat)) for at in (0, 2)) for x in asked)

    def recorded(here):
        if here.is_setting_up:
            return next(x for x in here.moves if x.name in army)
        return (name := next(moves, None)) and here.parse(name)

    line = Line(x[2:] for x in lines if x[0] == "<")
    played = refereed(JunqiReferee, game_of(CLASSIC), seat, line, recorded)
    said = [x.replace("1800 70", "1800 31") for x in line.said]
    # A game that the engine won ends on its move. Any other is broken off before our last one.
    is_won = lines[-1].startswith("<")
    assert said[:-1] == lines[: None if is_won else -1]
    assert said[-1] == ("> END 1" if is_won else "> END 2")

    own = iter([x.move.name for x in played if x.before.mover == seat])

    @dataclasses.dataclass(frozen=True)
    class Recorded(Bot):
        def policy(self, position, seed=0):
            return {position.parse(next(own)): 1.0}

    told = (x[2:] for x in lines if x[0] == ">")
    answers = engine(told, players_with(COMPETITION, Recorded), random.Random(0))
    assert [*answers][1:] == [x[2:] for x in lines if x[0] == "<"]


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        (["ARRAY abc"], "not the army"),
        ([f"ARRAY {ARRAY[::-1]}"], "may not stand"),
        ([f"ARRAY {ARRAY}", "BESTMOVE G1F1"], "not legal"),
        ([f"ARRAY {ARRAY}", "BESTMOVE G0F0F0"], "not legal"),
        ([f"array {ARRAY.upper()}", "thinking", "bestmove g0 f0", "BESTMOVE"], "not legal"),
    ],
)
def test_a_wrong_answer_forfeits(answers, reason):
    with pytest.raises(ForfeitError, match=reason):
        refereed(
            JunqiReferee, game_of(COMPETITION), 0, line := Line(answers), lambda here: here.moves[0]
        )
    assert line.said[-1] == f"< {answers[-1]}"


@pytest.mark.parametrize(
    "lines",
    [
        ["GO 0000 0 00"],
        ["START 1 1800 31", "GO 0000 0 00"],
        ["START 1 1800 31", "GO G0F0 3 00"],
        ["START 1 1800 31", "GO F0G0 3 00"],
        ["START 0 1800 31", "RESULT 3 00"],
    ],
)
def test_the_engine_refuses_what_cannot_be(lines):
    with pytest.raises(RnadError, match=r"no place here|check the referee"):
        list(engine(lines, players_with(COMPETITION), random.Random(0)))


@pytest.mark.parametrize(("limit", "rules"), [(70, "classic"), (31, "competition")])
def test_the_engine_takes_the_referees_limit(limit, rules):
    names, players = [], players_with(CLASSIC)
    lines = ["information 1.0", f"start  0 1800 {limit}"]
    list(engine(lines, lambda name: names.append(name) or players(name), random.Random(0)))
    assert (game_of(names[-1]).rules, game_of(names[-1]).quiet_limit) == (rules, limit)


def test_the_engine_stops_searching_before_its_clock_runs_out(monkeypatch):
    game, clock = game_of(COMPETITION), types.SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr("rnad_core.families.junqi.engine.time", clock)

    @dataclasses.dataclass(frozen=True)
    class Slow(Watcher):
        def policy(self, position, seed=0):
            clock.now += 400
            return super().policy(position)

    bots = Slow(Uniform(), game), Watcher(Uniform(), game)
    line = Line(engine=engine, players=lambda _: Players(game.position(None), *bots))
    refereed(JunqiReferee, game, 0, line, lambda here: here.moves[-1])
    assert len(bots[0].shown) == 3 and len(bots[1].shown) > 25


SHUFFLE = "c3-c2 c10-c11 c2-c3 c11-c10 "
START = "red: F@b1 5@c3 4@a6; blue: F@b12 7@c10 3@a7 2@e7; turn: red"


@pytest.mark.parametrize(
    ("opening", "loser"), [("", 0), ("a6-a7 e7-e8 a7-a8 e8-e9 ", 1)], ids=["no fight", "red's"]
)
def test_the_31st_quiet_move_loses(opening, loser):
    here, shares = play_line(game_of(COMPETITION).position(START), opening), []
    for name in (SHUFFLE * 8).split()[: 31 - here.state.quiet_moves]:
        shares.append([here.observation(x)[0, 0, -6] for x in (loser, 1 - loser)])
        here = play(here, here.parse(name))
    assert here.returns[loser] == -1 and here.state.quiet_moves == 31
    assert np.allclose(shares[-1], [30 / 31, -30 / 31])
    assert all(own >= 0 and other == -own for own, other in shares)
    assert play_line(game_of(CLASSIC).position(START), opening + SHUFFLE * 8).returns is None


def test_a_fight_on_the_31st_move_saves_the_game():
    here = play_line(game_of(COMPETITION).position(START), SHUFFLE * 7 + "c3-c2 c10-c11 a6-a7")
    assert here.returns is None


@pytest.mark.parametrize(
    "name", [CLASSIC, COMPETITION, "junqi(moves=whole,rules=competition,quiet_limit=20)"]
)
def test_trained_searches_under_any_of_the_limits(name):
    game = game_of(name)
    assert rnad_core.make_game(game.info.name) == game
    assert rnad_core.make_agent("trained+16", game).agent.signature == game.info.signature
