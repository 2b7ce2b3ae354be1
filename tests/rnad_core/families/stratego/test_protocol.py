"""Both ends of the UCC protocol, against the contest's manual and against each other."""

import random

import numpy as np
import pytest

import rnad_core
from rnad_core.agents.programs.process import ForfeitError, ResignationError
from rnad_core.errors import RnadError
from rnad_core.families.stratego.engine import engine
from rnad_core.families.stratego.protocol import UccReferee
from tests.kit import game_of
from tests.rnad_core.families.armies.programs import Line, players_with, refereed

UCC = "stratego(rules=ucc)"
ARMY = ["F8B7B7B7B7", "BB88s88665", "5556644433", "9991299999"]
"""With Red's back row first. The marshal is on d4, and the front row has every scout."""


def players(shown=None):
    return players_with(UCC, shown=[] if shown is None else shown)


@pytest.mark.parametrize("seat", [pytest.param(0, marks=pytest.mark.slow), 1])
def test_the_engine_sees_just_what_its_seat_would(seat):
    shown, dice = [], random.Random(seat)

    def warlike(here):
        if here.is_setting_up:
            return here.moves[-1 + seat]
        owner, kind, *_ = here.state.pieces
        enemy = {here.game.facts.names[x] for x in np.flatnonzero((owner == seat) & (kind > 0))}
        return max(here.moves, key=lambda x: dice.random() + (x.name.split("-")[-1] in enemy))

    line = Line(engine=engine, players=players(shown))
    played = refereed(UccReferee, game_of(UCC), seat, line, warlike)
    truth = [x.before.view() for x in played if x.before.mover == seat]
    assert len(truth) == len(shown) > 100 and line.said[-1] == "> QUIT"
    assert all(any(word in x for x in line.said) for word in ("KILLS", "DIES", "BOTHDIE"))
    # The referee may place pieces of one kind in another order than the engine did.
    for real, seen in zip(truth[40:], shown[40:], strict=True):
        assert np.array_equal(real.observation, seen.observation)
        assert np.array_equal(real.legal, seen.legal)


def blue_plays(*moves):
    """Blue's army has its scouts in front, as it is placed from the front row backwards."""
    moves = iter(moves)

    def other(here):
        if here.is_setting_up:
            return here.moves[-1]
        return (name := next(moves, None)) and here.parse(name)

    return other


def test_the_referee_writes_what_the_manual_describes():
    line = Line([*ARMY, "thinking...", "0 3 DOWN 2", "0  5 down"])
    played = refereed(UccReferee, game_of(UCC), 0, line, blue_plays("b7-b4"))
    assert [x.move.name for x in played[80:]] == ["a4-a6", "b7-b4", "a6-a7"]
    lakes, enemy = ["..++..++.."] * 2, ["#" * 10] * 4
    after = [*ARMY[:3], "..91299999", lakes[0], "9.++..++..", "#.########", *enemy[1:]]
    assert [x[2:] for x in line.said if x[0] == ">"] == [
        *["RED rnad 10 10", "START", *ARMY, *lakes, *enemy],
        *["0 3 DOWN 2 OK", "1 6 UP 3 BOTHDIE 9 9", *after, "QUIT"],
    ]


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        ([*ARMY[:3], "9991299998"], "40 pieces"),
        ([*ARMY[:2], "55566444339", "991299999"], "four rows"),
        *(
            ([*ARMY, move], "not legal")
            for move in ("NO_MOVE", "0 3 LEFT", "3 3 DOWN", "4 3 DOWN 2", "0 3 DOWN 0", "0 30 UP")
        ),
    ],
)
def test_a_wrong_answer_is_a_forfeit(answers, reason):
    with pytest.raises(ForfeitError, match=reason) as raised:
        refereed(UccReferee, game_of(UCC), 0, Line(answers), blue_plays())
    assert not isinstance(raised.value, ResignationError)


def test_a_surrender_is_a_loss_and_no_forfeit(tmp_path):
    script = tmp_path / "gives_up"
    script.write_text("#!/bin/sh\nprintf '%s\\r\\n' " + " ".join(ARMY) + " SURRENDER\ncat >&2\n")
    script.chmod(0o755)
    game = game_of(UCC)
    agents = (rnad_core.make_agent(x, game) for x in ("uniform", f"program:{script}"))
    result = rnad_core.match(game, *agents, games=2)
    assert (result.games, result.win, result.opponent_forfeits) == (2, 1, 0)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["START"], "has no place here"),
        (["RED x 8 8"], "has no place here"),
        (["BLUE x 10 10", "0 0 UP OK"], "cannot have the result"),
        (["BLUE x 10 10", "0 4 DOWN OK"], "cannot have the result"),
        (["BLUE x 10 10", "0 3 DOWN KILLS 1 9"], "cannot have the result"),
        (["BLUE x 10 10", "0 3 DOWN 3 OK"], "cannot have the result"),
        (["BLUE x 10 10", *["." * 10] * 10], "not this engine's turn"),
    ],
)
def test_the_engine_refuses_what_no_game_could_give(lines, reason):
    with pytest.raises(RnadError, match=reason):
        list(engine(lines, players(), random.Random(0)))
