"""Trains the belief that search draws hidden pieces from. It has no effect on the policy."""

import jax
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.batch import Batch
from rnad_core.families.armies.belief import Belief
from rnad_core.learners.parts.critic import CriticState
from rnad_core.networks.prediction import Prediction
from rnad_core.types import GameInfo

_SHARE = 1 / 32
"""Of a batch's steps. Those of one game show nearly the same pieces."""


def first_belief(game: GameInfo, key: PRNGKeyArray) -> CriticState:
    weights = Belief(game.name).init(key, game.signature)
    return CriticState(weights, optax.scale_by_adam().init(weights))


def learn_belief(
    game: GameInfo, state: CriticState, batch: Batch, rate: Array
) -> tuple[CriticState, Float[Array, ""]]:
    """One step, and the cross-entropy before it."""
    order = jax.random.uniform(batch.key, batch.valid.shape) + batch.valid
    some, _ = batch.privileged.largest(order, _SHARE, None)

    def loss(belief: Prediction) -> tuple[Array, Array]:
        return (some.mean(belief.value, some.valid),) * 2

    gradient, entropy = some.gradient(Belief(game.name), state.weights, loss)
    steps, adam = optax.scale_by_adam().update(gradient, state.adam)
    return CriticState(optax.tree.add_scale(state.weights, -rate, steps), adam), entropy
