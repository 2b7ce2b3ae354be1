"""`rnad play` and `rnad position`."""

import io
import re

import pyspiel
import pytest

from pipeline.board import replay
from rnad_core import load_agent, openspiel_policy
from rnad_core.agents.bot import Bot
from rnad_core.agents.network import Rounding
from rnad_core.catalog.checkpoint import Manifest, save_checkpoint
from rnad_core.networks.lstm import Lstm
from tests.kit import game_of, random_agent, same_arrays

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
    positions, make = [], replay.play
    monkeypatch.setattr(replay, "play", lambda *a: positions.append(make(*a)) or positions[-1])
    return positions


def test_a_whole_game_of_junqi_shows_only_the_persons_pieces(sit, met):
    done = sit(
        "maybe\nNEW\n\nz9-a1\nmoves\n" + "\n" * 400, "junqi(board=mid)", "heuristic", "--games", 2
    )
    assert done.status == 0 and done.out.count("Score: ") == 3
    assert "'z9' is off the board" in done.out and " attacked " in done.out
    for seat, text in enumerate(done.out.split("\nGame ")[1:]):
        armies = [set(re.findall(r"(\w)@(\w+)", at.text.split(";")[seat])) for at in met]
        diagrams = re.findall(r"(?:^ +\d+ .*\n(?: +\|.*\n)?){10}", text, re.M)
        assert len(diagrams) > 3 and f"You are {('red', 'blue')[seat]}" in text
        assert "<" in diagrams[-1]
        for diagram in diagrams[:-1]:
            shown = {
                (cell, f"{'ab'[column]}{line[:3].strip()}")
                for line in diagram.splitlines()
                for column, cell in enumerate(line[6::5])
                if cell.isalnum()
            }
            assert shown in armies


def test_a_whole_game_of_leduc_hides_the_other_card(sit, met):
    done = sit("chek\nrules\n BET \r\n" + "call\n" * 20, "leduc_poker", "cfr", "--games", 2)
    assert done.status == 0 and "did you mean 'check'?" in done.out
    assert "You bet 2." in done.out and "a bet or a raise adds 2" in done.out
    ends = [position for position in met if position.returns]
    for seat, text in enumerate(done.out.split("\nGame ")[1:]):
        card, before_the_end = ends[seat].history[seat], text.rpartition("Your move")[0]
        assert set(re.findall(r"card.*\n +(.*)", before_the_end)) == {
            "JQK"[card // 2] + "♠♥"[card % 2],
            "?",
        }
        assert f"({ends[seat].returns[seat] + 0.0:+g})" in text and "outcome" not in text
    assert f"total return {ends[0].returns[0] + ends[1].returns[1]:+g}." in done.out


def test_hidden_moves_are_not_announced(sit):
    said = sit("\n" * 40, "phantom_ttt", "uniform", "--games", 2).out
    assert "You placed a stone on" in said and not re.search(
        "(Red|Blue) (placed a stone on|found)", said
    )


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


def test_the_words_of_two_moves_are_not_read_as_one(rnad, tmp_path):
    game = "pgx:kuhn_poker"
    for line in ("deal-1 1", "DEAL - 1  1"):
        assert rnad("position", game, "--play", line, "--json").json["position"] == "deal-1 1"
    assert rnad("position", game, "--play", "deal -1 2 0").is_refusal("'2' is not a legal")

    leaves = 't "" 1 "" { 1 -1 }\n'
    (tmp_path / "words.efg").write_text(
        'EFG 2 R "" { "A" "B" }\np "" 1 1 "" { "in" "into" } 0\np "" 2 1 "" { "to" } 0\n'
        + leaves * 2
    )
    game = f"efg_game(filename={tmp_path}/words.efg)"
    assert rnad("position", game, "--play", "in to", "--json").json["position"] == "0 2"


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


def remembering(name, folder):
    agent = random_agent(
        game_of(name, max_histories=1), network=Lstm(width=16, layers=1, hidden=(16,))
    )
    facts = {"learner": "ppo", "variant": "standard", "weights": "online", "seed": 0, "update": 1}
    manifest = Manifest(
        **vars(agent.signature), network=agent.network, rounding=Rounding(), **facts
    )
    save_checkpoint(folder, agent, manifest)
    return folder


def test_an_agent_remembers_the_moves_to_a_position(rnad, tmp_path):
    folder = remembering("leduc_poker", tmp_path / "lstm")
    state = pyspiel.load_game("leduc_poker").deserialize_state("0\n3\n1\n2\n")
    wanted = list(openspiel_policy(load_agent(folder)).action_probabilities(state).values())
    for given in (["0 3 1 2"], ["0 3", "--play", "call raise"]):
        shown = rnad("position", "leduc_poker", *given, "--agent", folder, "--json").json
        assert list(shown["policy"].values()) == pytest.approx(wanted, abs=1e-6)


def test_a_suggested_layout_shows_nothing_of_the_agents(sit):
    done = sit("\n" * 400, TINY, "uniform", "--games", 2)
    for seat, text in enumerate(done.out.split("\nGame ")[1:]):
        offered, played = (re.findall(r"(?m)^ *\d+ .*", x) for x in text.split("Enter takes"))
        assert offered and "?" not in "".join(offered) and "?" in "".join(played)
        assert ("Your last piece is" in text) == (seat == 1)


def test_rejected_layouts_and_hints_leave_no_memory(rnad, sit, tmp_path, monkeypatch):
    folder, asked, choose = remembering(TINY, tmp_path / "lstm"), [], Bot.choose
    monkeypatch.setattr(Bot, "choose", lambda *a: asked.append(a[:2]) or choose(*a))
    assert sit("new\nnew\n\n\nquit\n", TINY, folder).status == 0
    (first, position), (last, reached) = asked[0], asked[-1]
    actions = []
    for branch in reached.path:
        actions.append(
            int(first.after_history(position, actions)[1].view().legal.nonzero()[1][branch])
        )
    assert len(actions) < len(asked)
    assert same_arrays(last.memories, first.after_history(position, actions)[0].memories)

    text = "red: F@a1 5@b1 4@a3; blue: F@a4 6@b4"
    assert "memory starts blank" in rnad("position", TINY, text, "--agent", folder).err


def test_a_payoff_below_half_the_constant_sum_is_a_loss(sit, tmp_path):
    (tmp_path / "split.efg").write_text(
        'EFG 2 R "split" { "A" "B" }\np "" 1 1 "" { "keep" "give" } 0\n'
        't "" 1 "" { 70 30 }\nt "" 2 "" { 30 70 }\n'
    )
    game = f"efg_game(filename={tmp_path}/split.efg)"
    assert "You lost (+30)" in sit("give\n", game, "uniform", "--games", 1).out
