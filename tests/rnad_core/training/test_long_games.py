"""Compact states, micro-batches, and games that run on from one update to the next."""

import dataclasses

import jax
import numpy as np
import pytest

from rnad_core.agents.baselines.catalog import Uniform
from rnad_core.learners import micro_batches
from rnad_core.learners.rnad import returns
from rnad_core.learners.rnad.learner import Rnad
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.device import DeviceRollout
from rnad_core.settings import plain
from rnad_core.training.loop import Trainer
from rnad_core.training.resume import load_progress, save_progress
from tests.kit import game_of, play, random_agent, run_settings, same_arrays

TINY = "junqi(board=tiny)"


def test_a_standard_decision_is_stored_in_under_a_kilobyte():
    trajectory = jax.eval_shape(lambda: play(game_of("junqi"), (Uniform(),), 4))
    stored = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(trajectory))
    assert trajectory.valid.shape == (2_050, 4) and stored < 1_024 * trajectory.valid.size


def test_micro_batches_and_skipped_padding_give_the_whole_batchs_gradient(monkeypatch):
    game = game_of(TINY)
    agent = random_agent(game)
    trajectory = play(game, (agent,), 8, max_decisions=24)
    assert 0 < trajectory.cut.sum() < 8

    def gradient(size):
        learner = Rnad(
            run_settings(game, network=plain(agent.network), micro_batch=size), game.info
        )
        return jax.jit(lambda: learner._sampled(learner.init(agent.weights, None), trajectory))()

    found = [gradient(None), gradient(37)]
    monkeypatch.setattr(micro_batches, "_WIDE", 0)
    monkeypatch.setattr(micro_batches, "_FEWER", (trajectory.valid.sum().item() + 9) / 200)
    for whole, *others in zip(*map(jax.tree.leaves, [*found, gradient(None)]), strict=True):
        np.testing.assert_allclose(others, [whole] * 2, rtol=1e-3, atol=1e-4 * np.abs(whole).max())


def test_endless_play_is_whole_games_back_to_back():
    game, key, agents = game_of("kuhn_poker"), jax.random.key(0), (Uniform(),)
    rollout, parts = DeviceRollout(game, horizon=5), []
    playing = rollout.begin(agents, draw_deals(key, 2_000))
    carry_on = jax.jit(rollout.carry_on, static_argnums=4)
    for key in jax.random.split(jax.random.key(1), 6):
        playing, part = carry_on(agents, playing, draw_deals(key, 2_000), key, 5)
        assert part.valid.all() and part.cut.all()
        parts.append(part)
    last, reward = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("last", "reward")
    )
    assert np.array_equal(last, reward[..., 0] != 0)
    # Uniform Kuhn poker lasts 2.25 decisions, and pays the first player 0.125.
    assert last[10:].mean() == pytest.approx(1 / 2.25, abs=0.01)
    assert reward[last][:, 0].mean() == pytest.approx(0.125, abs=0.03)


@pytest.mark.parametrize(
    "estimate",
    [
        lambda *a: returns.vtrace(*a, trace_lambda=0.8, c_bar=1, rho_bar=2),
        lambda *a: returns.one_pass(*a, trace_lambda=0.8),
        lambda steps, _: returns.opponent_ratio(steps),
    ],
)
def test_games_in_one_column_are_judged_apart(estimate):
    rng, beyond = np.random.default_rng(0), np.float32([0.3, -0.3])
    numbers = np.float32(rng.uniform(0.5, 1.5, (4, 9)))
    reward = np.stack([numbers[0], -numbers[0]], -1)
    steps = returns.Steps(np.ones(9, bool), rng.integers(2, size=9), reward, *numbers[1:])
    first, second = (jax.tree.map(lambda x, s=s: x[s], steps) for s in (slice(4), slice(4, 9)))
    apart = np.concatenate([estimate(first, 0 * beyond), estimate(second, beyond)], -1)
    np.testing.assert_allclose(
        estimate(steps._replace(last=np.arange(9) == 3), beyond), apart, 1e-5
    )


def test_games_in_progress_survive_a_resume(tmp_path):
    game = game_of(TINY)
    keys = {"updates": 10, "batch_size": 8, "unroll": 7, "network": {"hidden": [8]}}
    trainer = Trainer(game, run_settings(game, **keys))
    whole = trainer.advance(trainer.start(0))
    save_progress(tmp_path / "half", trainer.advance(trainer.start(0), 5))
    resumed = trainer.advance(load_progress(tmp_path / "half", trainer.start(0)))
    assert same_arrays(dataclasses.astuple(whole), dataclasses.astuple(resumed))
    row = whole.rows[-1]
    assert row["decisions"] == 560 and 8 <= row["episodes"] <= 560 / 12 and row["cut_share"] == 0


@pytest.mark.parametrize("games", [64, 20_000], ids=["few rows used", "most rows used"])
def test_a_table_of_views_learns_alike_from_the_rows_in_use(monkeypatch, games):
    game, key = game_of("leduc_poker"), jax.random.key(0)
    agent = random_agent(game)
    settings = run_settings(game, network=plain(agent.network), critic="none")
    learner = Rnad(settings, game.info, game.views)
    played = DeviceRollout(game, 8).self_play_on_table(Uniform(), draw_deals(key, games), key)

    def gradient(wide):
        monkeypatch.setattr(micro_batches, "_WIDE", wide)
        return jax.jit(lambda x: learner._sampled(learner.init(agent.weights, None), x)[0])(played)

    for whole, part in zip(*(jax.tree.leaves(gradient(wide)) for wide in (10**9, 0)), strict=True):
        np.testing.assert_allclose(part, whole, rtol=1e-3, atol=1e-4 * np.abs(whole).max())
