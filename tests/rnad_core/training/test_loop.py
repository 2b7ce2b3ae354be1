"""What every learner must do in the loop."""

import jax
import pytest

import rnad_core
from rnad_core import RnadError
from rnad_core.errors import DivergedError
from rnad_core.evaluation.monitor import Monitor
from rnad_core.rollout.decisions import from_trajectory
from rnad_core.rollout.device import DeviceRollout
from rnad_core.training import updates
from rnad_core.training.loop import Trainer
from rnad_core.training.resume import load_progress, save_progress
from tests.kit import finish, game_of, play, run_settings, same_arrays


@pytest.mark.parametrize(
    ("learner", "backend", "batch_size"),
    [
        pytest.param("rnad", "tree", 1, marks=pytest.mark.slow),
        ("rnad", "tree", 32),
        ("rnad", "host", 32),
        ("dqn", "host", 32),
    ],
)
def test_a_resumed_run_equals_a_whole_one_however_it_is_divided(
    tmp_path, learner, backend, batch_size
):
    game = game_of("kuhn_poker", backend=backend)
    trainer = Trainer(game, run_settings(game, learner=learner, updates=25, batch_size=batch_size))
    whole = finish(trainer, trainer.start(5))
    compiled = updates.compiled_updates._cache_size()

    save_progress(tmp_path / "state", trainer.advance(trainer.advance(trainer.start(5)), 3))
    resumed = load_progress(tmp_path / "state", trainer.start(0))
    assert resumed.update == 13
    resumed = finish(trainer, resumed, at_most=4)
    assert same_arrays(resumed.state, whole.state) and resumed.rows == whole.rows
    assert [row["update"] for row in whole.rows] == [0, 10, 20, 25]
    assert not same_arrays(finish(trainer, trainer.start(6)).state, whole.state)
    assert updates.compiled_updates._cache_size() == compiled


def test_one_program_plays_the_monitors_games_in_both_seats_and_at_every_row():
    game, before = game_of("connect_four"), DeviceRollout.match._cache_size()
    keys = {"learner": "reinforce", "batch_size": 2, "network": {"kind": "mlp", "hidden": [3]}}
    trainer = Trainer(game, run_settings(game, updates=2, log_every=1, **keys), Monitor(game, 6))
    assert len(finish(trainer, trainer.start(0)).rows) == 3
    assert DeviceRollout.match._cache_size() == before + 1


@pytest.mark.slow
def test_the_recipe_nearly_solves_kuhn():
    game = game_of("kuhn_poker")
    assert rnad_core.nash_conv(game, rnad_core.train(game, updates=1_500)) < 0.05


@pytest.mark.slow
def test_the_published_algorithm_converges_on_kuhn_at_a_higher_rate():
    game = game_of("kuhn_poker")
    agent = rnad_core.train(
        game,
        variant="published",
        updates=4_000,
        network={"kind": "table"},
        learning_rate=0.01,
        tau=0.02,
        beta=4,
        iteration_sizes=[200],
    )
    assert rnad_core.nash_conv(game, agent) < 0.1


def test_rows_count_what_was_played():
    rows = []
    keys = {"batch_size": 50, "max_decisions": 2, "learning_rate": 0}
    rnad_core.train(game_of("kuhn_poker"), updates=40, on_metrics=rows.append, **keys)
    last = rows[-1]
    assert [row["update"] for row in rows] == [0, 10, 20, 30, 40]
    assert (last["episodes"], last["decisions"], last["episode_length"]) == (2_000, 4_000, 2)
    assert last["cut_share"] == pytest.approx(0.25, abs=0.06)
    assert (last["entropy"], last["kl_to_anchor"]) == pytest.approx((0.693147, 0), abs=1e-5)
    assert last["nash_conv"] == pytest.approx(11 / 12)


@pytest.mark.slow
def test_offline_updates_learn_from_the_collected_games():
    game = game_of("kuhn_poker")
    settings = run_settings(game, updates=12, offline_updates=10, batch_size=32)
    collected = from_trajectory(
        play(game, (rnad_core.make_agent("uniform", game),), 64, max_decisions=1)
    )
    trainer = Trainer(game, settings, collected=collected)
    _, offline, online = finish(trainer, trainer.start(0)).rows
    assert (offline["episode_length"], offline["cut_share"]) == (1, 1)
    assert online["episode_length"] > 2
    with pytest.raises(RnadError, match="need collected games"):
        Trainer(game, settings)


@pytest.mark.parametrize("backend", ["tree", "host"])
def test_divergence_names_the_first_bad_update(backend):
    game = game_of("kuhn_poker", backend=backend)
    trainer = Trainer(game, run_settings(game, learning_rate=1e30, batch_size=32))
    with pytest.raises(DivergedError, match="at update 2,"):
        trainer.advance(trainer.start(0))
    assert jax.tree.all(
        jax.tree.map(lambda x: (x == x).all(), trainer.advance(trainer.start(0), 1).state)
    )


def test_a_run_keeps_to_its_own_device_whatever_the_default_is():
    game, (home, other) = game_of("kuhn_poker"), jax.devices()[:2]
    seen = []

    def monitor(agent, previous, solve):
        seen.append(jax.numpy.zeros(()).device)
        return {}

    with jax.default_device(other):
        trainer = Trainer(
            game, run_settings(game, updates=25, batch_size=32, device="cpu"), monitor
        )
        start = trainer.start(0)
        states = start.state, trainer.advance(start).state
    assert {x.device for x in jax.tree.leaves(states)} == {home} and seen == [home, home]
