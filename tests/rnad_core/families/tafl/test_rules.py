"""Each rule alone, the published counts, and games that people played."""

import functools
from pathlib import Path

import jax
import numpy as np
import pytest

from rnad_core import RnadError, make_game
from rnad_core.families.tafl import rules as engine
from rnad_core.families.tafl.rules import Ending
from rnad_core.families.tafl.squares import union, unpacked
from rnad_core.games.text.position import play_line
from rnad_core.types import take

RECORDS = Path(__file__).parents[5] / "shared/data/copenhagen.csv"
KEY = jax.random.key(0)


def after(rules, attackers, defenders, king, moves, turn="attackers"):
    text = f"attackers: {attackers}; defenders: {defenders}; king: {king}; turn: {turn}"
    return play_line(make_game(f"tafl(rules={rules})").position(text), moves)


def squares_of(position, kind):
    return set(dict(part.split(":") for part in position.text.split("; "))[kind].split())


@functools.partial(jax.jit, static_argnums=0)
@functools.partial(jax.vmap, in_axes=(None, 0, 0))
def stepped(game, state, action):
    state, reward = game.step(state, action, KEY)
    return state, reward, game.view(state).legal & ~game.ended(state)


@pytest.mark.parametrize(
    ("rules", "counts"),
    [
        ("brandubh", [40, 960, 39_512, 1_007_392]),
        pytest.param("tablut", [80, 4_400, 353_200], marks=pytest.mark.slow),
        pytest.param("copenhagen", [116, 6_788, 806_344], marks=pytest.mark.slow),
    ],
)
def test_move_counts(rules, counts):
    game = make_game(f"tafl(rules={rules},repetition=false)")
    start = game.position(None)
    states, legal = jax.tree.map(lambda x: x[None], start.state), np.asarray(start.view().legal)
    found = [legal.sum()]
    for _ in counts[1:]:
        parents, actions = np.nonzero(legal)
        blocks = np.resize(np.arange(len(parents)), (-(-len(parents) // 438), 438))
        parts = [stepped(game, take(states, parents[b]), np.int32(actions[b])) for b in blocks]
        states, _, legal = jax.tree.map(lambda *x: np.concatenate(x), *parts)
        legal = legal & (np.arange(len(legal)) < len(parents))[:, None]
        found.append(legal.sum())
    assert found == counts


def test_only_the_king_stops_on_a_restricted_square_and_anyone_crosses_the_throne():
    soldier = {move.name for move in after("brandubh", "d2 b1", "", "f6", "").moves}
    assert {"d2-d3", "d2-d5"} <= soldier and not {"d2-d4", "b1-a1", "b1-g1"} & soldier
    king = {move.name for move in after("brandubh", "f6", "", "d1", "", "defenders").moves}
    assert {"d1-d4", "d1-a1"} <= king
    assert "b1-a1" in {move.name for move in after("tablut", "b1", "", "e5", "").moves}


@pytest.mark.parametrize(
    ("rules", "attackers", "defenders", "king", "move", "left"),
    [
        ("brandubh", "b2 d1", "c2 f5", "f6", "d1-d2", "f5"),
        ("brandubh", "b2 f2 d1", "c2 e2", "f6", "d1-d2", ""),
        ("brandubh", "c3", "b1", "f6", "c3-c1", ""),
        ("brandubh", "b2", "d3", "f6", "b2-d2", ""),
        ("brandubh", "b2", "d3", "d4", "b2-d2", "d3"),
        ("brandubh", "b2 e1", "c2 d2", "f6", "e1-e2", "c2 d2"),
        ("tablut", "c3", "b1", "f6", "c3-c1", "b1"),
    ],
    ids=["trap", "two", "corner", "empty throne", "held throne", "pair", "plain corner"],
)
def test_captures(rules, attackers, defenders, king, move, left):
    position = after(rules, attackers, defenders, king, move)
    assert squares_of(position, "defenders") == set(left.split())


def test_the_king_captures_and_moving_between_enemies_is_safe():
    assert squares_of(
        after("brandubh", "c2 f6", "b2", "d3", "d3-d2", "defenders"), "attackers"
    ) == {"f6"}
    assert squares_of(
        after("brandubh", "b2 d2", "c3", "f6", "c3-c2", "defenders"), "defenders"
    ) == {"c2"}


@pytest.mark.parametrize(
    ("rules", "attackers", "king", "move", "falls"),
    [
        ("brandubh", "c4 e4 d5 b3", "d4", "b3-d3", True),
        ("brandubh", "c4 d5 b3", "d4", "b3-d3", False),
        ("brandubh", "c3 e3 b2", "d3", "b2-d2", True),
        ("brandubh", "c3 e2", "d3", "e2-e3", False),
        ("brandubh", "b2 d1", "c2", "d1-d2", True),
        ("brandubh", "b2 d2 e1", "c2", "e1-c1", False),
        ("brandubh", "c3", "b1", "c3-c1", True),
        ("copenhagen", "b3 d1", "c3", "d1-d3", False),
        ("copenhagen", "b3 c2 c4 d1", "c3", "d1-d3", True),
        ("copenhagen", "c1 e1 d4", "d1", "d4-d2", False),
    ],
)
def test_the_kings_capture(rules, attackers, king, move, falls):
    position = after(rules, attackers, "f7", king, move)
    assert (position.state.ending == Ending.KING_CAPTURED) == falls
    assert position.returns == ([1, -1] if falls else None)


@pytest.mark.parametrize(
    ("rules", "move", "escapes"),
    [
        ("brandubh", "b2-b1", False),
        ("brandubh", "b2-b1 e5-e6 b1-a1", True),
        ("tablut", "b2-b1", True),
    ],
)
def test_escape(rules, move, escapes):
    position = after(rules, "e5" if rules == "brandubh" else "g7", "", "b2", move, "defenders")
    assert position.returns == ([-1, 1] if escapes else None)


def test_encirclement_needs_every_defender_inside():
    ring = "c4 d5 e5 f4 e3 b3"
    assert after("brandubh", ring, "e4", "d4", "b3-d3").state.ending == Ending.ENCIRCLEMENT
    assert after("brandubh", ring, "e4 b6", "d4", "b3-d3").returns is None


@pytest.mark.parametrize(
    ("rules", "attackers", "defenders", "king", "left"),
    [
        ("copenhagen", "c1 d2 e2 f3", "d1 e1", "h8", ""),
        ("copenhagen", "c1 d2 f3", "d1 e1", "h8", "d1 e1"),
        ("copenhagen", "c1 d2 e2 f3", "d1 h8", "e1", "h8"),
        ("copenhagen", "b2 c2 d2 e2 f3", "b1 c1 d1 e1", "h8", ""),
        ("fetlar", "c1 d2 e2 f3", "d1 e1", "h8", "d1 e1"),
    ],
    ids=["wall", "gap in front", "king survives", "corner", "not in fetlar"],
)
def test_shield_wall(rules, attackers, defenders, king, left):
    position = after(rules, attackers, defenders, king, "f3-f1")
    assert squares_of(position, "defenders") == set(left.split()) and squares_of(position, "king")


@pytest.mark.parametrize(
    ("rules", "defenders", "stands"),
    [
        ("copenhagen", "d1 e2 f2 g4", True),
        ("copenhagen", "d1 e2 f3 g2 g4", False),
        ("copenhagen", "d1 e2 f1 g4", False),
        ("fetlar", "d1 e2 f2 g4", False),
    ],
    ids=["fort", "a wall that can fall", "king cannot move", "not in fetlar"],
)
def test_edge_fort(rules, defenders, stands):
    move = "g4-h4 j9-j8 h4-h1" if "g2" in defenders else "g4-g1"
    position = after(rules, "j9", defenders, "e1", move, "defenders")
    assert position.state.ending == (Ending.EDGE_FORT if stands else Ending.NONE)


def test_a_player_with_no_move_loses():
    stuck = after("brandubh", "b1", "b3 c1", "f6", "b3-b2", "defenders")
    assert stuck.state.ending == Ending.NO_MOVE and stuck.returns == [-1, 1]


@pytest.mark.parametrize(
    ("name", "returns"),
    [("rules=copenhagen", [1, -1]), ("rules=fetlar", [0, 0]), ("repetition=false", None)],
)
def test_the_third_occurrence_counts_the_start(name, returns):
    start, there_and_back = make_game(f"tafl({name})").position(None), "d1-c1 f4-e4 c1-d1 e4-f4 "
    assert play_line(start, there_and_back + there_and_back[:-6]).returns is None
    assert play_line(start, 2 * there_and_back).returns == returns


def test_the_move_limit_draws():
    start = make_game("tafl(rules=brandubh,max_moves=2)").position(None)
    assert play_line(start, "d1-c1").returns is None
    assert play_line(start, "d1-c1 d3-c3").returns == [0, 0]


def test_the_quick_random_move_covers_the_legal_ones_evenly():
    game = make_game("tafl(rules=brandubh)")
    position = play_line(game.position(None), "d1-c1 d3-b3")
    legal = np.flatnonzero(position.view().legal)
    draws = (np.arange(len(legal), dtype=np.float32) + 0.5) / len(legal)
    found = jax.jit(jax.vmap(game.random_action, (None, 0)))(position.state, draws)
    assert sorted(found.tolist()) == legal.tolist()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("attackers: z9; king: d4", "'z9' is not on the board"),
        ("attackers: h1; king: d4", "'h1' is not on the board"),
        ("attackers: b2; defenders: b2; king: d4", "b2 holds two pieces"),
        ("attackers: a1; king: d4", "only the king may stand on a1"),
        ("attackers: b2", "no king"),
        ("king: d4 d5", "king: brandubh has only 1"),
        ("king: d4; turn: black", "turn: 'black' is not known"),
        ("kings: d4", "did you mean 'king'"),
    ],
)
def test_a_malformed_position_is_refused(text, reason):
    with pytest.raises(RnadError, match=reason):
        make_game("tafl(rules=brandubh)").position(text)


def test_a_position_reads_back_from_its_text_however_it_is_typed():
    game = make_game("tafl(rules=brandubh)")
    position = play_line(game.position(None), "D1-C1")
    typed = "\ufeff" + position.text.upper().replace("; ", "\r\n")
    assert game.position(typed).text == position.text and position.mover == 1
    with pytest.raises(RnadError, match="choose from brandubh, tablut"):
        make_game("tafl(rules=ard_ri)")


@pytest.mark.skipif(not RECORDS.exists(), reason="the recorded games are not here")
@pytest.mark.slow
def test_recorded_games_replay_with_their_captures_and_endings():
    game = make_game("tafl(rules=copenhagen,repetition=false)")
    start, rows = game.position(None), [x.split(",") for x in RECORDS.read_text().splitlines()]
    games = [[word.split("x") for word in row[0].split() if word != "timeout"] for row in rows]
    targets = np.asarray(engine.ends_of(np.arange(4_840), 11)[1])
    on_board = np.flatnonzero(((targets >= 0) & (targets < 11)).all(-1))
    actions = {game.action_to_string(action): action for action in on_board}
    states = jax.tree.map(lambda x: np.stack([x] * len(games)), start.state)
    legal, ended = np.repeat(start.view().legal, len(games), 0), 0

    for ply in range(max(map(len, games))):
        live = [number for number, moves in enumerate(games) if ply < len(moves)]
        chosen = np.int32([actions[moves[min(ply, len(moves) - 1)][0]] for moves in games])
        assert legal[live, chosen[live]].all()
        before = union(states.pieces[:2])
        states, reward, legal = jax.device_get(stepped(game, states, chosen))
        gone = unpacked(before & ~union(states.pieces[:2]))
        for number in live:
            move, *captures = games[number][ply]
            found = {f"{'abcdefghijk'[c]}{r + 1}" for r, c in np.argwhere(gone[number])}
            assert found - {move.partition("-")[0]} == set(captures), (number, ply)
            if states.ending[number]:
                winner = {1: "Black", -1: "White", 0: "Draw"}[reward[number, 0]]
                assert (ply + 1, winner) == (len(games[number]), rows[number][3])
                ended += 1
    assert len(games) == 438 and ended > 20
