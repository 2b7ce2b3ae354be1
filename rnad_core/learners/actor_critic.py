"""An advantage actor-critic: one step of the policy gradient on each batch, with memory."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from jaxtyping import Array

from rnad_core.batch import Batch
from rnad_core.learners.parts import policy_gradient as pg
from rnad_core.learners.parts.optimizers import usual_average_rate
from rnad_core.networks.prediction import Prediction
from rnad_core.types import GameInfo, Metrics

_FEWEST_DECISIONS = 64


@dataclasses.dataclass(frozen=True, kw_only=True)
class ActorCriticSettings(pg.PolicyGradientSettings):
    @classmethod
    def defaults(cls, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        return {
            "network": {"kind": "lstm"},
            "batch_size": max(16, 2 * math.ceil(_FEWEST_DECISIONS / game.typical_length)),
            "learning_rate": 3e-4,
            "average_rate": usual_average_rate(given["updates"]),
            "discount": min(game.discount, 0.99),
            "gae_lambda": 0.0,
            "entropy_bonus": 0.02,
            "exploration": 0.05,
        }


class ActorCritic(pg.PolicyGradient):
    Settings = ActorCriticSettings

    def update(
        self, state: pg.PolicyGradientState, batch: Batch
    ) -> tuple[pg.PolicyGradientState, Metrics]:
        def loss(online: Prediction) -> tuple[Array, tuple[Metrics, pg.Targets]]:
            targets = self.targets(state, batch, online)
            total, metrics = self.loss(batch, online, targets, state.update, clip=1.0)
            # The surrogate's own value is always zero here. This has the same gradient.
            gain = targets.correction * targets.advantage * targets.log_prob
            return total, (metrics | {"policy_loss": -batch.mean(gain)}, targets)

        gradient, (metrics, targets) = batch.gradient(
            self.network, state.online, loss, dropout=state.key
        )
        state, metrics = self.descend(state, gradient, metrics)
        return self.finish(state, batch, targets), metrics
