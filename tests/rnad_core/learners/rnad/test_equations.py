import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnad_core.batch import Batch
from rnad_core.learners.parts.optimizers import averaged
from rnad_core.learners.rnad.equations import Steps, centred_logits, neurd_loss, phase, vtrace
from rnad_core.learners.rnad.recipe.equations import opponent_ratio, spring_force, td_errors
from rnad_core.networks.base import Output
from rnad_core.networks.prediction import Prediction


def one_pass(steps, end, lam, discount=1.0):
    """A batch ends with a step that holds where its game stands."""
    blank = jax.tree.map(lambda x: jnp.zeros_like(x[:1]), steps)._replace(value=end[None, :, 0])
    s = jax.tree.map(lambda x, y: jnp.concatenate([x, y]), steps, blank)
    known = s._asdict() | {"own": s.valid, "truncated": jnp.ones(1, bool)}
    batch = Batch(**{x.name: known.get(x.name) for x in dataclasses.fields(Batch)})
    td_error = td_errors(batch, s, s.value, lam, discount)[:-1]
    return steps.valid * (steps.value - steps.penalty + steps.ratio * td_error), td_error


ESTIMATORS = {
    "vtrace": jax.jit(lambda steps, end, lam: vtrace(steps, end, lam, 1.0, 2.0)),
    "one_pass": jax.jit(one_pass),
}


def on_policy_game(seed, length, time=8):
    """A batch of one."""
    rng = np.random.default_rng(seed)
    valid = np.arange(time)[:, None] < length
    reward, penalty, value = rng.normal(size=(3, time, 1)).astype(np.float32)
    reward, mover = np.stack([reward * valid, -reward * valid], -1), rng.integers(2, size=(time, 1))
    return Steps(valid, valid & False, mover, reward, penalty, np.ones((time, 1)), value)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@given(seed=st.integers(0, 999), length=st.integers(1, 8), beyond=st.sampled_from([0.0, 0.7]))
def test_on_policy_targets_are_the_penalised_return(estimator, seed, length, beyond):
    """With the value of a truncated game standing in for the rest of it."""
    steps = on_policy_game(seed, length)
    side = 1 - 2 * steps.mover
    paid = (steps.reward[..., 0] - side * steps.penalty) * steps.valid
    to_go = side * (np.cumsum(paid[::-1], 0)[::-1] + beyond)

    target, td_error = ESTIMATORS[estimator](steps, np.float32([[beyond, -beyond]]), 1.0)
    np.testing.assert_allclose(target, to_go * steps.valid, atol=1e-5)
    wanted = (to_go + steps.penalty - steps.value) * steps.valid
    np.testing.assert_allclose(td_error, wanted, atol=1e-5)


@pytest.mark.parametrize(
    "estimate",
    [*ESTIMATORS.values(), jax.jit(lambda steps, *_: opponent_ratio(steps))],
    ids=[*ESTIMATORS, "opponent_ratio"],
)
def test_games_in_one_column_are_judged_apart(estimate):
    ratio, end = np.float32(np.linspace(0.5, 1.5, 9))[:, None], np.float32([[0.3, -0.3]])
    steps = on_policy_game(0, 9, time=9)._replace(ratio=ratio)
    first, second = (jax.tree.map(lambda x, s=s: x[s], steps) for s in (slice(4), slice(4, 9)))
    apart = np.concatenate([estimate(first, 0 * end, 0.8), estimate(second, end, 0.8)], -2)
    joined = steps._replace(last=np.arange(9)[:, None] == 3)
    np.testing.assert_allclose(estimate(joined, end, 0.8), apart, 1e-5)


def test_a_discount_shrinks_a_win_by_its_distance():
    time, zero = jnp.arange(4)[:, None], jnp.zeros((4, 1))
    reward = (time == 3)[..., None] * jnp.array([1.0, -1.0])
    steps = Steps(time >= 0, time == 3, time % 2, reward, zero, zero + 1, zero)
    found, _ = one_pass(steps, jnp.zeros((1, 2)), 1.0, 0.5)
    assert found.ravel().tolist() == [0.125, -0.25, 0.5, -1]


def test_opponent_ratio_multiplies_only_the_opponents_earlier_steps():
    steps = on_policy_game(0, 5, time=5)._replace(
        mover=np.array([[0, 1, 1, 0, 1]]).T, ratio=np.array([[2.0, 3.0, 5.0, 7.0, 11.0]]).T
    )
    assert opponent_ratio(steps).ravel().tolist() == [1, 2, 2, 15, 14]


def test_logits_centre_on_the_legal_actions_alone():
    output, legal = Output(jnp.array([[5.0, 5, 0, 0]]), None), jnp.array([[1, 1, 0, 0]], bool)
    assert centred_logits(Prediction.of(output, legal)).tolist() == [[0, 0, 0, 0]]


def test_beta_drops_only_forces_that_push_outwards():
    centred, push = jnp.array([3.0, 3, -3, -3, 0, 0]), jnp.array([1.0, -1, 1, -1, 1, -1])
    assert (-jax.grad(neurd_loss)(centred, push, 2)).tolist() == [0, -1, 1, 0, 1, -1]


def test_past_the_gap_a_spring_draws_a_legal_logit_back():
    logits, legal = jnp.array([[0.0, -4, -7, 50, -50]]), jnp.array([[1, 1, 1, 0, 0]], bool)
    assert spring_force(logits, legal, gap=5, spring=0.25).tolist() == [[0, 0, 0.5, 0, 0]]


def test_iterations_start_where_the_sizes_say():
    swaps = np.flatnonzero(phase(jnp.arange(46), [3, 5, 10], [2, 4, 1])[1])
    assert (swaps + 1).tolist() == [3, 6, 11, 16, 21, 26, 36, 46]
    assert np.flatnonzero(phase(jnp.arange(30), [10], [])[1]).tolist() == [9, 19, 29]


def test_a_schedule_longer_than_32_bits_does_not_wrap():
    assert phase(jnp.int32(10**9 - 1), [10**9, 5], [10**9, 1])[1]


@pytest.mark.parametrize("rate", [1e-7, 0.2, 1.0])
def test_the_average_is_a_weighted_mean_of_the_trained_weights_alone(rate):
    online, average = np.float32([3, 5, 4, 9]), np.float32(1_000)
    for update, weights in enumerate(online):
        average = averaged(average, weights, rate, jnp.int32(update))
        shares = (1 - rate) ** np.arange(update + 1)[::-1]
        assert average == pytest.approx(np.average(online[: update + 1], weights=shares), rel=1e-4)
