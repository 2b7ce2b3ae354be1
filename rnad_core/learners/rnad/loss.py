"""R-NaD's loss on a trajectory, given what each network says of its views."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rnad_core import devices
from rnad_core.agents.baselines.catalog import uniform_policy
from rnad_core.learners.base import decayed
from rnad_core.learners.parts.experience import values_beyond
from rnad_core.learners.rnad import neurd, returns
from rnad_core.learners.rnad.exact import Levels
from rnad_core.learners.rnad.schedule import phase
from rnad_core.learners.rnad.settings import RnadSettings
from rnad_core.networks.base import Output, entropy, log_policy, policy
from rnad_core.types import Metrics, Trajectory, count_of, mean_where

_REACH_RATE = 0.01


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
    surprise: Float[Array, "T B"]


class Findings(NamedTuple):
    metrics: Metrics
    surprise: Float[Array, "T B"] | None
    """The critic's error."""
    reach: Float[Array, " S"] | None
    """The running mean of each slot's weight, with this batch in it."""


def rnad_loss(
    online: Output,
    fixed: Fixed,
    trajectory: Trajectory,
    update: Int[Array, ""],
    settings: RnadSettings,
    critic: Float[Array, "M A"] | None = None,
    reach: Float[Array, " S"] | None = None,
) -> tuple[Float[Array, ""], Findings]:
    """The value loss plus the policy loss. Rewards are taken as they stand in the trajectory."""
    logits, legal = jax.lax.stop_gradient(online.logits), trajectory.views.legal
    goal = targets(logits, fixed, trajectory, update, settings, critic)
    rows, valid = trajectory.listed(trajectory.row), trajectory.listed(trajectory.valid)

    def by_view(by_decision: Array) -> Array:
        return jax.ops.segment_sum(by_decision, rows, len(logits))

    weight = by_view(goal.weight)
    share = weight
    if reach is not None:
        share, reach = balanced(weight, trajectory.views.slot, reach, update, settings.balance)
    if settings.logit_bound == "gap":
        # This force is linear in the action values, so each view's can be pooled first.
        q = by_view(goal.weight[:, None] * goal.action_values) / jnp.maximum(weight, 1e-30)[:, None]
        policy_loss = jnp.sum(share * _push(online.logits, legal, q, settings))
    else:
        scale = (share / jnp.maximum(weight, 1e-30))[rows]
        pushed = _push(online.logits[rows], legal[rows], goal.action_values, settings)
        policy_loss = jnp.sum(goal.weight * scale * pushed)

    metrics = _measures(logits, legal, fixed, by_view(valid.astype(float)))
    metrics["policy_loss"] = policy_loss
    if critic is not None:
        metrics["value_loss"] = mean_where(goal.surprise**2, trajectory.valid)
        return policy_loss, Findings(metrics, goal.surprise, reach)
    metrics["value_loss"] = jnp.sum(goal.weight * (online.value[rows] - goal.value) ** 2)
    return metrics["value_loss"] + policy_loss, Findings(metrics, None, reach)


def exact_loss(
    online: Output,
    fixed: Fixed,
    legal: Bool[Array, "N A"],
    tree: Levels,
    update: Int[Array, ""],
    settings: RnadSettings,
) -> tuple[Float[Array, ""], Findings]:
    """The policy loss with every game counted at its probability, on all of the game's views."""
    logits, share = jax.lax.stop_gradient(online.logits), settings.exploration
    pi = policy(logits, legal)
    penalties = _penalties(log_policy(logits, legal), legal, fixed, update, settings)
    behaviour = (1 - share) * pi + share * uniform_policy(legal)
    q, reach = tree.expectation(pi, behaviour, jnp.sum(pi * penalties, -1))
    weight = reach ** (1 - settings.balance)
    pushed = _push(online.logits, legal, q - penalties, settings)
    loss = 2 * jnp.sum(weight * pushed) / weight.sum()
    return loss, Findings(
        _measures(logits, legal, fixed, reach) | {"policy_loss": loss}, None, None
    )


def balanced(
    weight: Float[Array, " N"], slot: Any, reach: Float[Array, " S"], update: Array, power: float
) -> tuple[Float[Array, " N"], Float[Array, " S"]]:
    """Divides each view's weight by a power of its running mean, and returns that mean too."""
    rate = jnp.maximum(_REACH_RATE, 1 / (update + 1))
    reach = (1 - rate) * reach + rate * devices.mean(jnp.zeros_like(reach).at[slot].add(weight))
    lift = (reach + 1e-9) ** -power
    return weight * lift[slot] * reach.sum() / jnp.sum(reach * lift), reach


def _push(
    logits: Float[Array, "N A"], legal: Array, q: Float[Array, "N A"], settings: RnadSettings
) -> Float[Array, " N"]:
    pi, centred = policy(jax.lax.stop_gradient(logits), legal), neurd.centre(logits, legal)
    force = neurd.advantages(q, pi, settings.advantage_clip)
    if settings.logit_bound == "gap":
        force += neurd.spring_force(centred, legal, settings.gap, settings.spring)
    else:
        force = neurd.bound_about_mean(force, centred, settings.beta)
    if settings.force == "softmax":
        force *= pi + settings.force_floor
    return neurd.policy_loss(centred, force)


def _measures(logits: Array, legal: Array, fixed: Fixed, visits: Float[Array, " N"]) -> Metrics:
    drift = policy(logits, legal) * (log_policy(logits, legal) - fixed.anchor_log_policy)
    by_view = {"entropy": entropy(logits, legal), "kl_to_anchor": drift.sum(-1)}
    return {name: jnp.sum(visits * x) / visits.sum() for name, x in by_view.items()}


def targets(
    logits: Float[Array, "N A"],
    fixed: Fixed,
    trajectory: Trajectory,
    update: Int[Array, ""],
    settings: RnadSettings,
    critic: Float[Array, "M A"] | None = None,
) -> Targets:
    """`critic` holds the action values of the trajectory's `sides`."""
    legal, row, valid = trajectory.views.legal, trajectory.row, trajectory.valid
    listed, pi = trajectory.listed, policy(logits, legal)
    if settings.round_from is not None:
        pi = jnp.where(update >= settings.round_from, settings.rounding(pi), pi)
    penalties = _penalties(log_policy(logits, legal), legal, fixed, update, settings)
    behaviour = jnp.where(valid, trajectory.behaviour[row, trajectory.action], 1.0)
    if critic is None or (sides := trajectory.sides) is None:
        value, at_cut = fixed.target_value[row], fixed.target_value[trajectory.cut_row]
        baseline, taken = listed(value)[:, None], None
    else:
        value = jnp.sum(pi[row] * critic[sides.row], -1)
        at_cut = jnp.sum(pi[trajectory.cut_row] * critic[sides.cut_row], -1)
        baseline, taken = critic[listed(sides.row)], critic[sides.row, trajectory.action]
    steps = returns.Steps(
        valid=valid,
        mover=trajectory.mover,
        reward=trajectory.reward,
        penalty=jnp.sum(pi * penalties, -1)[row],
        ratio=jnp.where(valid, pi[row, trajectory.action] / behaviour, 1.0),
        value=value,
        last=trajectory.last,
        taken=taken,
    )
    beyond = values_beyond(trajectory, at_cut)
    estimates = jax.vmap(functools.partial(_estimate, settings=settings), (1, 0), 1)(steps, beyond)

    turns = [count_of(valid & (steps.mover == player)) for player in range(2)]
    weight = valid / jnp.where(steps.mover == 0, turns[0], turns[1])
    if settings.exploration > 0:
        weight *= jax.vmap(returns.opponent_ratio, 1, 1)(steps)

    q = neurd.action_values(
        baseline,
        penalties[listed(row)],
        listed(trajectory.action),
        jnp.where(listed(valid), listed(behaviour), 1.0),
        listed(estimates.surprise),
    )
    return Targets(listed(estimates.value_target), q, listed(weight), estimates.surprise)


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
