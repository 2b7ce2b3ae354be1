"""Several devices, worker processes and lagging actors."""

import dataclasses
import re
from unittest import mock

import jax
import numpy as np
import pytest

import rnad_core
from rnad_core import devices
from rnad_core.agents.base import Uniform
from rnad_core.catalog.agents import make_opponent
from rnad_core.learners.rnad.recipe.learner import Rnad
from rnad_core.training import updates
from rnad_core.training.loop import Trainer
from rnad_core.training.placement import explaining_memory
from rnad_core.training.progress import carry_of
from rnad_core.training.resume import load_progress, save_progress
from rnad_core.training.workers import InWorkers
from rnad_core.types import take
from tests.kit import game_of, learner_of, play, random_agent, run_settings, same_arrays

SMALL = {"network": {"kind": "mlp", "hidden": [16], "shared_torso": False}, "batch_size": 32}
NIM = "nim(pile_sizes=2;3)"


@pytest.mark.parametrize(
    ("learner", "keys"),
    [
        ("rnad", {"critic_hidden": [8]}),
        pytest.param("rnad", {"optimizer": "adam", "critic": "none"}, marks=pytest.mark.slow),
        ("ppo", {"epochs": 1, "minibatches": 1, "magnet": "uniform"}),
        pytest.param("reinforce", {}, marks=pytest.mark.slow),
    ],
)
def test_four_devices_find_the_gradient_that_one_does(learner, keys):
    """The optimisers' moments hold the gradient, and SOAP's covariances its products."""
    game = game_of("leduc_poker")
    built, plan = learner_of(game, learner=learner, **SMALL | {"batch_size": 128}, **keys)
    agent = random_agent(game)
    whole = play(game, (agent,), 128, privileged=True)

    def moments(state, whole):
        def share(x):
            return devices.own_share(x.swapaxes(0, 1)).swapaxes(0, 1)

        steps = ("row", "mover", "action", "behaviour", "reward", "valid")
        own = {x: share(getattr(whole, x)) for x in steps}
        rows = own.pop("row").ravel()
        own |= {x: take(getattr(whole, x), rows) for x in ("views", "policy", "states")}
        own["row"] = np.arange(len(rows)).reshape(own["valid"].shape)
        part = dataclasses.replace(whole, **own, truncated=devices.own_share(whole.truncated))
        after, _ = built.update(state, plan.batch(part, None))
        named = {jax.tree_util.keystr(path): x for path, x in jax.tree.leaves_with_path(after)}
        return [x for name, x in named.items() if re.search(r"\.(mu|first|covar|reach)", name)]

    state = built.init(agent.weights, jax.random.key(1))
    one = jax.jit(moments)(state, whole)
    four = jax.jit(devices.spread(moments, devices.mesh_of(jax.devices()[:4])))(state, whole)
    assert max(np.abs(part).max() for part in one) > 1e-3
    for alone, shared in zip(one, four, strict=True):
        np.testing.assert_allclose(shared, alone, atol=1e-6, rtol=1e-3)


@pytest.mark.parametrize(
    ("learner", "keys"),
    [
        ("dqn", {"unroll": 4, "replay_size": 99}),
        ("alphazero", {"simulations": 2, "replay_size": 99}),
    ],
)
@pytest.mark.slow
def test_learners_with_a_replay_stay_alike_on_every_device(learner, keys, monkeypatch):
    game = game_of(NIM)
    trainer = Trainer(game, run_settings(game, learner=learner, devices=2, **SMALL, **keys))
    start = trainer.start(0, opponent=Uniform() if learner == "dqn" else None)
    monkeypatch.setattr(type(trainer._updater.placement), "fetch", lambda self, tree: tree)
    carry, _ = trainer._updater.run(start, 3)
    first, second = (jax.tree.map(lambda x, i=i: x.addressable_data(i), carry) for i in range(2))
    assert same_arrays(first, second) and first.state.replay.filled == 99
    assert not same_arrays(trainer._learner.export(first.state), trainer.export(start))


@pytest.mark.slow
def test_actors_eight_updates_behind_still_solve_kuhn_and_nothing_compiles_twice():
    game = game_of("kuhn_poker")
    trainer = Trainer(game, run_settings(game, updates=2_000, actor_lag=8, batch_size=128))
    past = [trainer.start(0)]
    compiled = updates.compiled_updates._cache_size()
    for _ in range(10):
        past.append(trainer.advance(past[-1], 1))
    (actor,), _ = updates.lineup(trainer._learner, None, carry_of(past[10]))
    assert same_arrays(actor.agent.weights, past[2].state.online)
    progress = past[-1]
    while not trainer.is_finished(progress):
        progress = trainer.advance(progress)
    assert rnad_core.nash_conv(game, trainer.export(progress)) < 0.05
    assert updates.compiled_updates._cache_size() == compiled + 1


ARMIES = "junqi(board=tiny,moves=whole)"
OVERLAPPED = {
    "exploration that falls": ("kuhn_poker", "host", {"learner": "dqn", "opponent": "uniform"}),
    "its past": ("phantom_ttt", "auto", {"opponent": "past", "checkpoint_every": 2}),
    "learned deployments": (ARMIES, "auto", {}),
}


@pytest.mark.parametrize(
    "case", [pytest.param(x, marks=[pytest.mark.slow] * (i > 0)) for i, x in enumerate(OVERLAPPED)]
)
def test_a_batch_that_is_played_ahead_does_not_depend_on_the_pauses(case, tmp_path):
    name, backend, keys = OVERLAPPED[case]
    game = game_of(name, backend=backend)
    keys = keys if name == ARMIES else SMALL | keys | {"actor_lag": 1}
    settings = run_settings(game, **keys | {"updates": 8, "log_every": 4})
    trainer = Trainer(game, settings)
    whole = single = start = trainer.start(0, opponent=make_opponent(settings.pool, game))
    while not trainer.is_finished(whole):
        whole = trainer.advance(whole, 3)
    for _ in range(8):
        single = trainer.advance(single, 1)
        assert single.ahead or single.update % settings.checkpoint_every == 0
        save_progress(tmp_path / "state", single)
        single = load_progress(tmp_path / "state", start)
    assert same_arrays(*((x.state, x.actors, x.playing) for x in (whole, single)))
    assert whole.rows == single.rows


@pytest.mark.slow
def test_overlapped_play_gives_what_one_loop_with_that_lag_gives():
    game, found = game_of(ARMIES), []
    for plan in ("flat", "dense"):
        trainer = Trainer(game, run_settings(game, plan=plan, updates=3, log_every=3))
        found.append(trainer.advance(trainer.start(0)))
    assert found[0].ahead and not found[1].ahead
    assert same_arrays(found[0].playing, found[1].playing)
    assert found[0].rows[-1] == pytest.approx(found[1].rows[-1], rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("lag", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_what_the_start_compiles_is_not_traced_or_compiled_again(lag, caplog):
    game = game_of("phantom_ttt")
    trainer = Trainer(game, run_settings(game, updates=77, actor_lag=lag, unroll=4, **SMALL))
    with mock.patch.object(Rnad, "update", autospec=True, side_effect=Rnad.update) as traced:
        start = trainer.start(0, compiling=True)
        with jax.log_compiles():
            assert trainer.advance(start, 1).update == 1
    assert traced.call_count == 1
    assert not re.search("compilation of .*(compiled_updates|take_step)", caplog.text)


@pytest.mark.slow
def test_the_number_of_workers_changes_no_game():
    game = game_of("leduc_poker", backend="host")
    agents, shared = (random_agent(game),), InWorkers(game, 2)
    for games in (1, 25):
        assert same_arrays(play(game, agents, games), play(shared, agents, games))


@pytest.mark.parametrize(
    ("name", "keys", "reason"),
    [
        ("kuhn_poker", {"device": "gpu"}, "finds no GPU; on a machine that has one, install"),
        ("kuhn_poker", {"devices": 8}, "JAX finds 4, not 8"),
        ("kuhn_poker", {"devices": 3}, "batch_size: .* a multiple of 3"),
        ("kuhn_poker", {"workers": 2}, "not stepped on the host"),
        ("chess", {"devices": 2}, "use workers"),
        ("chess", {"batch_size": 1_000_000}, "batch_size: that needs over"),
        (
            "kuhn_poker",
            {"actor_lag": 64, "network": {"hidden": [16_384] * 30}},
            "network: that needs over",
        ),
    ],
)
def test_what_this_machine_cannot_do_is_refused(name, keys, reason):
    with pytest.raises(rnad_core.RnadError, match=reason):
        rnad_core.train(game_of(name), updates=1, **keys)


def test_running_out_of_memory_names_the_keys():
    with pytest.raises(rnad_core.RnadError, match="lower batch_size"), explaining_memory():
        jax.numpy.zeros((2**24, 2**24)).block_until_ready()
