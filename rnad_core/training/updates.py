"""Runs a chunk of updates: in one compiled loop where the game allows it, and else one by one.

Each update's randomness is the run's key folded with the update's number, so the result does not
depend on how a run is divided into chunks.
"""

import dataclasses
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt32

from rnad_core import devices
from rnad_core.agents.base import Agent, is_reactive
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.pool import with_past
from rnad_core.batch.plans import Plan
from rnad_core.learners.base import Learner, LearnerState
from rnad_core.learners.catalog import picks_opponent
from rnad_core.learners.settings import RunSettings
from rnad_core.rollout.base import Lineup, Rollout, draw_deals
from rnad_core.rollout.decisions import Decisions, blank_trajectory, pick_episodes
from rnad_core.rollout.device import DeviceRollout, Lookup, Playing
from rnad_core.rollout.trajectory import Trajectory
from rnad_core.runtime import in_32_bits
from rnad_core.types import Metrics, Weights, take

Job: TypeAlias = Callable[[], Trajectory]
"""Makes one batch. It holds all that it needs, so it may run later, on another thread."""
_Result = TypeVar("_Result")

GIVEN_UP = "abandoned"
"""The name under which resume states sum the games that were truncated for good."""
DECIDED = "decided_share"
"""Likewise for the games that were won, in a game that can stall."""
DIGIT = 2**16
"""A run's decisions need more than 32 bits, and a count in floats would depend on the chunks."""
PAST_CHECKPOINTS = 16
_FOR_LEARNER, _FOR_OPPONENT = 2, 3
"""Folded into an update's key. Its split, for play, takes the numbers below these."""


class Carry(NamedTuple):
    update: Int[Array, ""]
    """The number of updates made."""
    key: UInt32[Array, " 2"]
    """The run's, which never changes."""
    state: LearnerState
    sums: Metrics
    """Each metric, summed since the last logged row."""
    playing: Playing | None
    """The games in progress, if they run on from one update to the next."""
    episodes: Int[Array, ""]
    decisions: Int[Array, ""]
    """Both count this chunk alone."""
    earlier: UInt32[Array, " 2"]
    """The decisions before this chunk, in two digits of base `DIGIT`."""
    finite: Bool[Array, ""]
    """False once an update has given NaN or infinity, which ends the chunk there."""
    actors: Weights | None = None
    """The playing weights of the last `actor_lag` updates, stacked, oldest first."""
    past: Weights | None = None
    """For a pool: the weights of the last `PAST_CHECKPOINTS` checkpoints, stacked in a ring."""


class Shape(NamedTuple):
    """Of each update's batch."""

    games: int
    unroll: int | None
    mesh: Mesh | None = None


def lineup(learner: Learner, opponent: Agent | None, carry: Carry) -> Lineup:
    agent, key = learner.behaviour(carry.state), _batch_key(carry, _FOR_OPPONENT)
    if carry.past is not None:
        saved = jnp.minimum(carry.update // learner.settings.checkpoint_every + 1, PAST_CHECKPOINTS)
        weights = take(carry.past, jax.random.randint(key, (), 0, saved))
        earlier = dataclasses.replace(learner.export(carry.state), weights=weights)
        opponent = with_past(opponent, earlier)
    if opponent is None:
        opponent = learner.opponent(carry.state, key)
    if carry.actors is not None:
        oldest = take(carry.actors, 0)
        agent = jax.tree.map(
            lambda x: dataclasses.replace(x, weights=oldest) if _is_network(x) else x,
            agent,
            is_leaf=_is_network,
        )
    return (agent, *([] if opponent is None else [opponent]))


@functools.partial(jax.jit, static_argnames="shape")
def compiled_updates(
    learner: Learner,
    plan: Plan,
    rollout: DeviceRollout,
    opponent: Agent | None,
    carry: Carry,
    until: int,
    shape: Shape,
) -> Carry:
    """Play and learning on the device. `until` is traced, so one program serves."""

    def chunk(
        learner: Learner, plan: Plan, rollout: DeviceRollout, other: Any, carry: Carry, until: int
    ) -> Carry:
        def one_update(carry: Carry) -> Carry:
            if not shape.games:
                after = _learn(learner, plan, carry, blank_trajectory(rollout.game.info))
                return after._replace(episodes=carry.episodes, decisions=carry.decisions)
            playing, trajectory = device_batch(learner, plan, rollout, other, carry, shape)
            return _learn(learner, plan, carry._replace(playing=playing), trajectory)

        own = carry._replace(playing=devices.own_share(carry.playing))
        own = jax.lax.while_loop(functools.partial(_goes_on, learner, until), one_update, own)
        return own._replace(playing=devices.joined(own.playing))

    run = devices.spread(chunk, shape.mesh) if shape.mesh else chunk
    return run(learner, plan, rollout, opponent, carry, until)


def device_batch(
    learner: Learner,
    plan: Plan,
    rollout: DeviceRollout,
    opponent: Agent | None,
    carry: Carry,
    shape: Shape,
) -> tuple[Playing | None, Trajectory]:
    agents, playing = lineup(learner, opponent, carry), carry.playing
    deals, key = _chance(carry.key, carry.update, shape.games)
    deals, key = devices.own_share(deals), devices.own_key(key)
    rollout = dataclasses.replace(rollout, starts=learner.starts(carry.state, _batch_key(carry)))
    if plan.table is not None and is_reactive(agents[0]):
        agents = (Lookup(agents[0].policy(plan.table)), *agents[1:])
    if shape.unroll and playing is not None:
        playing, trajectory = rollout.carry_on(agents, playing, deals, key, shape.unroll)
    else:
        trajectory = rollout.play(agents, deals, key)
    return playing, _with_learners(trajectory, agents)


def stepped_updates(
    learner: Learner, plan: Plan, order: Callable[[Carry], Job], carry: Carry, until: int
) -> Carry:
    """Learning on the device, from batches that are made on the host.

    If the actors lag, the next batch's weights are known already, and a thread plays it meanwhile.
    """
    # Each update takes over its predecessor's memory, and the caller's must stay whole.
    carry, ahead = jax.tree.map(jnp.copy, carry), None
    is_foreseen = not picks_opponent(learner.settings)
    with ThreadPoolExecutor(1) as thread:
        while _goes_on(learner, until, carry):
            trajectory, ahead = ahead.result() if ahead else order(carry)(), None
            if carry.actors is not None and is_foreseen and carry.update + 1 < until:
                coming = carry._replace(
                    update=carry.update + 1, actors=_next_actors(learner, carry)
                )
                ahead = thread.submit(for_another_thread(order(coming)))
            carry = learn_in_place(learner, plan, carry, trajectory)
    return carry


def for_another_thread(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """With this thread's JAX settings, since a new one inherits none."""
    return jax.default_device(jax.default_device.value)(in_32_bits(function))


def played_batch(
    learner: Learner, rollout: Rollout, opponent: Agent | None, games: int, carry: Carry
) -> Job:
    agents = jax.tree.map(jnp.array, lineup(learner, opponent, carry))
    chance = _chance(carry.key, carry.update, games)
    return lambda: _with_learners(rollout.play(agents, *chance), agents)


def collected_batch(collected: Decisions, seed: int, settings: RunSettings, carry: Carry) -> Job:
    """Episodes to learn from, and then some held-out ones. A batch that can hold them all does."""
    rng = np.random.default_rng([seed, int(carry.update)])
    episodes = int(collected.episode[-1]) + 1
    held = held_out_episodes(episodes, settings.held_out_share)

    def some(count: int, most: int) -> np.ndarray:
        return np.arange(count) if count <= most else rng.choice(count, most, replace=False)

    learned, watched = some(episodes - held, settings.games), some(held, -(-settings.games // 4))
    trajectory = pick_episodes(collected, np.concatenate([learned, episodes - held + watched]))
    held_out: Any = np.arange(len(trajectory.truncated)) >= len(learned)
    return lambda: dataclasses.replace(trajectory, held_out=held_out)


def held_out_episodes(episodes: int, share: float) -> int:
    """At least one if any is wanted, and never all."""
    return min(episodes - 1, max(share > 0, round(share * episodes)))


def _with_learners(trajectory: Trajectory, agents: Lineup) -> Trajectory:
    return trajectory if len(agents) == 1 else trajectory.against_opponent()


def _is_network(node: Any) -> bool:
    return isinstance(node, NetworkAgent)


@jax.jit
def _next_actors(learner: Learner, carry: Carry) -> Weights | None:
    if carry.actors is None:
        return None
    (agent,) = filter(_is_network, jax.tree.leaves(learner.behaviour(carry.state), _is_network))
    return jax.tree.map(
        lambda old, x: jnp.concatenate([old[1:], x[None]]), carry.actors, agent.weights
    )


def _decisions(carry: Carry) -> tuple[UInt32[Array, ""], UInt32[Array, ""]]:
    carried, low = jnp.divmod(carry.earlier[1] + carry.decisions.astype(jnp.uint32), DIGIT)
    return carry.earlier[0] + carried, low


@jax.jit
def _goes_on(learner: Learner, until: int, carry: Carry) -> Bool[Array, ""]:
    goes_on = (carry.update < until) & carry.finite
    if not learner.settings.decisions:
        return goes_on
    (high, low), budget = _decisions(carry), divmod(learner.settings.budget[1], DIGIT)
    return goes_on & ((high < budget[0]) | (high == budget[0]) & (low < budget[1]))


def _learn(learner: Learner, plan: Plan, carry: Carry, trajectory: Trajectory) -> Carry:
    if budget := learner.settings.decisions:
        high, low = _decisions(carry)
        learner = dataclasses.replace(learner, spent=(high * float(DIGIT) + low) / float(budget))
    state, metrics = learner.update(carry.state, plan.batch(trajectory, _batch_key(carry)))
    metrics = devices.mean({name: jnp.float32(metric) for name, metric in metrics.items()})
    metrics[GIVEN_UP] = devices.total(trajectory.given_up.sum(dtype=jnp.float32))
    if plan.info.stalls:
        metrics[DECIDED] = devices.total(trajectory.reward.any(-1).sum(dtype=jnp.float32))
    sums = jax.tree.map(jnp.add, carry.sums, metrics)
    return carry._replace(
        update=carry.update + 1,
        state=state,
        sums=sums,
        episodes=carry.episodes + devices.total(jnp.int32(trajectory.episodes)),
        decisions=carry.decisions + devices.total(trajectory.decisions),
        finite=jnp.isfinite(jnp.stack(list(sums.values()))).all(),
        actors=_next_actors(learner, carry),
    )


learn_in_place = jax.jit(_learn, donate_argnames="carry")


@functools.partial(jax.jit, static_argnums=2)
def _chance(
    key: UInt32[Array, " 2"], update: Int[Array, ""], games: int
) -> tuple[Array, PRNGKeyArray]:
    deal_key, play_key = jax.random.split(_update_key(key, update))
    return draw_deals(deal_key, games), play_key


def _batch_key(carry: Carry, purpose: int = _FOR_LEARNER) -> PRNGKeyArray:
    return jax.random.fold_in(_update_key(carry.key, carry.update), purpose)


def _update_key(key: UInt32[Array, " 2"], update: Int[Array, ""]) -> PRNGKeyArray:
    return jax.random.fold_in(jax.random.wrap_key_data(key), update)
