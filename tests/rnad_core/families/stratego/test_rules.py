"""Stratego's rules against plain ones, recorded chases, and positions worked out by hand."""

import collections
import random
from pathlib import Path

import pytest

import rnad_core
from rnad_core.agents.bot import Bot
from rnad_core.errors import RnadError
from rnad_core.games.text.position import play, play_line
from tests.kit import game_of
from tests.rnad_core.families.stratego.plain_rules import PlainStratego, beside

CHASES = Path(__file__).parents[5] / "shared/data/stratego_chases.txt"
ARMIES = {"classic": "FBBBBBBS222222223333344445555666677788X9", "barrage": "FBS2239X"}
SQUARES = [f"{file}{row}" for row in range(1, 11) for file in "abcdefghij"]
FLAGS = "red: F@a1 {}; blue: F@j10 {}"


def position_of(game, armies):
    red, blue = (" ".join(f"{x}@{at}" for at, x in army.items()) for army in armies)
    return game.position(f"red: {red}; blue: {blue}")


def test_the_board_and_the_armies_have_their_published_sizes():
    for army, letters in ARMIES.items():
        facts = game_of(f"stratego(army={army})").facts
        assert sorted(facts.kinds[x] for x in facts.order) == sorted(letters)
        assert len(facts.moves) == 1_368 and len(facts.home_squares) == 40


@pytest.mark.parametrize(
    ("army", "rules", "games"),
    [
        ("barrage", "classic", 6),
        pytest.param("classic", "classic", 3, marks=pytest.mark.slow),
        pytest.param("classic", "ucc", 1, marks=pytest.mark.slow),
    ],
)
def test_random_games_agree_with_the_plain_rules(army, rules, games):
    """The players like to threaten and to flee, so that both rules on repeating come up."""
    game, dice = game_of(f"stratego(army={army},rules={rules})"), random.Random(0)
    limits, met = (game.quiet_limit, game.max_moves), collections.Counter()

    def liking(move):
        own, other = (plain.made[x][-1:] or [(0, 0, "a1")] for x in (plain.turn, 1 - plain.turn))
        is_quiet = move[1] not in plain.board or plain.quiet > 60
        chases = (move[0] in beside(other[0][2])) + plain.threatens(plain.turn, move[1])
        chases += (move[0] == own[0][2]) - (move[1] == own[0][1]) / 4
        return dice.random() + is_quiet * chases

    for _ in range(games):
        homes = (dice.sample(home, 40) for home in (SQUARES[:40], SQUARES[60:]))
        armies = [dict(zip(home, ARMIES[army], strict=False)) for home in homes]
        here, plain = position_of(game, armies), PlainStratego(armies, rules == "ucc", *limits)
        while plain.returns is None:
            offered = {tuple(move.name.split("-")): move for move in here.moves}
            assert offered.keys() == plain.legal(plain.turn)
            met.update(plain.broken(plain.turn, *x) for x in plain.open_moves(plain.turn))
            plain.play(*(move := max(sorted(offered), key=liking)))
            here = play(here, offered[move])
            owner, kind, *_ = here.state.pieces
            standing = {SQUARES[x]: (owner[x], game.facts.kinds[kind[x]]) for x in range(100)}
            assert {at: x for at, x in standing.items() if x[0] >= 0} == {
                at: x[:2] for at, x in plain.board.items()
            }
            assert here.returns == plain.returns
    assert rules == "ucc" or min(met["two squares"], met["chasing"]) > 0


@pytest.mark.slow
@pytest.mark.skipif(not CHASES.exists(), reason="the recorded chases are not here")
def test_each_recorded_chase_is_legal_up_to_its_last_move():
    """They were played with no limit on quiet moves."""
    for line in CHASES.read_text().splitlines():
        red, blue, *moves = line.split()
        game = game_of(f"stratego(army={'barrage' if '.' in red else 'classic'},quiet_limit=4000)")
        homes = zip(SQUARES, red, strict=False), zip(SQUARES[60:], blue, strict=True)
        here = position_of(game, [{at: x for at, x in home if x != "."} for home in homes])
        for name in moves[:-1]:
            here = play(here, next(x for x in here.moves if x.name == name))
        with pytest.raises(RnadError, match="the chasing rule"):
            here.parse(moves[-1])


@pytest.mark.parametrize(
    ("red", "blue", "line", "refused", "allowed"),
    [
        ("X@a4", "9@j7 8@f9", "a4-b4 j7-j6 b4-a4 f9-f8 a4-b4 j6-j5", "b4-a4", "b4-c4"),
        # All of the scout's runs cross the border between a6 and a7.
        ("2@a2", "9@j7 8@f9", "a2-a7 j7-j6 a7-a4 f9-f8 a4-a9 j6-j5", "a9-a6", "a9-a7"),
        # Round four squares, and back to the position that the first threat made.
        ("X@e3", "4@e5", "e3-e4 e5-f5 e4-e5 f5-f4 e5-f5 f4-e4 f5-f4 e4-e5", "f4-e4", "f4-f5"),
    ],
)
def test_a_repeat_is_refused_unless_the_rules_are_the_contests(red, blue, line, refused, allowed):
    here = play_line(game_of("stratego").position(FLAGS.format(red, blue)), line)
    rule = "chasing rule" if refused == "f4-e4" else "two-squares rule"
    assert here.parse(allowed) and rule in here.why_illegal(refused)
    assert refused not in [x.name for x in here.moves]
    free = game_of("stratego(rules=ucc)").position(FLAGS.format(red, blue))
    assert play_line(free, line).parse(refused)


def test_the_name_holds_only_what_is_not_usual():
    assert game_of("stratego(army=classic,quiet_limit=100)").info.name == "stratego"
    assert game_of("stratego(rules=ucc,max_moves=1e4)").info.name == "stratego(rules=ucc)"
    text = "red: F@a1 X@c4; blue: F@j10 2@e7; turn: red"
    assert game_of("stratego").position(text).text == text


def test_an_agent_plays_its_own_army_by_any_rules_and_ends_a_chase_that_they_would_allow():
    ucc = game_of("stratego(rules=ucc)")
    bot, start = Bot(rnad_core.make_agent("trained", ucc), ucc), FLAGS.format("7@a4 4@j1", "X@a6")
    chase = "a4-b4 a6-a5 b4-b3 a5-a4 " + "b3-c3 a4-b4 c3-b3 b4-a4 " * 23

    def chance_of_going_on(line):
        policy = bot.policy(play_line(ucc.position(start), line))
        return sum(share for move, share in policy.items() if move.name.startswith("b3"))

    assert chance_of_going_on(chase) > 0
    assert chance_of_going_on(chase + "b3-c3 a4-b4 c3-b3 b4-a4") == 0
    with pytest.raises(RnadError, match="trained on stratego"):
        rnad_core.make_agent("trained", game_of("stratego(army=barrage)"))
