"""The phantom games' solver, held against every history of small boards, and known values."""

import collections
import dataclasses
import functools
import os
import random

import numpy as np
import pyspiel
import pytest

from rnad_core import RnadError, make_agent, make_game, match, nash_conv, runtime
from rnad_core.agents.base import Uniform
from rnad_core.agents.network import Exploring
from rnad_core.agents.tabular import solver_of
from rnad_core.catalog.games import describe
from rnad_core.evaluation.best_response import exploit
from rnad_core.evaluation.matches import exact_round_robin
from rnad_core.families.phantom.board import Board
from rnad_core.families.phantom.solver.agents import phantom_form
from rnad_core.families.phantom.solver.numbering import ROOT
from rnad_core.games.base import GameSettings
from rnad_core.networks.lstm import Lstm
from rnad_core.solvers import cfr
from tests.kit import game_of, random_agent

SMALL = "dark_hex(num_rows=2,num_cols=3)"

# Information states, finished games, and against uniform: its value, and both best responses.
# Counting the games is another walk, which in the abrupt forms takes twenty times as long.
KNOWN = {
    "phantom_ttt": (5_990_669, 9_829_101_024, 0.296825397, 0.953125, 0.624338624),
    "dark_hex(board_size=3)": (6_072_917, 9_469_697_760, 1 / 3, 1, 0.832804233),
    "phantom_ttt(gameversion=abrupt)": (
        23_310_269, None, 0.316274828, 0.847139550, 0.391528880,
    ),
    "dark_hex(board_size=3,gameversion=adh)": (
        27_325_277, None, 0.266925705, 0.908030203, 0.617179233,
    ),
}  # fmt: skip


class TinyTicTacToe:
    """Two rows of three, where a row or a column wins, in the manner of an OpenSpiel state."""

    LINES = ({0, 1, 2}, {3, 4, 5}, {0, 3}, {1, 4}, {2, 5})

    def __init__(self, abrupt, stones=(frozenset(),) * 2, tried=(frozenset(),) * 2, mover=0):
        self.abrupt, self.stones, self.tried, self.mover = abrupt, stones, tried, mover

    def current_player(self):
        return self.mover

    def returns(self):
        first, second = (any(line <= own for line in self.LINES) for own in self.stones)
        return [first - second, second - first]

    def is_terminal(self):
        return any(self.returns()) or sum(map(len, self.stones)) == 6

    def legal_actions(self):
        return [cell for cell in range(6) if cell not in self.tried[self.mover]]

    def child(self, cell):
        stones, tried, mover = list(self.stones), list(self.tried), self.mover
        tried[mover] |= {cell}
        if placed := cell not in stones[1 - mover]:
            stones[mover] |= {cell}
        return type(self)(self.abrupt, stones, tried, mover ^ (placed or self.abrupt))


def every_ending(state, tries=((), ()), taken=frozenset()):
    """Each player's tries as pairs of a cell and whether it was taken, and the first's return."""
    if state.is_terminal():
        yield tries, state.returns()[0]
        return
    for cell in state.legal_actions():
        after = list(tries)
        after[state.current_player()] += ((cell, cell in taken),)
        yield from every_ending(state.child(cell), tuple(after), taken | {cell})


class BruteForce:
    """A random policy that never plays some actions, evaluated one history at a time."""

    def __init__(self, endings, cells):
        self.endings, self.cells, self.rng = endings, cells, random.Random(0)
        self.policy = functools.cache(self._draw)

    def _draw(self, player, past):
        cells = sorted(set(range(self.cells)) - {cell for cell, _ in past})
        weights = [self.rng.random() * (self.rng.random() > 0.2) for _ in cells]
        weights[self.rng.randrange(len(cells))] += 0.1
        return dict(zip(cells, np.divide(weights, sum(weights)).tolist(), strict=True))

    def reach(self, player, tries):
        chance = 1.0
        for made, (cell, _) in enumerate(tries):
            chance *= self.policy(player, tries[:made])[cell]
        return chance

    def chances(self):
        found = collections.Counter()
        for tries, paid in self.endings:
            found[paid] += self.reach(0, tries[0]) * self.reach(1, tries[1])
        return [found[paid] for paid in (1, -1, 0)]

    def states(self, player):
        pasts = {tries[player] for tries, _ in self.endings}
        return {past[:made] for past in pasts for made in range(len(past))}

    def best_response(self, player):
        earned, states = collections.Counter(), self.states(player)
        for tries, paid in self.endings:
            earned[tries[player]] += (-paid if player else paid) * self.reach(
                1 - player, tries[1 - player]
            )

        def value(past):
            if past not in states:
                return earned[past]
            return earned[past] + max(
                sum(value((*past, (cell, taken))) for taken in (False, True))
                for cell in self.policy(player, past)
            )

        return value(())

    def choices(self, form, player):
        choices = np.ones(form.players[player].size)
        for past in self.states(player):
            state = ROOT
            for made, (cell, taken) in enumerate(past):
                rank = list(self.policy(player, past[:made])).index(cell)
                state = form.numbering.following[player, state + rank, int(taken)]
            shares = list(self.policy(player, past).values())
            choices[state : state + len(shares)] = shares
        return choices


@pytest.mark.parametrize(
    ("kind", "rows", "columns", "abrupt"),
    [
        ("hex", 2, 2, False),
        ("hex", 2, 2, True),
        ("hex", 2, 3, False),
        pytest.param("hex", 2, 3, True, marks=pytest.mark.slow),
        pytest.param("ttt", 2, 3, False, marks=pytest.mark.slow),
        pytest.param("ttt", 2, 3, True, marks=pytest.mark.slow),
        pytest.param("hex", 3, 2, False, marks=pytest.mark.slow),
        pytest.param("hex", 3, 2, True, marks=pytest.mark.slow),
    ],
)
def test_random_policies_have_the_values_of_a_walk_over_every_history(kind, rows, columns, abrupt):
    version = "adh" if abrupt else "cdh"
    spiel = pyspiel.load_game(f"dark_hex(num_rows={rows},num_cols={columns},gameversion={version})")
    start = spiel.new_initial_state() if kind == "hex" else TinyTicTacToe(abrupt)
    brute = BruteForce(list(every_ending(start)), rows * columns)
    form = phantom_form(Board(kind, rows, columns, abrupt))
    plans = {p: own.plan(brute.choices(form, p)) for p, own in enumerate(form.players)}
    endings, chances = form.endings(plans), brute.chances()
    assert (chances[2] > 0) == (kind == "ttt")
    for p, own in enumerate(form.players):
        assert sum(len(level.parents) for level in own.levels) == len(brute.states(p))
        best = own.best_value(endings[p].payoffs())
        assert best == pytest.approx(brute.best_response(p), abs=1e-12)
        assert endings[p].chances(plans[p]) == pytest.approx(chances, abs=1e-12)
        alone = form.endings({1 - p: plans[1 - p]})
        assert list(alone) == [p] and np.array_equal(alone[p].shares, endings[p].shares)


@pytest.mark.parametrize("name", KNOWN)
def test_the_information_states_are_as_many_as_published(name):
    assert describe(GameSettings(name)).costly_states == KNOWN[name][0]


@pytest.mark.slow
@pytest.mark.parametrize("name", KNOWN)
def test_uniform_has_the_known_values(name):
    game = game_of(name)
    solver, wanted = solver_of(game), KNOWN[name]
    form, choices = solver.form, solver.choices(Uniform(), range(2))
    plans = {p: own.plan(choices.pop(p)) for p, own in enumerate(form.players)}
    endings = form.endings(plans)
    value = endings[0].chances(plans[0]) @ form.results[:, 0]
    responses = [own.best_value(endings[p].payoffs()) for p, own in enumerate(form.players)]
    assert (value, *responses) == pytest.approx(wanted[2:], abs=1e-9)
    if wanted[1] is None:
        return
    del endings
    everything = [np.ones(own.size) for own in form.players]
    assert form.endings({1: everything[1]})[0].chances(everything[0]).sum() == wanted[1]


@pytest.mark.parametrize(
    ("backend", "keys"),
    [("device", {}), pytest.param("host", {"input": "observation"}, marks=pytest.mark.slow)],
)
def test_agents_fare_as_they_do_on_the_tabulated_game(backend, keys, monkeypatch):
    monkeypatch.setattr("rnad_core.families.phantom.solver.agents._CHUNK", 64)
    monkeypatch.setattr("rnad_core.families.phantom.solver.agents._BLOCK", 200)
    game, tree = (game_of(SMALL, backend=x, **keys) for x in (backend, "tree"))
    assert (game.info.solver, tree.info.solver) == ("phantom", "tree")
    agents = {
        "mlp": random_agent(game),
        "greedy": dataclasses.replace(random_agent(game, 1), greedy=True),
        "lstm": random_agent(game, network=Lstm(width=8, layers=1, hidden=(8,))),
    }
    ours, theirs = exact_round_robin(game, agents), exact_round_robin(tree, agents)
    for pair, meeting in theirs.meetings.items():
        assert ours.meetings[pair].result().flat() == pytest.approx(
            meeting.result().flat(), abs=1e-6
        )
    for name, found in ours.exploitations.items():
        wanted = theirs.exploitations[name].best_response_values
        assert found.best_response_values == pytest.approx(wanted, abs=1e-6)
    assert exploit(game, agents["mlp"]) == ours.exploitations["mlp"]


@pytest.mark.parametrize(
    "name", [SMALL, pytest.param(SMALL[:-1] + ",gameversion=adh)", marks=pytest.mark.slow)]
)
def test_cfr_plus_keeps_step_with_the_trees_and_its_table_plays(name, monkeypatch):
    # Among equal actions, the last bit of a sum would decide which one regret matching plays.
    regrets = cfr._instant_regrets
    monkeypatch.setattr(cfr, "_instant_regrets", lambda *given: regrets(*given).round(12))
    game, tree = game_of(name, backend="device"), game_of(name, backend="tree")
    for iterations in (1, 5):
        ours, theirs = (make_agent("cfr", x, cfr_iterations=iterations) for x in (game, tree))
        assert nash_conv(game, ours) == pytest.approx(nash_conv(tree, theirs), abs=1e-6)
    agents = {"cfr": make_agent("cfr", game, cfr_iterations=100), "uniform": Uniform()}
    exact = exact_round_robin(game, agents)
    assert exact.exploitations["cfr"].nash_conv < 0.01
    low, high = match(game, *agents.values(), games=2_000).intervals["mean_return"]
    assert 0 < low < exact.meetings["cfr", "uniform"].result().mean_return < high


@pytest.mark.parametrize(
    "name", [SMALL[:-1] + ",gameversion=adh)", pytest.param("phantom_ttt", marks=pytest.mark.slow)]
)
def test_a_table_finds_every_information_state_from_its_tensor(name):
    solver, rng = solver_of(game_of(name, backend="device")), np.random.default_rng(0)
    table = solver.agent([1 - rng.random(own.size) for own in solver.form.players])
    read, asked = (solver.choices(x, range(2)) for x in (table, Exploring(table, 0.0)))
    assert all(np.array_equal(read[player], asked[player]) for player in range(2))


@pytest.mark.slow
def test_cfr_plus_improves_on_the_whole_board():
    game = game_of("phantom_ttt")
    early, later = (nash_conv(game, make_agent("cfr", game, cfr_iterations=n)) for n in (1, 4))
    assert early == pytest.approx(1.577464, abs=1e-6) and later < 0.7 * early


def test_cfr_is_refused_a_tensor_that_forgets_the_order_of_tries():
    with pytest.raises(RnadError, match="cfr cannot play"):
        make_agent("cfr", game_of("phantom_ttt", input="observation"))


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    form, rng = phantom_form(Board("hex", 2, 4, True)), np.random.default_rng(0)
    plans, found = {p: rng.random(own.size) for p, own in enumerate(form.players)}, []
    for threads in (1, 5):
        monkeypatch.setattr(os, "cpu_count", lambda threads=threads: threads)
        found.append([endings.shares for endings in form.endings(plans).values()])
    assert all(map(np.array_equal, *found))


def test_a_plain_python_agent_is_asked_only_where_its_own_play_leads():
    asked = set()

    class Lowest:
        def choose(self, decision):
            asked.add(decision.observation.tobytes())
            return decision.legal_actions[0]

    game, tree = game_of(SMALL, backend="device"), game_of(SMALL, backend="tree")
    found = exploit(game, make_agent(Lowest, game))
    assert len(asked) < 2 * 2**5
    assert found == exploit(tree, make_agent(Lowest, tree))


def test_an_openspiel_bot_is_refused():
    game = game_of("phantom_ttt", backend="host")
    bot = make_agent(lambda player_id, seed: pyspiel.make_uniform_random_bot(player_id, seed), game)
    with pytest.raises(RnadError, match="write the agent with a method `choose`"):
        nash_conv(game, bot)


@pytest.mark.parametrize(
    ("name", "needed"),
    [
        ("dark_hex(board_size=4)", r"10\^15 information states.* 10\^8 GiB"),
        ("dark_hex(board_size=7)", r"10\^64"),
    ],
)
def test_a_big_board_is_refused_with_its_size(name, needed):
    with pytest.raises(RnadError, match=needed):
        nash_conv(game_of(name), Uniform())


def test_too_little_memory_is_refused_with_the_size_needed(monkeypatch, tmp_path):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(runtime, "_CGROUP_LIMITS", (limit,))
    limit.write_text("max\n")
    assert runtime.memory_limit() > 2**31
    limit.write_text(f"{2**31}\n")
    game = make_game("phantom_ttt(gameversion=abrupt)", max_histories=2)
    assert not game.info.solvable and make_game("phantom_ttt", max_histories=2).info.solvable
    with pytest.raises(
        RnadError, match=r"23,310,269 .* need about \d\.\d GiB, and this process may use 2\.0"
    ):
        nash_conv(game, Uniform())
