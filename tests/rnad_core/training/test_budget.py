"""A run's budget in decisions, and the schedules that follow it."""

import dataclasses

import jax.numpy as jnp
import numpy as np
import pytest

from rnad_core import RnadError
from rnad_core.learners.catalog import LEARNERS, resolve_run
from rnad_core.learners.reinforce import Reinforce
from rnad_core.training.loop import Trainer
from tests.kit import finish, game_of, learner_of, run_settings, same_arrays


class Telling(Reinforce):
    def update(self, state, batch):
        return state, {"share": -jnp.log2(self.decayed(1.0, 0.5, 0))}


def trainer_of(budget, backend="tree", **keys):
    game = game_of("kuhn_poker", backend=backend)
    keys = {"learner": "reinforce", "batch_size": 8, "network": {"hidden": []}} | keys
    return Trainer(game, run_settings(game, updates=None, decisions=budget, **keys))


@pytest.mark.parametrize("backend", ["tree", pytest.param("host", marks=pytest.mark.slow)])
def test_a_run_ends_with_the_update_that_spends_its_budget(backend, monkeypatch):
    monkeypatch.setitem(LEARNERS, "telling", Telling)
    trainer = trainer_of(200, backend, learner="telling", log_every=1)
    rows = finish(trainer, trainer.start(0)).rows
    counts = np.array([row["decisions"] for row in rows])
    assert counts[-2] < 200 <= counts[-1] and len(set(np.diff(counts))) > 1
    np.testing.assert_allclose([row["share"] for row in rows[1:]], counts[:-1] / 200, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("spent", [0, 2**16 - 100, 2**33 - 100])
def test_chunks_do_not_matter_even_past_32_bits(spent):
    trainer = trainer_of(spent + 500, learner="ppo", batch_size=8, log_every=10**6)
    start = dataclasses.replace(trainer.start(0), decisions=spent)
    whole, by_ones = finish(trainer, start), finish(trainer, start, 1)
    assert same_arrays(whole.state, by_ones.state) and whole.rows == by_ones.rows
    assert 500 <= whole.decisions - spent < 524 and whole.rows[-1]["update"] == whole.update


def test_a_decay_is_geometric():
    learner, _ = learner_of(game_of("kuhn_poker"), updates=100)
    found = learner.decayed(8, 0.25, jnp.array([0, 50, 100]))
    np.testing.assert_allclose(found, [8, 4, 2], rtol=1e-6)


def test_defaults_follow_the_expected_length_and_a_file_gets_no_updates():
    game = game_of("junqi(board=tiny)")
    settings = run_settings(game, updates=None, decisions="2.048e6", batch_size=64, unroll=32)
    assert settings == dataclasses.replace(run_settings(game, updates=1_000), decisions=2_048_000)
    assert resolve_run(settings.as_params(), game.info) == settings


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({}, "give either updates or decisions"),
        ({"updates": 5, "decisions": 100}, "give either updates or decisions"),
        ({"decisions": 0}, "decisions: 0"),
        ({"decisions": 1e14}, "decisions: too many"),
        ({"decisions": 100, "estimator": "exact"}, "decisions: .* give updates"),
        ({"decisions": 100, "learner": "cloning"}, "decisions: .* give updates"),
    ],
    ids=str,
)
def test_a_budget_that_cannot_be_kept_is_refused(keys, reason):
    with pytest.raises(RnadError, match=reason):
        resolve_run({"learner": "rnad"} | keys, game_of("kuhn_poker").info)


def test_a_larger_budget_goes_into_a_larger_batch_up_to_a_limit():
    small, medium, large, vast = (
        run_settings(game_of("kuhn_poker"), updates=None, decisions=decisions).batch_size
        for decisions in (1e5, 4e7, 1e11, 1e12)
    )
    assert small < medium < large == vast
