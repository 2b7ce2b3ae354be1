"""The published algorithm, against the numbers of OpenSpiel 1.5 in tests/reference."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rnad_core import storage
from rnad_core.agents.network import Rounding
from rnad_core.batch.plans import Plan
from rnad_core.learners.rnad.equations import Steps, action_values, phase, vtrace
from rnad_core.learners.rnad.learner import Published
from rnad_core.learners.rnad.recipe.learner import Rnad
from rnad_core.networks.base import Output
from rnad_core.networks.prediction import Prediction, StepIndex
from rnad_core.rollout.trajectory import Trajectory
from rnad_core.types import View
from tests.kit import batch_of, game_of, run_settings, update, with_signature


def rows(array):
    return jnp.asarray(array.reshape(-1, *array.shape[2:]))


@pytest.fixture(scope="module")
def trajectory(expected):
    games = expected("games")
    time, batch = games["valid"].shape
    assert (games["mover"][1:] == games["mover"][:-1]).mean() > 0.3, "turns should be uneven"
    taken = np.take_along_axis(games["behaviour"], games["action"][..., None], -1)[..., 0]
    return Trajectory(
        views=View(rows(games["observation"]), rows(games["legal"])),
        policy=rows(games["behaviour"]),
        row=jnp.arange(time * batch).reshape(time, batch),
        behaviour=jnp.where(games["valid"], taken, 1.0),
        **{name: jnp.asarray(games[name]) for name in ("mover", "action", "reward", "valid")},
        truncated=jnp.zeros(batch, bool),
    )


@pytest.mark.parametrize("case", [0, 1])
def test_targets_action_values_and_losses(expected, trajectory, case):
    given, wanted = expected("loss"), expected(f"loss/{case}")
    trace_lambda, c_bar, rho_bar = wanted["settings"]
    settings = run_settings(
        game_of("leduc_poker"),
        variant="published",
        iteration_sizes=[10],
        advantage_clip=5,
        trace_lambda=trace_lambda,
        c_bar=c_bar,
        rho_bar=rho_bar,
    )
    learner, value = Published(settings, game_of("leduc_poker").info), given["target_value"]
    state = learner.init({}, None)._replace(update=jnp.int32(3))  # α = 0.6

    @jax.jit
    def compute():
        batch, index = (
            batch_of(game_of("leduc_poker"), trajectory),
            StepIndex(None, trajectory.action),
        )
        online, *anchors = (
            Prediction.of(
                Output(rows(given[x]), rows(given["value"])), trajectory.views.legal, index
            )
            for x in ("logits", "anchor", "old_anchor")
        )
        game = online.per_view(
            lambda *policies: learner.regularise(state.update, *policies), *anchors
        )
        steps, end = Steps.of(batch, game, value), batch.bootstrap(value)
        target, td_error = vtrace(steps, end, trace_lambda, c_bar, rho_bar)
        q = action_values(batch, value[..., None], game.penalties, td_error)
        return target, q, learner.loss(state, batch, anchors, value, online)[1]

    (target, q, losses), valid = compute(), np.asarray(trajectory.valid)
    close = {"rtol": 1e-4, "atol": 1e-4}
    np.testing.assert_allclose(target, wanted["value_target"], **close)
    np.testing.assert_allclose(q[valid], wanted["action_values"][valid], **close)
    for name in ("value_loss", "policy_loss"):
        assert losses[name] == pytest.approx(wanted[name], rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "export"),
    [(Published, "target"), (Rnad, "target"), (Rnad, "average")],
    ids=["published", "as the catalogue runs it", "the recipe's code with its changes off"],
)
def test_seven_whole_updates_give_the_same_weights(expected, trajectory, kind, export):
    game = game_of("leduc_poker")
    settings = run_settings(
        game,
        variant="published",
        network={"hidden": [8, 8]},
        learning_rate=0.01,
        tau=0.3,
        export=export,
        iteration_sizes=[3],
        round_from=4,  # The reference starts on the update after the one that it is given.
    )
    learner = kind(settings, with_signature(game, observation_shape=(30,)))
    template = jax.eval_shape(
        lambda: settings.network.init(jax.random.key(0), learner.game.signature)
    )
    state = learner.init(storage.unflatten(template, expected("updates/start")), None)
    plan, losses = Plan("dense", learner.game, None), []
    for _ in expected("updates")["losses"]:
        state, metrics = update(learner, plan, state, trajectory)
        losses.append(metrics["value_loss"] + metrics["policy_loss"])

    np.testing.assert_allclose(losses, expected("updates")["losses"], rtol=1e-4)
    sets = {"online": state.online, "target": state.target}
    sets |= {"anchor": state.anchor.weights, "old_anchor": state.old_anchor.weights}
    for name, weights in sets.items():
        for part, array in storage.flatten(weights).items():
            np.testing.assert_allclose(array, expected(f"updates/{name}")[part], atol=2e-5)


@pytest.mark.parametrize("case", range(3))
def test_schedule(expected, case):
    wanted = expected(f"schedule/{case}")
    alpha, swap = phase(jnp.arange(70), wanted["sizes"].tolist(), wanted["repeats"].tolist())
    np.testing.assert_allclose(alpha, wanted["alpha"], atol=1e-6)
    np.testing.assert_array_equal(swap, wanted["swap"])


@pytest.mark.parametrize("case", range(5))
def test_rounding(expected, case):
    wanted = expected(f"rounding/{case}")
    threshold, levels = wanted["settings"]
    found = Rounding(threshold, int(levels))(expected("rounding")["policy"])
    np.testing.assert_allclose(found, wanted["rounded"], atol=1e-6)
