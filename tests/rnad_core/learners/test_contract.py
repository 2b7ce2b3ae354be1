"""What every learner must do, on a game with a known answer."""

import dataclasses
import functools

import numpy as np
import pytest

import rnad_core
from rnad_core.agents.base import policy_of
from rnad_core.agents.search.mcts import Search, with_search
from rnad_core.catalog.checkpoint import save_checkpoint
from rnad_core.evaluation.monitor import Monitor
from rnad_core.learners.catalog import LEARNERS
from rnad_core.rollout.decisions import from_trajectory
from rnad_core.training.loop import Trainer
from rnad_core.training.resume import load_progress, save_progress
from tests.kit import game_of, play, run_settings, same_arrays

OPTIMUM = 0.916761
LSTM = {"width": 16, "layers": 1, "hidden": [32]}
LESSONS = {
    "rnad": ("kuhn_poker", {"updates": 600}),
    "ppo": (
        "kuhn_poker",
        {
            "updates": 1_500,
            "magnet": "moving",
            "magnet_weight": 1,
            "magnet_every": 10,
            "entropy_bonus": 0.02,
            "export": "average",
        },
    ),
    "nfsp": ("kuhn_poker", {"updates": 5_000, "replay_size": 50_000}),
    "psro": ("kuhn_poker", {"updates": 5_000, "replay_size": 50_000}),
    "actor_critic": ("corridor", {"updates": 300, "learning_rate": 0.01, "network": LSTM}),
    "alphazero": (
        "nim(pile_sizes=1;2;3)",
        {
            "updates": 30,
            "checkpoint_every": 30,
            "random_moves": 3,
            "simulations": 8,
            "minibatch": 32,
            "replay_size": 500,
            "network": {"hidden": [32]},
        },
    ),
    "dqn": ("corridor", {"updates": 4_000, "replay_size": 1_000, "keep": "best", "log_every": 500}),
    "reinforce": ("corridor", {"updates": 300}),
    "cloning": ("corridor", {"updates": 300}),
}


@functools.cache
def trainer_of(learner):
    name, keys = LESSONS[learner]
    game, teacher = game_of(name), "heuristic" if name == "corridor" else "uniform"
    collected = from_trajectory(play(game, (rnad_core.make_agent(teacher, game),), 120))
    settings = run_settings(game, learner=learner, **{"log_every": 100} | keys)
    return game, Trainer(game, settings, Monitor(game, 10), collected)


@functools.cache
def finished(learner):
    game, trainer = trainer_of(learner)
    progress = trainer.start(0)
    while not trainer.is_finished(progress):
        progress = trainer.advance(progress)
    return game, *trainer.checkpoint(progress, final=True)[:2]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.slow
def test_it_learns(learner):
    game, agent, _ = finished(learner)
    if learner == "alphazero":
        assert rnad_core.nash_conv(game, with_search(agent, game, Search(8))) == 0
    if learner == "actor_critic":
        assert rnad_core.score(game, agent)["greedy_return"] == pytest.approx(OPTIMUM, abs=0.01)
    elif game.info.players == 2:
        assert rnad_core.nash_conv(game, agent) < 0.1
    else:
        assert rnad_core.score(game, agent)["greedy_return"] == pytest.approx(OPTIMUM, abs=1e-6)


@pytest.mark.parametrize(
    "learner", [pytest.param(x, marks=[pytest.mark.slow] * (x != "rnad")) for x in LEARNERS]
)
def test_ten_updates_are_five_and_a_resume_and_five(learner, tmp_path):
    _, trainer = trainer_of(learner)
    # DQN first has to fill its replay.
    start = trainer.advance(trainer.start(1), 200 if learner == "dqn" else 1)
    whole = trainer.advance(start, 10)
    save_progress(tmp_path / "half", trainer.advance(start, 5))
    resumed = trainer.advance(load_progress(tmp_path / "half", trainer.start(1)), 5)
    assert same_arrays(dataclasses.astuple(whole), dataclasses.astuple(resumed))
    assert whole.update == start.update + 10
    assert not same_arrays(trainer.export(whole), trainer.export(start))


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.slow
def test_its_checkpoint_plays_the_same(learner, tmp_path):
    game, agent, manifest = finished(learner)
    save_checkpoint(tmp_path / "final", agent, manifest)
    loaded = rnad_core.load_agent(tmp_path / "final")
    assert np.array_equal(policy_of(loaded, game.views), policy_of(agent, game.views))
