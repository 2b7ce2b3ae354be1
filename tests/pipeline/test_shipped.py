"""The checkpoint that comes with the package."""

import io
import shutil

import jax
import numpy as np
import pytest

import rnad_core
from rnad_core.catalog.checkpoint import load_critics
from rnad_core.families.armies.deployer import draw
from rnad_core.types import take
from tests.kit import game_of, play


@pytest.fixture(scope="module")
def layouts():
    agent = rnad_core.load_agent("Trained")
    home = agent.network.board.home
    return np.asarray(draw(home, agent.weights, 500, jax.random.key(0)).whole(home)).argmax(-1)


def test_its_layouts_all_differ(layouts):
    assert len(np.unique(layouts, axis=0)) == 1_000


def test_it_uses_both_headquarters(layouts):
    assert min(np.mean(layouts[:, [1, 3]] == 0, 0)) >= 0.3


def test_it_has_a_critic_and_a_belief_to_search_with():
    game = game_of("junqi(moves=whole)")
    search = rnad_core.make_agent("trained+64", game)
    assert search.rollouts.plies < game.info.typical_length and search.critics.learned["belief"]


def test_a_users_own_folder_of_that_name_comes_first(study):
    shutil.copytree("artifacts/train/kuhn/main/seed-0/final", "trained")
    assert rnad_core.load_agent("trained").signature.game == "kuhn_poker"


def test_a_study_may_name_it_and_another_game_refuses_it(rnad, edit):
    guest = "    evaluate: {guests: {champion: trained}}\n"
    edit("games:\n", f"games:\n  junqi:\n    name: junqi(moves=whole)\n{guest}")
    edit(
        "runs:\n", "runs:\n  more: {game: junqi, learner: rnad, updates: 9, start_from: trained}\n"
    )
    assert rnad("check").status == 0
    assert rnad("match", "kuhn_poker", "trained", "uniform").is_refusal("trained on junqi")


@pytest.mark.slow
def test_a_newcomer_can_play_it(rnad, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 4 + "quit\n"))
    done = rnad("play", "junqi", "trained", "--seed", 1)
    assert done.status == 0 and "You are red" in done.out


@pytest.mark.slow
def test_results_regress_on_its_critic_with_a_slope_near_one():
    game, agent = game_of("junqi(moves=whole)"), rnad_core.load_agent("trained")
    played = play(game, (agent,), 200, privileged=True)
    time, column = (
        x[::7] for x in np.nonzero(played.valid & (np.arange(len(played.valid))[:, None] >= 50))
    )
    states = take(played.states, played.row[time, column])
    value = jax.jit(lambda critics, x: critics.value(agent, game, x))(
        load_critics("trained"), states
    )
    result = played.reward.sum(0)[column, played.mover[time, column]]
    assert 0.75 < value @ result / (value @ value) < 1.4


@pytest.mark.slow
def test_it_beats_the_script():
    game = game_of("junqi(moves=whole)")
    agents = (rnad_core.make_agent(name, game) for name in ("trained", "heuristic"))
    assert rnad_core.match(game, *agents, games=100).win > 0.75


@pytest.mark.slow
def test_strategos_beats_its_script_and_searches():
    game = game_of("stratego")
    agents = (rnad_core.make_agent(name, game) for name in ("trained", "heuristic"))
    assert rnad_core.match(game, *agents, games=64).win > 0.75
    assert rnad_core.make_agent("trained+16", game).critics.learned["belief"]
