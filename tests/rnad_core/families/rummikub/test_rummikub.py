"""The solver against an integer programme, the known positions, and whole games."""

import contextlib
import functools
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, milp

from rnad_core import RnadError, make_game
from rnad_core.families.rummikub import arrangements, batch, candidates, position, solver, tiles
from rnad_core.families.rummikub.batch import Games, RummikubBatch
from rnad_core.families.rummikub.tiles import JOKER, KINDS, VALUES
from rnad_core.games.text.position import play_line
from tests.kit import mangled, same_arrays

GAME = make_game("rummikub(features=tiles)")


@pytest.fixture(params=["interpreted", pytest.param("compiled", marks=pytest.mark.slow)])
def either_solver(request, monkeypatch):
    """Numba needs half a minute to compile the solver, so quick tests run it as plain Python."""
    modules = arrangements, batch, candidates, position, solver
    for module in modules if request.param == "interpreted" else ():
        for name, function in vars(module).items():
            if hasattr(function, "py_func"):
                monkeypatch.setattr(module, name, function.py_func)
    # The solver's hash is meant to overflow.
    with np.errstate(over="ignore"):
        yield


def plays(text):
    return [move.name for move in GAME.position(text).moves if move.name != "draw"]


@functools.cache
def every_set():
    """By its tiles, the most that each set of three to five can be worth."""
    runs = [
        range(13 * c + n, 13 * c + n + k)
        for c in range(4)
        for k in (3, 4, 5)
        for n in range(14 - k)
    ]
    groups = [
        x for n in range(13) for k in (3, 4) for x in itertools.combinations(range(n, 52, 13), k)
    ]
    worth = {}
    for whole in (*runs, *groups):
        for wild in range(3):
            for real in itertools.combinations(whole, len(whole) - wild):
                kinds = (*real, *[JOKER] * wild)
                worth[kinds] = max(worth.get(kinds, 0), VALUES[list(whole)].sum())
    return np.array([tiles.counted(kinds) for kinds in worth]).T, np.array(list(worth.values()))


def best_by_programme(table, rack, opened, worth):
    sets, points = every_set()
    usable = (sets <= (table + rack)[:, None]).all(0)
    if not usable.any():
        return 0
    limits = [LinearConstraint(sets[:, usable], table, table + rack)]
    limits += [] if opened else [LinearConstraint(points[usable], 30)]
    gains = worth @ sets[:, usable]
    found = milp(-gains, constraints=limits, integrality=1, bounds=Bounds(0, 2))
    return round(-found.fun - worth @ table) if found.success else 0


def random_turns(deals, seed):
    """Half of the turns draw, which leaves racks with much to lay."""
    batch, rng = GAME.deal(np.uint32(deals)), np.random.default_rng(seed)
    while turn := batch.turn():
        yield batch.games, turn
        chosen = rng.integers(turn.view.legal.sum(-1))
        batch.step(chosen * (rng.random(len(chosen)) < 0.5))


@pytest.mark.slow
def test_the_best_plays_equal_an_integer_programmes_on_500_positions():
    assert every_set()[0].shape[1] == 1_173
    turns, with_play = (
        itertools.islice(random_turns(np.arange(60).reshape(30, 2), 0), 0, 100, 4),
        [],
    )
    for games, turn in turns:
        for place, (game, mover) in enumerate(zip(turn.games, turn.mover, strict=True)):
            opened, offered = games.opened[game, mover], turn.view.action_features[place, :, :KINDS]
            asked = games.on_table[game] * opened, games.racks[game, mover], opened
            worth = VALUES if place % 2 else np.ones(KINDS)
            best = (offered[1:3] @ worth).max() if place % 2 else offered[1].sum()
            assert best == best_by_programme(*asked, worth)
            with_play.append(best > 0)
    assert len(with_play) >= 500 and sum(with_play) > 200


@pytest.mark.slow
@settings(max_examples=8)
@given(st.integers(0, 2**32 - 1))
def test_tiles_are_kept_the_table_is_valid_and_secrets_stay_hidden(seed):
    rng = np.random.default_rng(seed)
    for games, turn in random_turns([[seed, 0]], seed):
        pool, sets, other = (
            games.pool[0, : games.left[0]],
            tiles.sets_of(games.table[0]),
            1 - turn.mover[0],
        )
        on_table = tiles.counted([kind for kinds in sets for kind in kinds])
        assert (games.racks[0].sum(0) + on_table + tiles.counted(pool) == 2).all()
        assert games.racks.min() >= 0 and all(map(tiles.type_of, sets))
        offered = turn.view.action_features[0][turn.view.legal[0]]
        assert len(np.unique(offered[:, :KINDS], axis=0)) == len(offered)

        twin = Games(*map(np.copy, games))
        hidden = rng.permutation([*pool, *tiles.listed(games.racks[0, other])])
        twin.pool[0, : len(pool)], twin.racks[0, other] = (
            hidden[: len(pool)],
            tiles.counted(hidden[len(pool) :]),
        )
        seen = RummikubBatch(twin, 32).turn().view
        assert np.array_equal(seen.observation, turn.view.observation)
        assert np.array_equal(seen.action_features, turn.view.action_features)
        counted = [RummikubBatch(x, 32, features="counts").turn().view for x in (games, twin)]
        assert same_arrays(*counted) and np.array_equal(counted[0].legal, seen.legal)


def test_known_positions(either_solver):
    assert plays("rack: R9 B9 K9") == [] and plays("rack: R9 R10 J; table: ;") == ["R9 R10 J"]
    assert plays("rack: B3 B5; table: R4 B4 K4") == []
    assert plays("rack: R6; table: R4 R5 R6 R7 R8") == ["R6"]
    assert len(plays("rack: O3 O4 O9 O10 J K1; table: O5 O6 O7")) == 12
    assert plays("rack: R12 R13 R1; opened: yes") == []
    assert plays("rack: J; table: R4 B4 K4 O4") == []
    assert plays("rack: R4; table: R10 R11 R12 / R1 R2 R3; opened: no") == []
    reds = " ".join(2 * tiles.NAMES[:13]) + " J"
    assert play_line(GAME.position(f"rack: {reds}"), reds).returns == [1, -1]


def test_every_play_is_listed_and_none_other(either_solver):
    table = tiles.counted(tiles.read_tiles("R3 R4 R5 R6 B5 K5 J"))
    rack, found = tiles.read_tiles("R2 R5 R7 O5 B6 J"), set()
    for size in range(1, len(rack) + 1):
        for some in itertools.combinations(sorted(rack), size):
            if best_by_programme(table, tiles.counted(some), True, np.ones(KINDS)) == size:
                found.add(tiles.spell(some))
    assert sorted(plays(f"rack: {tiles.spell(rack)}; table: R3 R4 R5 R6 / B5 K5 J")) == sorted(
        found
    )


def test_the_features(either_solver):
    view = GAME.position("rack: R1 R2 R3 B7 K7 O7 O8 J; table: O9 O10 O11; pool: K1 K2").view()
    draw, best = view.action_features[0, :2]
    assert view.observation.shape == (1, 114) and view.action_features.shape == (1, 32, 57)
    counts = [14 / 30, 2 / 80, 1, 1, 0.1, 0, (view.legal.sum() - 1) / 50, 0.65]
    np.testing.assert_allclose(view.observation[0, 106:], counts, rtol=1e-6)
    assert draw.tolist() == [0] * 53 + [1, 0, 0, 0]
    np.testing.assert_allclose([best[:53].sum(), *best[53:]], [8, 0, 1, 1, 1.3], rtol=1e-6)


def test_the_counts(either_solver):
    game = make_game("rummikub")
    view = game.position("rack: R1 R2 R3 J K9; table: O9 O10 O11; pool: ").view()
    # The most that can go is the red run and the joker, which leaves the black 9.
    state = [5 / 20, 1, 3 / 20, 0, 1 / 10, 1 / 2, 0.09, 1]
    np.testing.assert_allclose(view.observation[0, :8], state, rtol=1e-6)
    draw, best = view.action_features[0, :2]
    np.testing.assert_allclose([draw[:5], best[:5]], [[1, 0, 0, 0, 0], [0, 0.4, 1, 0, 1]])
    assert view.observation.shape[1:] == game.info.signature.observation_shape

    winning = game.position("rack: R1 R2 R3 R4; table: O9 O10 O11")
    marked = winning.view().action_features[0, : len(winning.candidates), 3]
    ends = [winning.after(*move.actions).returns is not None for move in winning.candidates]
    assert marked.tolist() == ends and sum(ends) == 1


def test_two_passes_end_it_and_the_lower_rack_wins(either_solver):
    def ending(rack):
        return play_line(
            GAME.position(f"rack: {rack}; opponent: B13 B2; pool: "), "draw draw"
        ).returns

    assert [ending(rack) for rack in ("R1", "J", "R7 K8")] == [[1, -1], [-1, 1], [0, 0]]


@pytest.mark.slow
def test_greedy_against_itself_and_shaping_changes_no_return():
    batch = make_game("rummikub(shaping=0.1)").deal(np.arange(400, dtype=np.uint32).reshape(-1, 2))
    turns, totals, payments = np.zeros(200), np.zeros((200, 2)), 0
    while turn := batch.turn():
        reward = batch.step(turn.view.legal[:, 1].astype(int))
        turns[turn.games] += 1
        totals[turn.games] += reward
        payments += np.count_nonzero(reward[:, 0])
    np.testing.assert_allclose(totals, batch.games.results, atol=1e-5)
    assert payments > 5_000 and (totals[:, 0] > 0.5).mean() == pytest.approx(0.49, abs=0.1)
    assert (turns.mean(), turns.std()) == pytest.approx((65, 14), abs=3)


def test_a_person_may_lay_any_legal_play_in_any_order(either_solver):
    start = make_game("rummikub(slots=2)").position("rack: O3 O4 O9 O10 J K1; table: O5 O6 O7")
    position = play_line(start, "j, o4 draw")
    assert "rack: K1 O3 O9 O10;" in position.text and "O3 O9 O10" in position.show(0)
    assert GAME.position(position.text).text == position.text


@pytest.mark.parametrize(
    ("text", "move", "reason"),
    [
        ("rack: R5 R5; table: R4 R5 R6", "", "R5 appears 3 times"),
        ("rack: G5", "", "rack: 'G5' is no tile"),
        ("rack: R1; table: R12 R13 R1", "", "'R12 R13 R1' is neither a run nor a group"),
        ("rack: R1; table: R4 B4 K4 O4 J", "", "'R4 B4 K4 O4 J' is neither"),
        ("rack: R9 B9 K9 R1", "R9 B9 K9", "'R9 B9 K9' is worth under 30"),
        ("rack: R9 B9 K9", "R8", "the rack has no R8"),
        ("rack: R9 B1; table: R1 R2 R3", "R9", "'R9' make no runs and groups"),
    ],
)
def test_a_mistake_names_the_tile_or_the_set(text, move, reason, either_solver):
    with pytest.raises(RnadError, match=reason):
        play_line(GAME.position(text), move)


@pytest.mark.slow
@given(
    mangled("rack: O3 O4 J; table: O5 O6 O7 / R9 B9 K9; opened: yes; passes: 0"),
    mangled("O4 J; draw"),
)
def test_mangled_text_gets_a_position_or_a_refusal(text, moves):
    with contextlib.suppress(RnadError):
        position = GAME.position(text)
        assert position.moves or position.returns
        play_line(position, moves)
