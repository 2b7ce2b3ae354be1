"""The two-sided critic: action values from both players' observations, for training alone.

An ordinary value knows nothing of the opponent's secrets, so their luck reaches the policy as
noise. This baseline sees them, as in VR-MCCFR (Schmid et al., 2019, arXiv 1809.03057).
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core import devices
from rnad_core.chunks import Chunks
from rnad_core.learners.micro_batches import chunk_size, used_rows
from rnad_core.learners.parts.optimizers import OPTIMIZERS
from rnad_core.networks.mlp import Mlp
from rnad_core.types import Sides, Signature, Trajectory, View, Weights, count_of


class CriticState(NamedTuple):
    weights: Weights
    adam: optax.OptState


@dataclasses.dataclass(frozen=True)
class Critic:
    hidden: tuple[int, ...]
    optimizer: str
    micro_batch: int | None

    def init(self, key: PRNGKeyArray, signature: Signature) -> CriticState:
        *board, depth = signature.observation_shape
        doubled = dataclasses.replace(signature, observation_shape=(*board, 2 * depth))
        weights = self._network.init(key, doubled)
        return CriticState(weights, self._optimizer.init(weights))

    def action_values(self, state: CriticState, trajectory: Trajectory) -> Float[Array, "M A"]:
        """The mover's, for each row of the trajectory's `sides`."""
        sides, chunks = self._plan(trajectory)
        return chunks.map(lambda views: self._apply(state.weights, views), sides.views)

    def learn(
        self, state: CriticState, trajectory: Trajectory, error: Float[Array, "T B"], rate: Array
    ) -> CriticState:
        """One step on the mean squared `error` of the actions that were taken."""
        sides, chunks = self._plan(trajectory)
        share = error / count_of(trajectory.valid)
        slopes = jnp.zeros(sides.views.legal.shape).at[sides.row, trajectory.action].add(-2 * share)
        gradient = chunks.pull_back(self._apply, state.weights, sides.views, slopes)
        steps, adam = self._optimizer.update(devices.mean(gradient), state.adam)
        return CriticState(optax.tree.add_scale(state.weights, -rate, steps), adam)

    @property
    def _optimizer(self) -> optax.GradientTransformation:
        return OPTIMIZERS[self.optimizer]()

    @property
    def _network(self) -> Mlp:
        return Mlp(hidden=self.hidden, shared_torso=True)

    def _apply(self, weights: Weights, views: View) -> Float[Array, "M A"]:
        return self._network.apply(weights, views.built()).logits

    def _plan(self, trajectory: Trajectory) -> tuple[Sides, Chunks]:
        sides = jax.tree.map(jnp.asarray, trajectory.sides)
        rows = len(sides.views.legal)
        used = used_rows(trajectory, sides.row, sides.cut_row, rows)
        return sides, Chunks.of(used, chunk_size(rows, self.micro_batch))
