"""One set of weights under plain gradient descent: the base of the simplest learners."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

import optax
from jaxtyping import PRNGKeyArray

from rnad_core.agents.network import NetworkAgent
from rnad_core.learners.base import Learner
from rnad_core.learners.parts.optimizers import OPTIMIZERS, Trained, norm
from rnad_core.learners.settings import RunSettings
from rnad_core.types import GameInfo, Metrics, Weights


@dataclasses.dataclass(frozen=True, kw_only=True)
class DescentSettings(RunSettings):
    export: Literal["online"] = "online"
    optimizer: Literal["adam", "sgd"]


class Descent(Learner):
    settings: DescentSettings

    def init(self, weights: Weights, key: PRNGKeyArray) -> Trained:
        return Trained.of(weights, self._optimizer)

    def behaviour(self, state: Trained) -> NetworkAgent:
        return self.agent(state.weights)

    export = behaviour

    def descend(
        self, state: Trained, gradient: Weights, metrics: Metrics
    ) -> tuple[Trained, Metrics]:
        after = state.descend(gradient, self.settings.learning_rate, self._optimizer)
        return after, metrics | {"gradient_norm": norm(gradient)}

    @property
    def _optimizer(self) -> optax.GradientTransformation:
        return OPTIMIZERS[self.settings.optimizer]()


def descent_defaults(given: Mapping[str, Any], game: GameInfo, table_rate: float) -> dict[str, Any]:
    """A table with SGD where a one-player game lists its views, and else an MLP with Adam."""
    usual = "table" if game.players == 1 and game.signature.slots else "mlp"
    if given["network"].get("kind", usual) == "table":
        return {"network": {"kind": usual}, "optimizer": "sgd", "learning_rate": table_rate}
    return {"network": {"kind": usual}, "optimizer": "adam", "learning_rate": 3e-3}
