"""`rnad play` and `rnad position`."""

import io
import re

import pytest

from pipeline.board import terminal as play

TINY = "junqi(board=tiny)"
DUEL = "red: F@b1 5@c3; blue: F@b12 7@e11; turn: red"


@pytest.fixture
def sit(rnad, monkeypatch):
    def command(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return rnad("play", *arguments, "--seed", 3)

    return command


@pytest.fixture
def met(monkeypatch):
    """Every position that a move led to, hidden parts and all."""
    positions, make = [], play.play
    monkeypatch.setattr(play, "play", lambda *a: positions.append(make(*a)) or positions[-1])
    return positions


def test_a_whole_game_of_junqi_shows_only_the_persons_pieces(sit, met):
    done = sit(
        "maybe\nNEW\n\nz9-a1\nmoves\n" + "\n" * 400, "junqi(board=mid)", "heuristic", "--games", 2
    )
    assert done.status == 0 and done.out.count("Score: ") == 3
    assert "'z9' is off the board" in done.out and "and the attacker" in done.out
    for seat, text in enumerate(done.out.split("\nGame ")[1:]):
        armies = [set(re.findall(r"(\w)@(\w+)", at.text.split(";")[seat])) for at in met]
        diagrams = re.findall(r"(?:^ +\d+ .*\n(?: +\|.*\n)?){10}", text, re.M)
        assert len(diagrams) > 3 and f"You are {('red', 'blue')[seat]}" in text
        for diagram in diagrams:
            shown = {
                (cell, f"{'ab'[column]}{line[:3].strip()}")
                for line in diagram.splitlines()
                for column, cell in enumerate(line[6::5])
                if cell.isalnum()
            }
            assert shown in armies


def test_a_whole_game_of_leduc_hides_the_other_card(sit, met):
    done = sit("rase\n RAISE \r\n" + "call\n" * 20, "leduc_poker", "cfr", "--games", 2)
    assert done.status == 0 and "did you mean 'Raise'?" in done.out
    ends = [position for position in met if position.returns]
    for seat, text in enumerate(done.out.split("\nGame ")[1:]):
        assert set(re.findall(r"Private: (\d)", text)) == {str(ends[seat].history[seat])}
        assert f"({ends[seat].returns[seat] + 0.0:+g})" in text and "outcome" not in text
    assert f"total return {ends[0].returns[0] + ends[1].returns[1]:+g}." in done.out


def test_hidden_moves_are_not_announced(sit):
    said = sit("\n" * 40, "phantom_ttt", "uniform", "--games", 2).out
    assert "You played" in said and "The opponent played" not in said


@pytest.mark.parametrize("typed", ["", "QUIT\n", "own\nf@A1\nlayout\n\nquit\n"])
def test_leaving_is_clean(sit, typed):
    done = sit(typed, TINY, "uniform")
    assert (
        (done.status, done.err) == (0, "")
        and "Goodbye" in done.out
        and "not a legal" not in done.out
    )


def test_a_position_after_some_moves(rnad):
    typed = " RED : f @ B1   5@C3 ;Blue:F@b12 7@E11; TURN:Red;"
    found = rnad(
        "position", "JUNQI", typed, "--play", "C3 - C4  e11-a11", "--perft", 1, "--json"
    ).json
    assert found["position"] == "red: F@b1 5@c4; blue: F@b12 7@a11; turn: red"
    assert found["perft"] == [len(found["moves"])] == [8] and found["returns"] is None


@pytest.mark.parametrize(
    ("game", "line", "agent"),
    [
        (TINY, "F@a1 F@b4 6@a2", "heuristic"),
        ("leduc_poker", "Chance outcome:4 chance outcome:1 raise", "cfr"),
    ],
)
def test_a_positions_text_reads_back(rnad, game, line, agent):
    first = rnad("position", game, "--play", line, "--agent", agent, "--json").json
    assert rnad("position", game, first["position"], "--agent", agent, "--json").json == first
    assert list(first["policy"]) == first["moves"] and sum(
        first["policy"].values()
    ) == pytest.approx(1)


def test_a_table_is_looked_up_at_the_right_information_state(rnad):
    """At any equilibrium of Kuhn poker, the king calls a bet and the jack folds."""
    for deal, answer in (("0 2 1", "Bet"), ("2 0 1", "Pass")):
        assert (
            rnad("position", "kuhn_poker", deal, "--agent", "cfr", "--json").json["policy"][answer]
            > 0.99
        )


def test_a_moves_probability_is_that_of_both_its_decisions(rnad):
    text = "red: F@a1 5@b1 4@a3; blue: F@a4 6@b4"
    policy = rnad("position", TINY, text, "--agent", "uniform", "--json").json["policy"]
    assert policy == pytest.approx({"b1-b2": 1 / 2, "a3-a2": 1 / 6, "a3-b3": 1 / 6, "a3-a4": 1 / 6})


def test_perft_of_tic_tac_toe(rnad):
    assert rnad("position", "tic_tac_toe", "--perft", 4, "--json").json["perft"] == [
        9,
        72,
        504,
        3024,
    ]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([DUEL.replace("5@", "X@")], "unknown piece 'X'"),
        ([DUEL.replace("5@", "54@")], "unknown piece '54'"),
        ([DUEL.replace("c3", "f3")], "'f3' is off the board"),
        ([DUEL.replace("c3", "b1")], "two pieces stand on b1"),
        ([DUEL.replace("c3", "e11")], "two pieces stand on e11"),
        ([DUEL.replace("F@b12", "")], "blue has no flag"),
        ([DUEL.replace("5@", "F@")], "too many of piece F"),
        ([DUEL.replace("turn: red", "turn: green")], "'green' is not known"),
        (["red: F@a1; phase: deploy"], "F@a1 cannot be deployed"),
        ([DUEL, "--play", "c3-c5"], "'c3-c5' is not a legal move, as no open road"),
        ([DUEL, "--play", "e11-e10"], "red has no piece on e11"),
        (["red: F@b1 5@b11; blue: F@b12 4@a7", "--play", "b11-b12 a7-a6"], "after the end"),
        (["--perft", 40], "lower the depth"),
        (["--agent", "cfr"], "too big to tabulate"),
    ],
)
def test_a_mistake_is_named(rnad, arguments, reason):
    assert rnad("position", "junqi", *arguments).is_refusal(reason)


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        ("junqi(board=huge)", "choose from standard, mid, tiny"),
        ("junqi(bord=tiny)", "did you mean 'board'?"),
        ("junqi(tiny)", "write key=value"),
        ("junqi(max_moves=0)", "out of range"),
        ("jungi", "did you mean 'junqi'?"),
        ("kuhn_poker", "heuristic cannot play kuhn_poker"),
    ],
)
def test_a_mistaken_game_is_named(rnad, game, reason):
    assert rnad("play", game, "heuristic").is_refusal(reason)
