"""The privileged critic: action values from both players' observations, for training alone.

An ordinary value knows nothing of the opponent's secrets, so they reach the policy as noise. This
baseline sees them, as in VR-MCCFR (Schmid et al., 2019, arXiv 1809.03057).
"""

import dataclasses
from typing import NamedTuple

import optax
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.batch import Batch
from rnad_core.networks.mlp import Mlp
from rnad_core.networks.prediction import Prediction
from rnad_core.types import Signature, Weights


class CriticState(NamedTuple):
    weights: Weights
    adam: optax.OptState


@dataclasses.dataclass(frozen=True)
class Critic:
    network: Mlp
    """Its logits are the mover's action values."""
    optimizer: optax.GradientTransformation

    def init(self, key: PRNGKeyArray, signature: Signature) -> CriticState:
        *board, depth = signature.observation_shape
        doubled = dataclasses.replace(signature, observation_shape=(*board, 2 * depth))
        weights = self.network.init(key, doubled)
        return CriticState(weights, self.optimizer.init(weights))

    def action_values(self, state: CriticState, batch: Batch) -> Float[Array, "T B A"]:
        return batch.privileged.forward(self.network, state.weights).logits

    def learn(
        self, state: CriticState, batch: Batch, td_error: Float[Array, "T B"], rate: Array
    ) -> CriticState:
        """One step on the mean squared TD error of the actions that were taken."""

        def loss(critic: Prediction) -> tuple[Array, None]:
            # The square's gradient, with no need to run the network for the error again.
            return -2 * batch.mean(td_error * critic.logit), None

        gradient, _ = batch.privileged.gradient(self.network, state.weights, loss)
        steps, adam = self.optimizer.update(gradient, state.adam)
        return CriticState(optax.tree.add_scale(state.weights, -rate, steps), adam)
