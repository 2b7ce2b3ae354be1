"""Search with hidden information."""

import random

import jax
import numpy as np
import pytest

import rnad_core
from rnad_core.agents.bot import Bot
from rnad_core.agents.search.critics import Critics, CriticShape
from rnad_core.agents.search.lookahead import improved
from rnad_core.agents.tabular import solver_of, tabulate
from rnad_core.catalog.agents import require_search, searching
from rnad_core.catalog.checkpoint import load_critics
from rnad_core.catalog.games import describe, read_position
from rnad_core.evaluation.matches import exact_round_robin
from rnad_core.families.rummikub.position import RummikubPosition
from rnad_core.games.base import GameSettings
from rnad_core.networks.lstm import Lstm
from rnad_core.networks.mlp import Mlp
from rnad_core.rollout.decisions import from_trajectory
from rnad_core.solvers.cfr import cfr_plus
from tests.kit import game_of, play, random_agent

VALUE = Critics(CriticShape("value"))


def test_a_gain_that_is_the_same_in_every_sample_gives_a_step_of_mirror_descent():
    """There each log-odds moves in proportion to the gain, however many samples there are."""
    prior, gains = np.array([0.5, 0.3, 0.2, 0.0]), np.array([0.0, 0.02, -0.01, 0.0])
    few, many = (
        np.asarray(
            improved(
                prior[None], np.array([[0, 1, 2, 0]]), np.tile(gains[:, None], (1, 1, samples))
            )[0]
        )
        for samples in (8, 800)
    )
    _, up, down = np.log(few[:3] / prior[:3]) - np.log(few[0] / prior[0])
    assert up / down == pytest.approx(gains[1] / gains[2], rel=1e-3)
    assert few == pytest.approx(many, abs=1e-5) and few.argmax() == 1 and few[3] == 0


@pytest.mark.parametrize("samples", [10, 10_000])
def test_a_call_that_wins_six_times_in_ten_is_not_followed_however_sure_that_is(samples):
    call = np.where(np.arange(samples) % 5 < 3, 1.0, -1.0)
    returns = np.stack([call, np.zeros(samples)])[None]
    assert improved(np.full((1, 2), 0.5), np.array([[0, 1]]), returns)[0] == pytest.approx(0.5)


def test_a_rare_move_is_taken_for_a_sure_gain_and_not_for_a_gamble():
    gamble = np.where(np.arange(100) < 82, 2.0, -2.0)
    returns = np.stack([np.zeros((2, 100)), [gamble, np.full(100, 0.1)]], 1)
    found = improved(np.tile([0.995, 0.005], (2, 1)), np.tile([0, 1], (2, 1)), returns)
    assert found[0, 1] < 0.02 and found[1, 1] > 0.99


@pytest.mark.parametrize("simulations", [64, pytest.param(1024, marks=pytest.mark.slow)])
def test_on_leduc_it_leaves_a_strong_policy_as_safe_and_beats_a_weak_one(simulations):
    game = game_of("leduc_poker")
    solver, weak = solver_of(game), random_agent(game)
    strong = solver.agent(cfr_plus(solver.form, 70))
    own = rnad_core.nash_conv(game, strong)
    searched = rnad_core.nash_conv(game, searching(strong, Critics(), game, simulations))
    assert 0.02 < own < 0.08 and searched - own < min(0.25 * own, 0.01)
    agents = {"search": searching(weak, Critics(), game, simulations), "network": weak}
    assert exact_round_robin(game, agents).meetings["search", "network"].result().mean_return > 0.5


def test_on_kuhn_poker_it_calls_with_the_king_and_beats_its_own_network():
    game = game_of("kuhn_poker")
    agent = random_agent(game)
    search = searching(agent, Critics(), game, 256)
    king_faces_a_bet = read_position(GameSettings("kuhn_poker")).after(0).after(2).after(1)
    assert list(Bot(search, game).policy(king_faces_a_bet).values())[1] > 0.999
    met = exact_round_robin(game, {"search": search, "network": agent}).meetings
    best_response = rnad_core.nash_conv(game, agent) / 2
    assert best_response / 3 < met["search", "network"].result().mean_return <= best_response
    assert np.allclose(tabulate(game, search).sum(-1), 1)


def advice(bot, start, actions):
    bot, position = bot.after_history(start, actions)
    return list(bot.policy(position, seed=3).values())


@pytest.mark.parametrize(
    ("name", "size"),
    [("leduc_poker", 16), ("phantom_ttt", 512), ("junqi(board=tiny, moves=whole)", 16)],
)
def test_games_that_look_the_same_to_the_mover_get_the_same_move(name, size):
    game, rng, start = game_of(name), random.Random(0), read_position(GameSettings(name))
    agent = random_agent(game)
    searcher, plain = (Bot(x, game) for x in (searching(agent, VALUE, game, size), agent))
    earlier, twins, changed = {}, 0, 0
    while twins < (6 if changed else 100):
        position, actions, views = start, (), ((), ())
        while position.returns is None and len(actions) < 10:
            if (seat := position.mover) is not None:
                seen = (*views[seat], np.asarray(position.view().observation).tobytes())
                views = (seen, views[1]) if seat == 0 else (views[0], seen)
                twin = earlier.setdefault(seen, actions)
                if twin != actions and len(actions) > 3 and not position.is_setting_up:
                    policy, twins = advice(searcher, start, actions), twins + 1
                    assert policy == advice(searcher, start, twin)
                    changed += not np.allclose(policy, advice(plain, start, actions), atol=0.01)
            move = rng.choice(position.moves)
            position, actions = position.after(*move.actions), actions + move.actions
    assert changed


class ShownError(BaseException):
    """Stops a match at a search's first decision, with its view."""


@pytest.mark.parametrize(
    "name", ["leduc_poker", "phantom_ttt", "junqi(board=tiny)", "connect_four"]
)
def test_in_a_match_a_search_is_shown_no_true_state_unless_nothing_is_hidden(name, monkeypatch):
    def spy(self, view, memory, key):
        raise ShownError(view)

    game = game_of(name)
    agent = random_agent(game)
    search = searching(agent, VALUE, game, 5)
    monkeypatch.setattr(type(search), "act", spy)
    with pytest.raises(ShownError) as shown:
        rnad_core.match(game, search, agent, games=2)
    assert (shown.value.args[0].state is None) == (name != "connect_four")


@pytest.mark.slow
def test_rummikub_gets_the_same_move_whatever_the_opponent_holds():
    game, rng = game_of("rummikub(features=counts)"), np.random.default_rng(0)
    agent = random_agent(game, network=Mlp(hidden=(8,)).fitted_to(game.info))
    bot, position, searched = (
        Bot(searching(agent, VALUE, game, 4), game),
        game.position(None).after(1),
        0,
    )
    while searched < 4:
        sample = game.sampler(position.batch(), 0, 1, 1, rng)
        twin = RummikubPosition(32, sample.games, "counts")
        policy = bot.policy(position)
        assert twin.text != position.text and policy == bot.policy(twin)
        searched += policy != pytest.approx(Bot(agent, game).policy(position), abs=1e-3)
        position = position.after(len(position.candidates) > 1)
    rnad_core.check_agent(game, bot.agent, games=2)


@pytest.mark.parametrize("name", ["junqi(board=tiny)", "phantom_ttt"])
@pytest.mark.slow
def test_rollouts_to_the_end_beat_a_random_network(name):
    game = game_of(name)
    agent = random_agent(game)
    result = rnad_core.match(game, searching(agent, Critics(), game, 64), agent, games=200)
    assert result.intervals["mean_return"].low > 0.1


@pytest.mark.slow
def test_training_saves_a_critic_and_a_belief_that_has_learned(tmp_path):
    game, rows = game_of("junqi(board=mid, moves=whole)"), []
    keys = {"updates": 60, "batch_size": 16, "optimizer": "adam", "network": {"layers": 0}}
    agent = rnad_core.train(game, save_to=tmp_path, on_metrics=rows.append, **keys)
    critics = load_critics(tmp_path)
    assert critics.shape.kind == "armies" and critics.critic and critics.learned["belief"]
    # The loss follows the games as they change, so the control is a still belief on the same ones.
    still = []
    rnad_core.train(game, on_metrics=still.append, belief_rate=1e-9, **keys)
    assert rows[-1]["belief_loss"] < still[-1]["belief_loss"]
    search = rnad_core.make_agent(f"{tmp_path}+16", game)
    assert search.rollouts.plies < game.info.typical_length, "the critic values a cut-off game"
    made = from_trajectory(play(game, (search, agent), 2))
    moved = np.abs(made.behaviour - jax.jit(agent.policy)(made.view)).max(-1) > 0.01
    assert moved[made.mover == 0].any() and not moved[made.mover == 1].any()
    (tmp_path / "critic.safetensors").write_bytes(b"")
    with pytest.raises(rnad_core.RnadError, match=r"critic\.safetensors is cut short"):
        rnad_core.make_agent(tmp_path, game, simulations=16)


@pytest.mark.parametrize(
    ("game", "network", "reason"),
    [
        (("junqi",), Lstm(), "has memory"),
        (("gin_rummy",), Mlp(), "no sampler"),
        (("phantom_ttt", "host"), Mlp(), "set backend and input"),
        (("phantom_ttt", "auto", "observation"), Mlp(), "set backend and input"),
    ],
)
def test_what_cannot_search_is_told_why(game, network, reason):
    with pytest.raises(rnad_core.RnadError, match=reason):
        require_search("it", network, describe(GameSettings(*game)))
