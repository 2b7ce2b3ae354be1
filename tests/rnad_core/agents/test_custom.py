"""A user's agents: plain Python, OpenSpiel's policies and bots, and JAX."""

import random
import runpy
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as policies
from open_spiel.python.algorithms import best_response, expected_game_score, exploitability
from open_spiel.python.bots.policy import PolicyBot
from open_spiel.python.bots.uniform_random import UniformRandomBot

from rnad_core import RnadError, check_agent, make_agent, match, nash_conv, score
from rnad_core.agents.custom.openspiel_agent import SampledTable
from rnad_core.errors import RnadWarning
from rnad_core.evaluation.matches import exact_round_robin
from rnad_core.games.openspiel import loading
from rnad_core.rollout.decisions import from_trajectory
from tests.kit import GOOFSPIEL, game_of, play

EXAMPLES = runpy.run_path(str(Path(__file__).parents[3] / "examples/own_agents.py"))["AGENTS"]
Bluffer, Cycler = EXAMPLES["bluffer"], EXAMPLES["cycler"]


def script(choose):
    return type("Script", (), {"choose": lambda self, decision: choose(decision)})


def bot(step):
    return type("Scripted", (pyspiel.Bot,), {"step": lambda self, state: step(state)})


class CyclingPolicy(policies.Policy):
    """`Cycler`, worked out from the history."""

    def action_probabilities(self, state, player_id=None):
        turns = sum(step.player == state.current_player() for step in state.full_history())
        legal = state.legal_actions()
        return {action: float(action == legal[turns % len(legal)]) for action in legal}


class CyclingBot(pyspiel.Bot):
    """`Cycler` again. It insists on hearing of every action, once and in order."""

    def restart_at(self, state):
        self.turns, self.heard = 0, []

    def inform_action(self, state, player_id, action):
        self.heard.append(action)

    def step(self, state):
        assert self.heard == state.history()
        legal = state.legal_actions()
        self.heard.append(legal[self.turns % len(legal)])
        self.turns += 1
        return self.heard[-1]


class Stubborn(pyspiel.Bot):
    """Picks one action for the whole game, so its choices are correlated."""

    def __init__(self, rng):
        super().__init__()
        self.action = int(rng.rand() < 0.3)

    def step(self, state):
        return self.action


@pytest.fixture
def few_seeds(monkeypatch):
    monkeypatch.setattr("rnad_core.agents.custom.openspiel_agent._MOST_SEEDS", 20)


def test_the_example_script_is_an_equilibrium():
    game = game_of("kuhn_poker")
    assert nash_conv(game, make_agent(Bluffer, game)) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("name", ["leduc_poker", GOOFSPIEL])
@pytest.mark.parametrize("entry", [Cycler, CyclingPolicy, CyclingBot])
def test_nash_conv_is_openspiels(name, entry):
    game, spiel = game_of(name), loading.load(name).game
    wanted = exploitability.nash_conv(spiel, CyclingPolicy(spiel, [0, 1]), use_cpp_br=True)
    assert nash_conv(game, make_agent(entry, game)) == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize(
    "entry",
    [
        policies.UniformRandomPolicy,
        UniformRandomBot,
        lambda game: pyspiel.UniformRandomPolicy(game),
        lambda player_id, seed: pyspiel.make_uniform_random_bot(player_id, seed),
        lambda game, player_id, seed: pyspiel.make_stateful_random_bot(game, player_id, seed),
        lambda game, player_id, rng: PolicyBot(player_id, rng, policies.UniformRandomPolicy(game)),
        script(lambda decision: {0: 0.5, 1: 0.5})(),
    ],
)
def test_whatever_gives_probabilities_is_measured_exactly(entry, few_seeds):
    game = game_of("kuhn_poker")
    agent = make_agent(entry, game)
    assert nash_conv(game, agent) == pytest.approx(11 / 12) and not isinstance(agent, SampledTable)


def test_a_policy_may_be_made_for_each_seat():
    def response(game, player_id):
        return best_response.BestResponsePolicy(game, player_id, policies.UniformRandomPolicy(game))

    game = game_of("kuhn_poker")
    agents = {"response": make_agent(response, game), "uniform": make_agent("uniform", game)}
    (meeting,) = exact_round_robin(game, agents).meetings.values()
    assert meeting.result().mean_return == pytest.approx(11 / 24)


def test_a_bot_that_only_draws_is_the_mixture_of_its_seeds():
    game = game_of("kuhn_poker")
    with pytest.warns(RnadWarning, match=r"mixture of 1,000 seeds"):
        betting = np.asarray(make_agent(Stubborn, game).table)[:, 1]
    # Facing a bet after its own pass, it is one of the seeds that always pass.
    assert sorted(betting)[:3] == [0, 0, 0]
    assert sorted(betting)[3:] == pytest.approx([0.3] * 9, abs=0.05)


def test_a_bot_whose_probabilities_depend_on_its_seed_is_the_mixture_too():
    class Moody(pyspiel.Bot):
        def __init__(self, rng):
            super().__init__()
            self.betting = rng.choice([0.1, 0.9])

        def step(self, state):
            return 0

        def step_with_policy(self, state):
            return [(0, 1 - self.betting), (1, self.betting)], 0

    with pytest.warns(RnadWarning, match="estimated from the mixture of 1,000 seeds"):
        agent = make_agent(Moody, game_of("kuhn_poker"))
    # After its own pass, it is nine times as likely to be timid: 0.9 * 0.1 + 0.1 * 0.9.
    assert sorted(np.asarray(agent.table)[:, 1]) == pytest.approx([0.18] * 3 + [0.5] * 9, abs=0.03)


def test_all_three_kinds_play_the_same_games_on_the_host():
    game = game_of("leduc_poker", backend="host")
    results = [
        match(game, make_agent(entry, game), make_agent("uniform", game), games=512)
        for entry in (Cycler, CyclingPolicy, CyclingBot)
    ]
    assert results[0] == results[1] == results[2]
    spiel = pyspiel.load_game("leduc_poker")
    pair, start = (
        [CyclingPolicy(spiel, [0, 1]), policies.UniformRandomPolicy(spiel)],
        spiel.new_initial_state(),
    )
    first, second = (expected_game_score.policy_value(start, x)[0] for x in (pair, pair[::-1]))
    low, high = results[0].intervals["mean_return"]
    assert low < (first - second) / 2 < high


def test_each_game_has_a_bot_of_its_own_and_the_seed_fixes_them_all():
    game = game_of("kuhn_poker", backend="host")
    agents = (make_agent(Stubborn, game),)
    first, again, other = (from_trajectory(play(game, agents, 256, seed)) for seed in (0, 0, 1))
    assert np.array_equal(first.action, again.action)
    assert not np.array_equal(first.action[first.step == 0], other.action[other.step == 0])
    assert first.action[first.step == 0].mean() == pytest.approx(0.3, abs=0.08)


def test_in_a_jax_game_a_script_is_shown_its_own_turns_alone():
    class Watchful(Cycler):
        def choose(self, decision):
            own, other = decision.observation[..., :2].sum((0, 1))
            assert own == other == decision.memory[0]
            return super().choose(decision)

    game = game_of("connect_four")
    made = from_trajectory(play(game, (make_agent(Watchful, game), make_agent("uniform", game)), 8))
    assert all(made.action[made.step == 2 * turn].tolist() == [turn] * 8 for turn in range(3))


def test_a_script_is_scored_exactly_where_the_game_can():
    game = game_of("corridor")
    walk = script(
        lambda decision: 2 * int(2 * decision.observation.argmax() < game.info.signature.slots)
    )
    assert score(game, make_agent(walk, game)) == score(game, make_agent("heuristic", game))


def test_an_agent_in_jax_needs_no_registration():
    class Even:
        def act(self, view, memory, key):
            return view.legal / view.legal.sum(-1, keepdims=True), memory

    game = game_of("kuhn_poker")
    assert nash_conv(game, make_agent(Even, game)) == pytest.approx(11 / 12)
    with pytest.raises(RnadError, match="pass it to make_agent first"):
        nash_conv(game, Even())


class Unmasked:
    def act(self, view, memory, key):
        return jnp.ones(view.legal.shape), memory


@pytest.mark.parametrize("backend", ["tree", "host"])
@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (script(lambda decision: 7), r"Script: it plays the illegal action 7; choose from \["),
        (script(lambda decision: None), "it answers None; return an action's number"),
        (script(lambda decision: {1: 0.5}), "that sum to 1"),
        (script(lambda decision: {1: float("nan")}), "that sum to 1"),
        (script(lambda decision: 1 / 0), r"raises ZeroDivisionError \(division by zero\)"),
        (script(lambda decision: random.choice(decision.legal_actions)), "two answers to one"),
        (bot(lambda state: random.choice(state.legal_actions())), "two answers to one state"),
        (bot(lambda state: state.legal_actions()[sum(state.history()[:2]) % 2]), "reads hidden"),
        (pyspiel.make_uniform_random_bot(0, 0), "give a function that makes it"),
        (lambda state: 0, "takes `state`; give a class or a function"),
        (lambda game: 0, "it makes 0; let it"),
        (Bluffer, "Bluffer: it knows only Kuhn poker"),
        (Unmasked, "sum to 1; it must give illegal actions no probability"),
    ],
)
def test_the_check_says_in_one_line_what_is_wrong(entry, reason, backend, capfd, caplog):
    with pytest.raises(RnadError, match=reason) as refusal:
        check_agent(game_of("leduc_poker", backend=backend), entry)
    assert "\n" not in str(refusal.value) and not capfd.readouterr().err and not caplog.records


def test_a_bot_that_peeks_only_late_is_caught_by_tabulating():
    def step(state):
        return state.legal_actions()[
            -1 if len(state.history()) < 9 else sum(state.history()[:2]) % 2
        ]

    with pytest.raises(RnadError, match="reads hidden information"):
        make_agent(bot(step), game_of("leduc_poker"))


def test_a_bot_is_refused_where_there_is_no_openspiel_state():
    with pytest.raises(RnadError, match="corridor is not played by OpenSpiel"):
        make_agent(CyclingBot, game_of("corridor"))
    with pytest.raises(RnadError, match="connect_four is not played by OpenSpiel"):
        make_agent(EXAMPLES["uct"], game_of("connect_four"))
    with pytest.raises(RnadError, match="set backend to host"):
        make_agent(CyclingBot, game_of("phantom_ttt"))


@pytest.mark.parametrize("agent", ["cfr", Bluffer, Cycler, CyclingBot, UniformRandomBot])
def test_a_sound_agent_passes_the_check(agent, few_seeds):
    check_agent(game_of("kuhn_poker"), agent)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["junqi", "rummikub", "cartpole"])
def test_a_script_plays_our_own_games(name):
    check_agent(game_of(name), Cycler, games=2)


@pytest.mark.slow
def test_openspiels_search_beats_uniform():
    game = game_of("tic_tac_toe", backend="host")
    agents = (make_agent(x, game) for x in (EXAMPLES["uct"], "uniform"))
    assert match(game, *agents, games=60).mean_return > 0.6
