"""A run's learner and its plan, and a first check that the learner fits the training loop."""

import dataclasses
import re
from typing import Any

import jax
import jax.numpy as jnp

from rnad_core import devices
from rnad_core.agents.network import NetworkAgent
from rnad_core.batch.plans import Plan, PlanName
from rnad_core.errors import ErrorContext, RnadError
from rnad_core.extensions import explaining_module_errors
from rnad_core.games.base import AnyGame, HostGame
from rnad_core.learners.auxiliary import WithAuxiliaries
from rnad_core.learners.base import Learner, checked_update
from rnad_core.learners.catalog import LEARNERS, has_opponent
from rnad_core.learners.estimate import batch_steps
from rnad_core.learners.settings import RunSettings
from rnad_core.networks.base import remembers
from rnad_core.rollout.decisions import blank_trajectory
from rnad_core.types import GameInfo, Weights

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
    return "distinct" if game.lists_views and not remembers(settings.network) else "flat"


def learner_and_plan(game: AnyGame, settings: RunSettings, device: Any) -> tuple[Learner, Plan]:
    """The learner's state has the same arrays under every plan, so a run can resume under any."""
    info, network, kind = game.info, settings.network, LEARNERS[settings.learner]
    on_device = None if isinstance(game, HostGame) else game
    is_plain = not (settings.unroll or has_opponent(settings) or remembers(network))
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
    learner = kind(settings, info, table, kind.prepare(settings, game))
    if settings.auxiliaries:
        learner = WithAuxiliaries(settings, info, prepared=(learner, game))
    return learner, plan


def metric_names(learner: Learner, plan: Plan, weights: Weights) -> list[str]:
    """Traces one update, and refuses a learner whose results the loop could not carry or store."""
    with ErrorContext(f"learner {learner.settings.learner}"), explaining_module_errors():
        state = _first_state.eval_shape(learner, weights)
        if any(jnp.issubdtype(x.dtype, jax.dtypes.prng_key) for x in jax.tree.leaves(state)):
            raise RnadError("its state holds a random key; use batch.key, which is always new")
        _require_agent(learner, state)
        result = _one_update.eval_shape(learner, plan, state)
        _require_same_layout(state, result[0])
        for name, metric in result[1].items():
            is_name = re.fullmatch(r"[A-Za-z]\w{0,99}", str(name), re.A)
            if not is_name or _TAKEN_NAMES.fullmatch(name):
                raise RnadError(
                    f"the metric {name!r} is taken or no name; use letters, digits and _"
                )
            if getattr(metric, "shape", None) != ():
                raise RnadError(f"the metric {name} is no single number; log its batch.mean")
    return list(result[1])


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


def _key() -> jax.Array:
    return jax.random.key(0)


_first_state = jax.jit(lambda learner, weights: learner.init(weights, _key()))


@jax.jit
def _one_update(learner: Learner, plan: Plan, state: Any) -> Any:
    """On a blank batch of the run's own size, since a learner may split it."""
    settings, blank = learner.settings, blank_trajectory(plan.info)
    games = settings.games or 1
    shape = batch_steps(settings, plan.info) // games + 1, games
    names = "row", "mover", "action", "behaviour", "reward", "valid"
    step = {name: getattr(blank, name)[0, 0] for name in names}
    by_step: Any = jax.tree.map(lambda x: jnp.broadcast_to(x, (*shape, *x.shape)), step)
    whole = dataclasses.replace(blank, truncated=jnp.zeros(games, bool), **by_step)
    return checked_update(learner, state, plan.batch(whole, _key()))
