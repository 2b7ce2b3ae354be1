"""Gambit's files as people write them, against values worked out by hand and OpenSpiel's own."""

import pyspiel
import pytest

from rnad_core import RnadError, make_game, nash_conv
from rnad_core.agents.base import Uniform
from rnad_core.evaluation.best_response import exploit
from rnad_core.games.openspiel import loading, tabulation

PENNIES = """EFG 2 R "pennies" { "A" "B" }
""
p "" 1 1 "" { "H" "T" } 0
p "" 2 1 "" { "H" "T" } 0
t "" 1 "" { 3, -3 }
t "" 2 "" { -1, 1 }
p "second" 2 1 "" { "H" "T" } 0
t "" 2 "again" { -1, 1 }
t "" 4 "" { 1, -1 }
"""
"""Against even chances, the first player earns 1 with heads, and the second 0 with tails."""
SECOND = 'p "second" 2 1 "" { "H" "T" } 0'


@pytest.fixture
def named(tmp_path):
    def write(text):
        (tmp_path / "game.efg").write_bytes(text.encode())
        return f"efg_game(filename={tmp_path / 'game.efg'})"

    return write


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SECOND, SECOND.lower()),
        ('{ "H" "T" }', '{ "" "" }'),
        ('"T"', '"H"'),
        (SECOND, 'p "" 2 1 0'),
        (SECOND, SECOND.replace('1 ""', '1 "B sees nothing"')),
        ('"again" { -1, 1 }', ""),
        (" 2 1 ", " 2 7 "),
        ("{ 3, -3 }", "{6/2,-3.0e0}"),
        ("\n", "\t\r\n\r\n"),
        ('EFG 2 R "pennies"', '\ufeffEFG 2 D "\\"pennies\\" {"'),
    ],
)
def test_another_spelling_is_the_same_game(old, new, named):
    assert old in PENNIES
    found = exploit(make_game(named(PENNIES.replace(old, new))), Uniform())
    assert found.best_response_values == pytest.approx((1, 0))


def test_an_outcome_on_the_way_is_paid(named):
    """Tails now earns the first player 3 more, so 3 in all, and costs the second 1.5."""
    game = make_game(named(PENNIES.replace(SECOND, SECOND[:-1] + "1")))
    assert exploit(game, Uniform()).best_response_values == pytest.approx((3, -1.5))


def test_chance_needs_no_labels(named):
    leaves = 't "" 1 { 9 -9 } t "" 0 t "" 2 { -3 3 }'
    text = 'EFG 2 R "" { "" "" } p "" 1 1 { "" } 0 c "" 1 { "" .333 "" .333 "" .333 } 0 '
    found = exploit(make_game(named(text + leaves)), Uniform())
    assert found.best_response_values == pytest.approx((2, -2))


def test_a_wrapped_game_is_read_likewise(named):
    game = make_game(f"misere(game={named(PENNIES.replace(SECOND, SECOND.lower()))})")
    assert nash_conv(game, Uniform()) == pytest.approx(1)


@pytest.mark.parametrize("text", [pyspiel.get_kuhn_poker_efg_data(), PENNIES], ids=["kuhn", "own"])
def test_a_file_that_openspiel_reads_rightly_keeps_its_actions_and_tensors(text, named):
    def walked(state):
        if state.is_terminal():
            return state.returns()
        seen = (
            state.chance_outcomes() if state.is_chance_node() else state.information_state_tensor()
        )
        return seen, {
            (x, state.action_to_string(x)): walked(state.child(x)) for x in state.legal_actions()
        }

    ours, theirs = loading.load(named(text)).game, pyspiel.load_efg_game(text)
    assert walked(ours.new_initial_state()) == walked(theirs.new_initial_state())


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (SECOND, SECOND.replace('"H" "T"', '"T" "H"'), "line 7: .* in the same order"),
        (SECOND, SECOND.replace('"T"', '"T" "E"'), "line 7: .* the same actions"),
        ('p "" 2 1 ""', 'p "" 3 1 ""', "line 4: there is no player 3"),
        ('4 "" { 1, -1 }', "4", "line 9: outcome 4 has no payoffs"),
        ("{ 3, -3 }", "{ 3,5 -3,5 }", "line 5: there are 4 payoffs"),
        ("{ 3, -3 }", "{ 3/0 -3 }", "line 5: found '3/0'; expected a number"),
        ('t "" 4 "" { 1, -1 }', "", "found the end of the file; expected a node"),
        ("{ 1, -1 }", '{ 1, -1 } t "" 0', "line 9: found 't'; expected the end"),
        ('p "" 1 1 "" { "H" "T" }', 'c "" 1 { "H" .5 "T" .6 }', "line 3: .* sum to 1"),
        (PENNIES, "", "expected 'EFG 2 R'"),
    ],
    ids=lambda text: text[:20],
)
def test_a_doubtful_or_broken_file_gets_its_line(old, new, reason, named):
    with pytest.raises(RnadError, match=f"game.efg: .*{reason}"):
        make_game(named(PENNIES.replace(old, new)))


def test_legal_actions_that_tell_a_hidden_move_are_found(named):
    signature = loading.load(named(PENNIES)).signature
    leaky = pyspiel.load_efg_game(PENNIES.replace(SECOND, SECOND.lower()))
    assert "legal actions depend" in tabulation.first_fault(loading.Rules(leaky, signature), 100)
