"""Whole games at a table, and what the person is told of them."""

import itertools
import json
import random
import re
from pathlib import Path

import pytest

import rnad_core
from pipeline.board.replay import Step, events_in
from pipeline.board.score import Score
from pipeline.board.table import Table
from rnad_core.agents.bot import Bot
from rnad_core.catalog.games import describe, read_position
from rnad_core.errors import RnadError
from rnad_core.games.base import GameSettings
from rnad_core.games.text.narration import scene_of, text_of
from rnad_core.games.text.position import read_line
from tests.kit import FLOP

EXAMPLES = Path(rnad_core.__file__).parents[1] / "examples"
HIDDEN_BIDS = "goofspiel(num_cards=4,imp_info=true,points_order=descending)"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


class Random(Bot):
    """It needs no compiled game."""

    remembers = False

    def policy(self, position, seed=0):
        return {move: move.chance or 1 for move in position.candidates}


def table_of(name, seat=0, seed=0, text=None, score=None):
    settings = GameSettings(name)
    game = type("Described", (), {"info": describe(settings)})
    return Table(read_position(settings, text), Random(None, game), seat, seed, score)


def played(name, seat, seed):
    """The finished table, and all that it showed on the way."""
    table, rng, shown = table_of(name, seat, seed), random.Random(seed), []
    while table.phase != "over":
        shown.append(json.loads(json.dumps(table.shown())))
        if table.phase == "playing":
            table.move(rng.choice(shown[-1]["moves"]))
        else:
            {"arranging": table.begin, "waiting": table.answer}[table.phase]()
    return table, [*shown, table.shown()]


def games(name, count):
    for seed in range(count):
        table, shown = played(name, seed % 2, seed)
        yield table, shown[-1], [event["text"] for event in shown[-1]["events"]]


def moves_of(table):
    pairs = itertools.pairwise(table.line)
    return [(a.position, b.move, b.position) for a, b in pairs if not a.position.is_setting_up]


def told(name, line, player, text=None):
    start = read_position(settings := GameSettings(name), text)
    steps = Step(start, ()).line(move for move, _ in read_line(start, line))
    events = [event["text"] for event in events_in(describe(settings), steps, player)]
    return events, scene_of(steps[-1].position, player)


def armies(position):
    parts = position.text.split(";")[:2]
    return [{at: x for x, at in re.findall(r"(\w)@(\w+)", part)} for part in parts]


@pytest.mark.parametrize(
    "name",
    [
        "junqi(board=tiny)",
        slow("junqi(board=mid)"),
        slow("junqi(rules=competition)"),
        slow("stratego"),
        slow("stratego(army=barrage)"),
        slow("skirmish"),
    ],
)
def test_every_fallen_piece_of_an_army_is_told_and_no_hidden_rank(name, forgetting):
    rnad_core.load_module(EXAMPLES / "own_army.py")
    for table, end, _ in games(name, 2):
        facts, seat, count = table.line[0].position.game.facts, table.seat, 0
        names = {piece.letter: piece.name for piece in facts.pieces}
        for (before, move, after), event in zip(moves_of(table), end["events"], strict=True):
            (origin, target), earlier, later = move.name.split("-"), armies(before), armies(after)
            fallen = [
                x for x in (before.mover, 1 - before.mover) if len(later[x]) < len(earlier[x])
            ]
            assert origin in event["text"] and target in event["text"]
            assert len(event["taken"]) == len(fallen) and bool(fallen) == bool(
                re.search(" took | fell", event["text"])
            )
            for side, capture in zip(fallen, event["taken"], strict=True):
                letter, piece = (
                    earlier[side][(target, origin)[side == before.mover]],
                    capture["piece"],
                )
                is_known = side == seat or facts.shows_ranks or letter in "F" + facts.shows_flag
                assert (piece["colour"], capture["cell"]) == (("red", "blue")[side], target)
                assert piece["text"] == letter * is_known
                assert (names[letter] if is_known else "'s piece") in event["text"]
                count += 1
            enemy = ("Red", "Blue")[1 - seat]
            named = set(re.findall(rf"{enemy}(?:'s| moved the) ([A-Z]\w+)", event["text"]))
            assert facts.shows_ranks or named <= {"Flag", "Marshal"}
        lost = [x for hand in end["scene"]["lost"] for kind in hand["sets"] for x in kind]
        pieces = [x["piece"] for x in end["scene"]["cells"] if x["piece"]]
        assert count == len(lost) > 0 and not any(x["hidden"] for x in lost + pieces)
        has_flags = all("F" in army.values() for army in later)
        reasons = "limit of|no fight|neither" if not any(after.returns) else "no move|made the last"
        assert re.search(reasons if has_flags else "Flag was taken", end["reason"])


DUEL = "red: F@a1 5@b1; blue: F@a4 6@b4"
SHUFFLE = "b1-b2 b4-b3 b2-b1 b3-b4"


@pytest.mark.parametrize(
    ("form", "line", "note", "reason"),
    [
        ("", "b1-b2 b4-b3 b2-b3 b3-b4", "", "You had no move left."),
        ("", "b1-b2 b4-b3 b2-a2 b3-b2 a2-a3 b2-b1 a3-a4", "", "Blue's Flag was taken."),
        slow(",max_moves=4", SHUFFLE, "drawn in 1 move.", "The game reached its limit of 4 moves."),
        slow(",quiet_limit=4", SHUFFLE, "1 more move with", "4 moves in a row had no fight."),
        slow(
            ",quiet_limit=4,rules=competition",
            SHUFFLE,
            "you will win",
            "4 moves in a row had no fight, and Blue made the last.",
        ),
    ],
)
def test_each_ending_of_an_army_game_has_its_reason(form, line, note, reason):
    name = f"junqi(board=tiny{form})"
    assert told(name, line, 0, DUEL)[1].ending == reason
    assert note in told(name, line[:-6], 0, DUEL)[1].notes[0]


@pytest.mark.parametrize(
    "name", ["tafl(rules=brandubh)", *(slow(f"tafl(rules={x})") for x in ("tablut", "copenhagen"))]
)
def test_every_capture_of_tafl_is_told(name):
    count = 0
    for table, end, texts in games(name, 2):
        for (before, move, after), text in zip(moves_of(table), texts, strict=True):
            earlier, later = (set(re.findall(r"[a-k]\d+", x.text)) for x in (before, after))
            taken = earlier - later - {move.name.split("-")[0]}
            assert set(re.findall(r"on (\w+)", text)) == taken and move.name in text
            count += len(taken)
        king = re.findall(r"king: (\w*)", after.text)[0]
        reasons = {1: "captured" if not king else "cut|no legal|third", -1: "escaped|fort|no legal"}
        assert re.search(reasons.get(after.returns[0], "limit"), end["reason"])
    assert count


def winning_pieces(scene):
    line = next(x["points"] for x in scene["lines"] if x["kind"] == "win")
    if len(line) == 2 and len(scene["cells"]) == 42:
        line = [[a + (b - a) * step // 3 for a, b in zip(*line, strict=True)] for step in range(4)]
    return [x["piece"]["colour"] for x in scene["cells"] if [x["x"], x["y"]] in line]


def test_connect_four_ends_with_its_line():
    for table, end, texts in games("connect_four", 6):
        assert [x[-2] for x in texts] == [move.name for _, move, _ in moves_of(table)]
        winner = table.line[-1].position.returns.index(1)
        assert winning_pieces(end["scene"]) == [("red", "yellow")[winner]] * 4
        assert end["reason"].startswith("You connected four") == (winner == table.seat)
    assert told("connect_four", "1 2 2 3 3 4 3 4 4 6 4", 1)[1].ending == (
        "Red connected four diagonally."
    )


@pytest.mark.parametrize(
    "name",
    ["phantom_ttt", "phantom_ttt(gameversion=abrupt)", "dark_hex", "dark_hex(gameversion=adh)"],
)
def test_a_phantom_game_tells_each_find_and_then_shows_every_stone(name):
    for table, end, texts in games(name, 12):
        state = table.line[-1].position.state
        found = state.observation_string(table.seat).count("ox"[table.seat])
        assert sum("You found" in x for x in texts) == found
        stones = [x["piece"] and x["piece"]["colour"] for x in end["scene"]["cells"]]
        assert stones == [{"x": "red", "o": "blue"}.get(x) for x in "".join(str(state).split())]
        if any(paid := state.returns()):
            assert set(winning_pieces(end["scene"])) == {("red", "blue")[paid.index(1)]}
        assert end["reason"].startswith("You") == (paid[table.seat] > 0)
        assert ("is full" in end["reason"]) == (not any(paid))


@pytest.mark.parametrize(
    "name",
    [
        "kuhn_poker",
        "leduc_poker",
        "leduc_poker(action_mapping=true,starting_player=1)",
        slow(FLOP),
        slow(FLOP.replace("numBoardCards=0 3", "numBoardCards=0 0").replace("50 100", "100 100")),
    ],
)
def test_the_bets_that_are_told_add_up_to_openspiels_payoff(name):
    for table, end, texts in games(name, 30):
        paid = table.line[-1].position.returns[table.seat]
        spent = {"You": 0, "The opponent": 0}
        for who, verb, amount in re.findall(
            r"(You|The opponent) (put in|called|bet|raised to) (\d+)", " ".join(texts)
        ):
            if verb == "bet":
                floor = spent[who]
            elif verb == "put in":
                floor = int(amount) * (len({*spent.values(), int(amount)} - {0}) == 1)
            spent[who] = int(amount) + (floor if verb == "raised to" else spent[who])
        assert paid in (0, -spent["You"], spent["The opponent"])
        taker = f"{'you' if paid > 0 else 'the opponent'} took the pot of {sum(spent.values())}"
        assert (taker if paid else "the pot was split") in end["reason"].lower()
        assert ("folded" in end["reason"]) == end["scene"]["hands"][0]["sets"][0][0]["hidden"]


def test_poker_has_the_words_of_the_table():
    dealt = "Chance outcome:0 Chance outcome:5"
    assert told("leduc_poker", dealt, 0)[1].words == {"Call": "check", "Raise": "bet 2"}
    words = told("leduc_poker", f"{dealt} Raise", 1)[1].words
    assert list(words.values()) == ["fold", "call 2", "raise to 4"]
    assert told("leduc_poker", f"{dealt} Call Call Chance outcome:1 Call Call", 1)[1].ending == (
        "The opponent showed J♠ for a pair of jacks. You showed K♥ for king high. "
        "The opponent took the pot of 2."
    )


@pytest.mark.parametrize(
    "name", ["liars_dice", "liars_dice(numdice=3,dice_sides=4,bidding_rule=reset-quantity)"]
)
def test_liars_dice_ends_with_the_real_dice_and_their_count(name):
    for table, end, texts in games(name, 20):
        state = table.line[-1].position.state
        first, second, *bids, _ = str(state).split()
        cups = ["".join(x["text"] for x in end["scene"]["hands"][at]["sets"][0]) for at in (2, 0)]
        assert cups[:: -1 if table.seat else 1] == ["".join(sorted(x)) for x in (first, second)]
        assert [re.findall(r"bid \w+ (\d)", x)[0] for x in texts[1:-1]] == [x[-1] for x in bids]
        wild = str(state.get_game().get_parameters()["dice_sides"])
        count = sum(die in (bids[-1][-1], wild) for die in first + second)
        verdict = "held" if state.returns()[1 - len(bids) % 2] > 0 else "was a lie"
        assert f"{verdict}: {count} of the dice" in end["reason"]


@pytest.mark.parametrize("name", ["goofspiel", HIDDEN_BIDS, "goofspiel(num_cards=5,num_turns=3)"])
def test_the_prizes_that_are_told_add_up_to_openspiels_points(name):
    for table, end, texts in games(name, 10):
        points = re.findall(r"Points: (\d+) (\d+)", str(table.line[-1].position.state))[0]
        for who, total in zip(
            ("You", "The opponent"), points[:: -1 if table.seat else 1], strict=True
        ):
            won = re.findall(rf"{who} won the prize (\d+)", " ".join(texts))
            assert sum(map(int, won)) == int(total)
            assert f"{who.lower()} won {total} point" in end["reason"]


@pytest.mark.parametrize(
    "name",
    [
        "kuhn_poker",
        "leduc_poker",
        "liars_dice(dice_sides=3)",
        HIDDEN_BIDS,
        "phantom_ttt",
        "dark_hex(num_rows=2,num_cols=3,gameversion=adh)",
        "matrix_rps",
    ],
)
def test_all_that_a_seat_is_told_follows_from_its_information_state(name):
    """OpenSpiel's own string says what the seat may know."""
    seen, asked = {}, 0
    for seed in range(150):
        table, shown = played(name, seed % 2, seed)
        turns = [x.position for x in table.line if x.position.mover == table.seat]
        for position, said in zip(
            turns, (x for x in shown if x["phase"] == "playing"), strict=True
        ):
            known = position.state.information_state_string(table.seat)
            said["text"], asked = text_of(position, table.seat), asked + 1
            assert seen.setdefault((table.seat, known), said) == said
    assert len(seen) < asked - 50


def test_the_first_bid_of_goofspiel_is_secret_until_the_second():
    twins = [told("goofspiel(num_cards=3)", f"Deal 2 [P0]Bid: {x}", 1) for x in (1, 3)]
    assert twins[0] == twins[1] and twins[0][0] == ["The next prize is 2."]


@pytest.mark.slow
def test_rummikub_tells_each_laid_tile_and_only_ones_own_draws():
    for table, end, texts in games("rummikub", 2):
        for (before, move, _), text in zip(moves_of(table)[1:], texts, strict=True):
            tiles = re.findall(r"\b(?:[RBKO]\d+|J)\b", text)
            if move.name != "draw":
                assert tiles == move.name.split()
            else:
                drawn = before.text.split("pool:")[1].split(";")[0].split()[:1]
                assert tiles == drawn * (before.mover == table.seat)
                assert ("passed" in text) == (not drawn)
        racks = [[x for kind in end["scene"]["hands"][at]["sets"] for x in kind] for at in (0, 2)]
        assert not any(x["hidden"] for x in racks[0])
        assert ("Both players passed" if all(racks) else "laid the last tile") in end["reason"]


def test_the_example_game_tells_its_moves_its_ending_and_its_rule(forgetting):
    rnad_core.load_module(EXAMPLES / "own_game.py")
    for table, end, texts in games("matches", 4):
        assert sum(int(re.findall(r"took (\d)", x)[0]) for x in texts) == 10
        assert sorted(int(x["cell"]) for y in end["events"] for x in y["taken"]) == [*range(1, 11)]
        winner = "You" if table.line[-1].position.returns[table.seat] > 0 else "The opponent"
        assert end["reason"] == f"{winner} took the last match."
    with pytest.raises(RnadError, match="a move takes one, two or three"):
        table_of("matches").move("take-5")


def test_a_game_in_text_names_the_moves_that_are_public_and_has_no_colour_codes():
    events, scene = told("y(board_size=3,ansi_color_output=true)", "a1 b1", 0)
    assert events == ["You played a1.", "The opponent played b1."]
    assert "\x1b" not in scene.text and "[0m" not in scene.text and "@" in scene.text
    assert told("matrix_rps", "Rock", 1)[0] == []
    assert told("matrix_rps", "Rock Paper", 1)[0] == ["The opponent played Rock. You played Paper."]
    assert told("phantom_ttt(obstype=reveal-numturns)", "x(0,0) o(1,1)", 0)[0] == [
        "You played x(0,0)."
    ]


def test_the_second_fight_on_a_square_leaves_the_first_in_view():
    table = table_of("junqi(board=tiny)", text="red: F@a1 5@b2 4@a2; blue: F@a4 4@b3 6@b4")
    table.move("b2-b3")
    mine = table.shown()
    assert mine["phase"] == "waiting" and mine["scene"]["last"] == ["b2", "b3"]
    table.answer()
    assert table.shown()["earlier"] == ("b2", "b3")
    assert [(x["text"], x["taken"][0]["cell"]) for x in table.shown()["events"]] == [
        ("Your Colonel (5) from b2 took Blue's piece on b3.", "b3"),
        ("Blue's piece from b4 took your Colonel (5) on b3.", "b3"),
    ]


def test_resigning_costs_the_most_and_turns_the_pieces_over():
    score = Score(describe(GameSettings("leduc_poker")))
    table_of("leduc_poker", score=score).resign()
    (table := table_of("leduc_poker", score=score)).resign()
    assert table.shown()["score"] == "Score: 0 won, 0 drawn, 2 lost; total return -26."
    (table := table_of("junqi(board=tiny)", text=DUEL)).resign()
    cells = table.shown()["scene"]["cells"]
    assert {x["key"]: x["piece"]["text"] for x in cells if x["piece"]}["b4"] == "6"


@pytest.mark.slow
def test_each_refusal_of_junqi_names_its_rule_in_both_languages():
    table, rules = table_of("junqi", seat=1), []
    squares = {x["piece"]["text"]: x["key"] for x in table.shown()["scene"]["cells"] if x["piece"]}
    swaps = ("F", "c7"), ("M", "c7"), ("B", "c7"), ("9", "b8"), ("9", "c6")
    for letter, target in swaps:
        with pytest.raises(RnadError) as refusal:
            table.swap(squares[letter], target)
        rules.append(str(refusal.value))
    table = table_of("junqi", text="red: F@b1 5@d1 4@c3 3@c2; blue: F@b12 7@c4")
    for move in ("b1-a1", "d1-e1", "c3-c2", "c3-c4", "c3-e5"):
        with pytest.raises(RnadError) as refusal:
            table.move(move)
        rules.append(str(refusal.value))
    words = "headquarters", "back two", "front row", "camps", "own half"
    words += "flags and mines", "headquarters", "your own piece", "camp is safe", "no open road"
    assert all(word in rule for word, rule in zip(words, rules, strict=True))
    assert set(rules) <= table.shown()["scene"]["chinese"].keys()
