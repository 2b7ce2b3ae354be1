"""Behavioural cloning: cross-entropy on the teacher's collected games."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array

from rnad_core.errors import RnadError
from rnad_core.learners import micro_batches
from rnad_core.learners.parts.descent import (
    Descent,
    DescentSettings,
    DescentState,
    descent_defaults,
)
from rnad_core.networks.base import entropy, greedy_policy, log_policy
from rnad_core.settings import Range
from rnad_core.types import GameInfo, Metrics, Trajectory, View, Weights, mean_where


@dataclasses.dataclass(frozen=True, kw_only=True)
class CloningSettings(DescentSettings):
    held_out: Annotated[float, Range(0, 1, below=True)] = 0.2
    """The share of the episodes, the last ones, that is measured and never learned from."""
    targets: Literal["moves", "policy"] = "moves"
    """The moves that the teacher made, or the whole distribution that it drew them from."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.offline_updates != self.updates or self.opponent or self.unroll:
            raise RnadError("cloning never plays; remove offline_updates, opponent and unroll")

    def passes(self, decisions: float) -> float:
        return 3

    @property
    def held_out_share(self) -> float:
        return self.held_out


def cloning_defaults(given: Mapping[str, Any], game: GameInfo, key: str) -> dict[str, Any]:
    return descent_defaults(given, game, key, table_rate=0.8) | {
        "offline_updates": given["updates"]
    }


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Cloning(Descent):
    def update(self, state: DescentState, trajectory: Trajectory) -> tuple[DescentState, Metrics]:
        settings, listed = self.settings, trajectory.listed
        rows, action = listed(trajectory.row), listed(trajectory.action)
        legal, wanted = trajectory.views.legal[rows], trajectory.behaviour[rows]
        if settings.targets == "moves":
            wanted = jax.nn.one_hot(action, legal.shape[-1])
        apart = trajectory.own & (False if trajectory.held_out is None else trajectory.held_out)
        training, held_out = listed(trajectory.own & ~apart), listed(apart)

        def run(weights: Weights, views: View) -> tuple[Array, None]:
            return settings.network.apply(weights, views).logits, None

        def loss(by_view: Array, _: None) -> tuple[Array, Metrics]:
            logits = by_view[rows]
            surprise = -jnp.sum(wanted * log_policy(logits, legal), -1)
            agrees = greedy_policy(logits, legal).argmax(-1) == action
            metrics = {
                "policy_loss": mean_where(surprise, training),
                "accuracy": mean_where(agrees, training),
                "entropy": mean_where(entropy(logits, legal), training),
            }
            if settings.held_out:
                metrics["held_out_loss"] = mean_where(surprise, held_out)
                metrics["held_out_accuracy"] = mean_where(agrees, held_out)
            return metrics["policy_loss"], metrics

        found = micro_batches.gradient(run, loss, state.weights, trajectory, settings)
        return self.descend(state, *found)
