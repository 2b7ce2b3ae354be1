"""Runs a stretch of updates: in one compiled loop where the game allows it, and else one by one.

Each update's randomness is the run's key folded with the update's number, so the result does not
depend on how a run is divided into stretches.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from rnad_core.agents.base import Reactive
from rnad_core.learners.base import Learner, LearnerState
from rnad_core.rollout.base import Rollout, draw_deals
from rnad_core.rollout.decisions import Decisions, pick_episodes
from rnad_core.rollout.device import DeviceRollout, Playing
from rnad_core.types import Metrics, Trajectory


class Carry(NamedTuple):
    update: Int[Array, ""]
    """The number of updates made."""
    state: LearnerState
    sums: Metrics
    """Each metric, summed since the last logged row."""
    playing: Playing | None
    """The games in progress, if they run on from one update to the next."""
    episodes: Int[Array, ""]
    decisions: Int[Array, ""]
    """Both count this stretch alone."""
    finite: Bool[Array, ""]
    """False once an update has given NaN or infinity, which ends the stretch there."""


@functools.partial(jax.jit, static_argnames=("games", "tabular"))
def compiled_updates(
    learner: Learner,
    rollout: DeviceRollout,
    carry: Carry,
    key: PRNGKeyArray,
    until: int,
    *,
    games: int,
    tabular: bool,
) -> Carry:
    """Self-play and learning on the device. `until` is traced, so one program serves."""

    def one_update(carry: Carry) -> Carry:
        agent = learner.behaviour(carry.state)
        deals, play_key = _luck(key, carry.update, games)
        if carry.playing is not None:
            playing, trajectory = rollout.carry_on((agent,), carry.playing, deals, play_key)
            return _learn(learner, carry._replace(playing=playing), trajectory)
        if tabular and isinstance(agent, Reactive):
            return _learn(learner, carry, rollout.self_play_on_table(agent, deals, play_key))
        return _learn(learner, carry, rollout.play((agent,), deals, play_key))

    return jax.lax.while_loop(lambda c: (c.update < until) & c.finite, one_update, carry)


def stepped_updates(
    learner: Learner, batch: Callable[[Carry], Trajectory], carry: Carry, until: int
) -> Carry:
    """Learning on the device, from batches that are made on the host."""
    while int(carry.update) < until and carry.finite:
        carry = _learn(learner, carry, batch(carry))
    return carry


def played_batch(
    learner: Learner, rollout: Rollout, key: PRNGKeyArray, games: int, carry: Carry
) -> Trajectory:
    return rollout.play((learner.behaviour(carry.state),), *_luck(key, carry.update, games))


def collected_batch(
    collected: Decisions, key: PRNGKeyArray, games: int, carry: Carry
) -> Trajectory:
    episodes = int(collected.episode[-1]) + 1
    chosen = jax.random.randint(jax.random.fold_in(key, carry.update), (games,), 0, episodes)
    return pick_episodes(collected, np.asarray(chosen))


def measure(
    learner: Learner, state: LearnerState, trajectory: Trajectory
) -> tuple[LearnerState, Metrics]:
    """One update, with the batch's own metrics beside the learner's."""
    state, metrics = learner.update(state, trajectory)
    abandoned = trajectory.cut & (trajectory.last is None)
    return state, metrics | {"cut_share": abandoned.mean()}


@jax.jit
def _learn(learner: Learner, carry: Carry, trajectory: Trajectory) -> Carry:
    state, metrics = measure(learner, carry.state, trajectory)
    sums = jax.tree.map(jnp.add, carry.sums, metrics)
    return Carry(
        update=carry.update + 1,
        state=state,
        sums=sums,
        playing=carry.playing,
        episodes=carry.episodes + trajectory.episodes,
        decisions=carry.decisions + trajectory.valid.sum(),
        finite=jnp.isfinite(jnp.stack(list(sums.values()))).all(),
    )


@functools.partial(jax.jit, static_argnums=2)
def _luck(key: PRNGKeyArray, update: Int[Array, ""], games: int) -> tuple[Array, PRNGKeyArray]:
    deal_key, play_key = jax.random.split(jax.random.fold_in(key, update))
    return draw_deals(deal_key, games), play_key
