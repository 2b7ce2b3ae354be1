"""R-NaD's loss on a trajectory, given what each network says of its views."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from rnad_core.agents.baselines import uniform_policy
from rnad_core.learners.base import decayed
from rnad_core.learners.experience import values_beyond
from rnad_core.learners.rnad import neurd, returns
from rnad_core.learners.rnad.schedule import phase
from rnad_core.learners.rnad.settings import RnadSettings
from rnad_core.networks.base import Output, entropy, log_policy, policy
from rnad_core.types import Metrics, Trajectory


class Fixed(NamedTuple):
    """What the networks that are not being trained say of the trajectory's views."""

    target_value: Float[Array, " N"]
    anchor_log_policy: Float[Array, "N A"]
    old_anchor_log_policy: Float[Array, "N A"]


class Targets(NamedTuple):
    """One row for each listed decision."""

    value: Float[Array, " D"]
    action_values: Float[Array, "D A"]
    weight: Float[Array, " D"]
    """Sums to one over each player's decisions, apart from the correction for exploring."""


def rnad_loss(
    online: Output,
    fixed: Fixed,
    trajectory: Trajectory,
    update: Int[Array, ""],
    settings: RnadSettings,
) -> tuple[Float[Array, ""], Metrics]:
    """The value loss plus the policy loss. Rewards are taken as they stand in the trajectory."""
    logits, legal = jax.lax.stop_gradient(online.logits), trajectory.views.legal
    pi, log_pi = policy(logits, legal), log_policy(logits, legal)
    goal = targets(logits, fixed, trajectory, update, settings)
    rows, valid = trajectory.listed(trajectory.row), trajectory.listed(trajectory.valid)

    centred = neurd.centre(online.logits, legal)[rows]
    force = neurd.advantages(goal.action_values, pi[rows], settings.advantage_clip)
    if settings.force == "softmax":
        force = pi[rows] * force
    if settings.logit_bound == "gap":
        force = neurd.bound_by_gap(force, centred, legal[rows], settings.gap, settings.spring)
    else:
        force = neurd.bound_about_mean(force, centred, settings.beta)

    def over_decisions(by_view: Float[Array, " N"]) -> Float[Array, ""]:
        return jnp.mean(by_view[rows], where=valid)

    metrics = {
        "value_loss": jnp.sum(goal.weight * (online.value[rows] - goal.value) ** 2),
        "policy_loss": jnp.sum(goal.weight * neurd.policy_loss(centred, force)),
        "entropy": over_decisions(entropy(logits, legal)),
        "kl_to_anchor": over_decisions(jnp.sum(pi * (log_pi - fixed.anchor_log_policy), -1)),
    }
    return metrics["value_loss"] + metrics["policy_loss"], metrics


def targets(
    logits: Float[Array, "N A"],
    fixed: Fixed,
    trajectory: Trajectory,
    update: Int[Array, ""],
    settings: RnadSettings,
) -> Targets:
    legal, row, valid = trajectory.views.legal, trajectory.row, trajectory.valid
    pi = policy(logits, legal)
    if settings.round_from is not None:
        pi = jnp.where(update >= settings.round_from, settings.rounding(pi), pi)
    penalties = _penalties(log_policy(logits, legal), legal, fixed, update, settings)
    behaviour = jnp.where(valid, trajectory.behaviour[row, trajectory.action], 1.0)
    steps = returns.Steps(
        valid=valid,
        mover=trajectory.mover,
        reward=trajectory.reward,
        penalty=jnp.sum(pi * penalties, -1)[row],
        ratio=jnp.where(valid, pi[row, trajectory.action] / behaviour, 1.0),
        value=fixed.target_value[row],
        last=trajectory.last,
    )
    beyond = values_beyond(trajectory, fixed.target_value)
    estimates = jax.vmap(functools.partial(_estimate, settings=settings), (1, 0), 1)(steps, beyond)

    turns = [jnp.sum(valid & (steps.mover == player)) for player in range(2)]
    weight = valid / jnp.maximum(jnp.where(steps.mover == 0, turns[0], turns[1]), 1)
    if settings.exploration > 0:
        weight *= jax.vmap(returns.opponent_ratio, 1, 1)(steps)

    listed = trajectory.listed
    q = neurd.action_values(
        listed(steps.value),
        penalties[listed(row)],
        listed(trajectory.action),
        jnp.where(listed(valid), listed(behaviour), 1.0),
        listed(estimates.surprise),
    )
    return Targets(listed(estimates.value_target), q, listed(weight))


def _penalties(
    log_pi: Float[Array, "N A"],
    legal: Array,
    fixed: Fixed,
    update: Int[Array, ""],
    settings: RnadSettings,
) -> Float[Array, "N A"]:
    """`η·L(a)`, plus the weak pull towards the uniform policy. Zero on illegal actions."""
    alpha = phase(update, settings.iteration_sizes, settings.iteration_repeats).alpha
    log_anchor = alpha * fixed.anchor_log_policy + (1 - alpha) * fixed.old_anchor_log_policy
    log_uniform = jnp.log(jnp.where(legal, uniform_policy(legal), 1.0))
    eta = decayed(settings.eta, settings.eta_decay, update, settings.updates)
    pull = decayed(
        settings.uniform_penalty, settings.uniform_penalty_decay, update, settings.updates
    )
    return eta * (log_pi - log_anchor) + pull * (log_pi - log_uniform)


def _estimate(
    steps: returns.Steps, beyond: Float[Array, " P"], settings: RnadSettings
) -> returns.Estimates:
    if settings.returns == "one_pass":
        return returns.one_pass(steps, beyond, trace_lambda=settings.trace_lambda)
    return returns.vtrace(
        steps,
        beyond,
        trace_lambda=settings.trace_lambda,
        c_bar=settings.c_bar,
        rho_bar=settings.rho_bar,
    )
