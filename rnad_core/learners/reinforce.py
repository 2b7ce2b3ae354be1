"""REINFORCE (Williams, 1992): the policy gradient on returns-to-go, less a baseline."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from rnad_core.batch import Batch
from rnad_core.learners.parts.descent import Descent, DescentSettings, descent_defaults
from rnad_core.learners.parts.optimizers import Trained
from rnad_core.learners.parts.transitions import importance_ratio
from rnad_core.learners.settings import Unused, unless
from rnad_core.networks.prediction import Prediction
from rnad_core.settings import Amount, Share
from rnad_core.types import GameInfo, Metrics


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReinforceSettings(DescentSettings):
    discount: Share
    baseline_rate: Share = 0.05
    """How far a table's baseline moves at each visit. A network learns its value instead."""
    entropy_bonus: Amount = 0.0

    @classmethod
    def defaults(cls, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        discount = min(game.discount, 0.99) if game.players == 1 else 1.0
        own = {"batch_size": 32, "discount": discount}
        return descent_defaults(given, game, table_rate=0.3) | own

    def unused(self, game: GameInfo) -> Unused:
        is_table = self.network.kind == "table"
        return super().unused(game) | unless(is_table, "network.kind: table", "baseline_rate")


class Reinforce(Descent):
    """Moves that another policy made, such as a stale actor's, are weighted as in V-trace."""

    Settings = ReinforceSettings
    settings: ReinforceSettings

    def update(self, state: Trained, batch: Batch) -> tuple[Trained, Metrics]:
        settings, is_table = self.settings, self.network.kind == "table"

        def loss(online: Prediction) -> tuple[Array, tuple[Metrics, Array]]:
            ratio = importance_ratio(batch, online.log_prob)
            trace, baseline = jnp.minimum(1, ratio), jax.lax.stop_gradient(online.value)
            returns = batch.scaled().returns(baseline, discount=settings.discount, trace=trace)
            target = baseline + trace * (returns - baseline)
            gain = ratio * (returns - baseline) * online.log_prob
            gain += settings.entropy_bonus * online.entropy
            metrics = {
                "policy_loss": -batch.sum(gain) / batch.sum(1.0, jnp.ones_like(batch.truncated)),
                "value_loss": batch.mean((target - online.value) ** 2),
                "entropy": batch.mean(online.entropy),
            }
            total = metrics["policy_loss"] + (0.0 if is_table else metrics["value_loss"])
            return total, (metrics, target)

        gradient, (metrics, target) = batch.gradient(self.network, state.weights, loss)
        after, metrics = self.descend(state, gradient, metrics)
        if is_table:
            visits, total = batch.pool(1.0 * batch.own), batch.pool(batch.own * target)
            baseline = running_mean(state.weights["value"], visits, total, settings.baseline_rate)
            after = after._replace(weights=after.weights | {"value": baseline})
        return after, metrics


def running_mean(
    mean: Float[Array, " S"], visits: Float[Array, " S"], total: Float[Array, " S"], rate: float
) -> Float[Array, " S"]:
    """Moves by `rate` for each visit. A batch's visits have no order, so they count alike."""
    return mean + (1 - (1 - rate) ** visits) * (total / jnp.maximum(visits, 1) - mean)
