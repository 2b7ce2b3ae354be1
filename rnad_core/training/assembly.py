"""A run's learner and its plan, and a first check that the learner fits the training loop."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from rnad_core import devices
from rnad_core.agents.network import NetworkAgent
from rnad_core.batch.plans import Plan, PlanName
from rnad_core.errors import ErrorContext, RnadError
from rnad_core.extensions import explaining_module_errors
from rnad_core.games.base import AnyGame, HostGame
from rnad_core.learners.auxiliary import WithAuxiliaries, steps_of
from rnad_core.learners.base import Learner, LearnerState
from rnad_core.learners.catalog import LEARNERS, has_opponent
from rnad_core.learners.estimate import batch_steps
from rnad_core.learners.settings import RunSettings
from rnad_core.networks.base import remembers
from rnad_core.networks.cost import weight_shapes
from rnad_core.rollout.decisions import blank_trajectory
from rnad_core.rollout.trajectory import Trajectory
from rnad_core.training import updates
from rnad_core.types import GameInfo, Metrics

_TAKEN_NAMES = re.compile(
    r"update|episodes|decisions|episode_length|cut_share|abandoned|seed|run|nash_conv|"
    r"decided_share|exploitability|probe_(entropy|drift)|"
    r"(mean_return|greedy_return|win_rate_vs_uniform).*"
)
"""The columns that the loop and the monitor log."""


def choose_plan(settings: RunSettings, game: GameInfo, device: Any) -> PlanName:
    if settings.plan != "auto":
        return settings.plan
    if game.backend == "host":
        return "flat"
    if devices.prefers_dense(device):
        return "dense"
    repeats = game.lists_views or game.family.repeats_views
    return "distinct" if repeats and not remembers(settings.network) else "flat"


def learner_and_plan(game: AnyGame, settings: RunSettings, device: Any) -> tuple[Learner, Plan]:
    """The learner's state has the same arrays under every plan, so a run can resume under any."""
    info, network, kind = game.info, settings.network, LEARNERS[settings.learner]
    on_device = None if isinstance(game, HostGame) else game
    is_plain = not (has_opponent(settings) or remembers(network))
    is_small = info.signature.slots * settings.devices <= batch_steps(settings, info)
    table = getattr(game, "views", None) if is_plain and (is_small or not settings.games) else None
    name = choose_plan(settings, info, device)
    plan = Plan(
        name,
        info,
        micro_batch=None if remembers(network) else settings.micro_batch,
        game=on_device,
        table=table if name == "distinct" else None,
    )
    # Stored runs with `unroll` have no table in their frozen weights.
    learner = kind(settings, info, None if settings.unroll else table, kind.prepare(settings, game))
    if settings.auxiliaries:
        learner = WithAuxiliaries(settings, info, prepared=(learner, game))
    return learner, plan


@contextlib.contextmanager
def _naming_learner(learner: Learner) -> Iterator[None]:
    with ErrorContext(f"learner {learner.settings.learner}"), explaining_module_errors():
        yield


def checked_state(learner: Learner) -> LearnerState:
    """The first state's shapes. Refuses one that the loop could not store or take agents from."""
    weights = weight_shapes(learner.settings.network, learner.game.signature)
    with _naming_learner(learner):
        state = first_state.eval_shape(learner, weights, jax.random.key(0))
        if any(jnp.issubdtype(x.dtype, jax.dtypes.prng_key) for x in jax.tree.leaves(state)):
            raise RnadError("its state holds a random key; use batch.key, which is always new")
        _require_agent(learner, state)
    return state


def metric_names(
    learner: Learner, plan: Plan, state: LearnerState, trajectory: Trajectory
) -> list[str]:
    """Traces one update, and refuses a learner whose results the loop could not carry or store."""
    with _naming_learner(learner):
        key, metrics = jax.random.key(0), Metrics()
        for step in steps_of(learner):
            after, more = updates.learned.eval_shape(step, plan, state, trajectory, key)
            _require_same_layout(state, after)
            metrics |= more
        for name, metric in metrics.items():
            is_name = re.fullmatch(r"[A-Za-z]\w{0,99}", str(name), re.A)
            if not is_name or _TAKEN_NAMES.fullmatch(name):
                raise RnadError(
                    f"the metric {name!r} is taken or no name; use letters, digits and _"
                )
            if getattr(metric, "shape", None) != ():
                raise RnadError(f"the metric {name} is no single number; log its batch.mean")
    return [*metrics, updates.GIVEN_UP, *[updates.DECIDED] * plan.info.stalls]


def blank_batch(settings: RunSettings, game: GameInfo) -> Trajectory:
    """The shapes of a batch from the host. It has the run's size, since a learner may split it."""
    blank, games = blank_trajectory(game), settings.games or 1
    shape = batch_steps(settings, game) // games + 1, games
    names = "row", "mover", "action", "behaviour", "reward", "valid"
    step = {name: getattr(blank, name)[0, 0] for name in names}
    by_step = jax.tree.map(lambda x: jax.ShapeDtypeStruct((*shape, *x.shape), x.dtype), step)
    truncated: Any = jax.ShapeDtypeStruct((games,), bool)
    return dataclasses.replace(blank, truncated=truncated, **by_step)


def _require_agent(learner: Learner, state: Any) -> None:
    if isinstance(learner, WithAuxiliaries):
        learner, state = learner.inner, state.learner
    defaults = {"behaviour": "online", "export": learner.settings.export}
    for method, field in defaults.items():
        if getattr(type(learner), method) is getattr(Learner, method) and not hasattr(state, field):
            raise RnadError(
                f"its state has no weights named '{field}'; make it a NamedTuple with that field, "
                f"or define `{method}`"
            )
    if not isinstance(jax.eval_shape(learner.export, state), NetworkAgent):
        raise RnadError("export must return an agent; return self.agent(weights)")


def _require_same_layout(before: Any, after: Any) -> None:
    structures: list[Any] = [jax.tree.structure(state) for state in (before, after)]
    if structures[0] != structures[1]:
        raise RnadError("update returns a state with other parts than init's; give both the same")
    for (path, old), new in zip(
        jax.tree.leaves_with_path(before), jax.tree.leaves(after), strict=True
    ):
        if (old.shape, old.dtype) != (new.shape, new.dtype):
            raise RnadError(
                f"update turns state{jax.tree_util.keystr(path)} from {old.dtype}{list(old.shape)} "
                f"into {new.dtype}{list(new.shape)}; give it that form in init"
            )


first_state = jax.jit(lambda learner, weights, key: learner.init(weights, key))
