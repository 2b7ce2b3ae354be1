"""Compact states, and games that run on from one update to the next."""

import dataclasses

import jax
import numpy as np
import pytest

from rnad_core.agents.base import Uniform
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.device import DeviceRollout
from rnad_core.training.loop import Trainer
from rnad_core.training.resume import load_progress, save_progress
from tests.kit import game_of, play, run_settings, same_arrays

TINY = "junqi(board=tiny)"


def test_a_standard_decision_is_stored_in_under_a_kilobyte():
    game = game_of("junqi")
    trajectory = jax.eval_shape(lambda: play(game, (Uniform(),), 4))
    stored = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(trajectory))
    assert stored < 1_024 * trajectory.valid.size and game.info.signature.view_bytes > 4 * 1_024


def test_endless_play_is_whole_games_back_to_back():
    game, key, agents = game_of("kuhn_poker"), jax.random.key(0), (Uniform(),)
    rollout, parts = DeviceRollout(game, horizon=5), []
    playing = rollout.begin(agents, draw_deals(key, 2_000))
    carry_on = jax.jit(rollout.carry_on, static_argnums=4)
    for key in jax.random.split(jax.random.key(1), 6):
        playing, part = carry_on(agents, playing, draw_deals(key, 2_000), key, 5)
        assert part.valid[:-1].all() and part.truncated.all()
        parts.append(part)
    last, reward = (
        np.concatenate([getattr(p, name)[:-1] for p in parts]) for name in ("last", "reward")
    )
    assert np.array_equal(last, reward[..., 0] != 0)
    # Uniform Kuhn poker lasts 2.25 decisions, and pays the first player 0.125.
    assert last[10:].mean() == pytest.approx(1 / 2.25, abs=0.01)
    assert reward[last][:, 0].mean() == pytest.approx(0.125, abs=0.03)


def test_games_in_progress_survive_a_resume(tmp_path):
    game = game_of(TINY)
    keys = {"updates": 10, "batch_size": 8, "unroll": 7, "network": {"hidden": [8]}}
    trainer = Trainer(game, run_settings(game, **keys))
    whole = trainer.advance(trainer.start(0))
    save_progress(tmp_path / "half", half := trainer.advance(trainer.start(0), 5))
    resumed = trainer.advance(load_progress(tmp_path / "half", trainer.start(0)))
    assert same_arrays(dataclasses.astuple(whole), dataclasses.astuple(resumed))

    # Deployment alone outlasts an unroll, so only a game that is carried on can end.
    assert game.facts.placements > keys["unroll"] and whole.rows[-1]["episodes"] > 0
    afresh = dataclasses.replace(half, playing=trainer.start(0).playing)
    assert not same_arrays(trainer.advance(afresh).state, whole.state)
