"""REINFORCE (Williams, 1992): the policy gradient on returns-to-go, less a baseline."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rnad_core import devices
from rnad_core.learners import micro_batches
from rnad_core.learners.parts.descent import (
    Descent,
    DescentSettings,
    DescentState,
    descent_defaults,
)
from rnad_core.learners.parts.experience import returns_to_go
from rnad_core.networks.base import Output, entropy, log_policy
from rnad_core.settings import Amount, Share
from rnad_core.types import GameInfo, Metrics, Trajectory, View, Weights, mean_where


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReinforceSettings(DescentSettings):
    discount: Share
    baseline_rate: Share = 0.05
    """How far a table's baseline moves at each visit. A network learns its value instead."""
    entropy_bonus: Amount = 0.0


def reinforce_defaults(given: Mapping[str, Any], game: GameInfo, key: str) -> dict[str, Any]:
    discount = min(game.discount, 0.99) if game.players == 1 else 1.0
    return descent_defaults(given, game, key, table_rate=0.3) | {
        "batch_size": 32,
        "discount": discount,
    }


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Reinforce(Descent):
    def update(self, state: DescentState, trajectory: Trajectory) -> tuple[DescentState, Metrics]:
        settings, listed, is_table = (
            self.settings,
            trajectory.listed,
            self.settings.network.needs_slots,
        )
        rows, action = listed(trajectory.row), listed(trajectory.action)
        valid, own, legal = listed(trajectory.valid), listed(trajectory.own), trajectory.views.legal
        scaled = dataclasses.replace(trajectory, reward=trajectory.reward / self.game.reward_scale)

        def returns(values: Array) -> Float[Array, " D"]:
            return listed(
                returns_to_go(
                    scaled, jax.lax.stop_gradient(values)[trajectory.cut_row], settings.discount
                )
            )

        def run(weights: Weights, views: View) -> tuple[Output, None]:
            return settings.network.apply(weights, views), None

        def loss(output: Output, _: None) -> tuple[Array, Metrics]:
            advantage = returns(output.value) - output.value[rows]
            log_chance = log_policy(output.logits, legal)[rows, action]
            spread = entropy(output.logits, legal)[rows]
            gain = jax.lax.stop_gradient(advantage) * log_chance + settings.entropy_bonus * spread
            metrics = {
                "policy_loss": -jnp.sum(gain, where=own) / len(trajectory.cut),
                "value_loss": mean_where(advantage**2, valid),
                "entropy": mean_where(spread, own),
            }
            return metrics["policy_loss"] + (not is_table) * metrics["value_loss"], metrics

        found = micro_batches.gradient(run, loss, state.weights, trajectory, settings)
        after, metrics = self.descend(state, *found)
        if is_table and (slots := trajectory.views.slot) is not None:
            before = state.weights["value"]
            visits = slots[rows], returns(before[slots]), valid
            baseline = running_mean(before, *visits, settings.baseline_rate)
            after = after._replace(weights=after.weights | {"value": baseline})
        return after, metrics


def running_mean(
    mean: Float[Array, " N"],
    slot: Int[Array, " D"],
    sample: Float[Array, " D"],
    valid: Bool[Array, " D"],
    rate: float,
) -> Float[Array, " N"]:
    """Moves by `rate` for each visit. A batch's visits have no order, so they count alike."""
    visits, total = devices.total(
        [jnp.zeros_like(mean).at[slot].add(x * valid) for x in (1.0, sample)]
    )
    return mean + (1 - (1 - rate) ** visits) * (total / jnp.maximum(visits, 1) - mean)
