"""How weights move: by an optimiser's steps, or as a moving average of other weights."""

from collections.abc import Callable
from typing import NamedTuple, Self

import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int

from rnad_core.learners.parts.soap import scale_by_soap
from rnad_core.types import Weights

OPTIMIZERS: dict[str, Callable[..., optax.GradientTransformation]] = {
    "adam": optax.scale_by_adam,
    "soap": scale_by_soap,
    "sgd": optax.identity,
}
"""Each scales a gradient, and its caller applies the rate and the sign."""

_ADAM = optax.scale_by_adam()


class Trained(NamedTuple):
    """Weights with their optimiser's state."""

    weights: Weights
    adam: optax.OptState

    @classmethod
    def of(cls, weights: Weights, optimizer: optax.GradientTransformation = _ADAM) -> Self:
        return cls(weights, optimizer.init(weights))

    def descend(
        self,
        gradient: Weights,
        rate: Array | float,
        optimizer: optax.GradientTransformation = _ADAM,
    ) -> Self:
        steps, adam = optimizer.update(gradient, self.adam)
        return type(self)(optax.tree.add_scale(self.weights, -rate, steps), adam)


def norm(gradient: Weights) -> Float[Array, ""]:
    """As one vector, since a CPU compiles a sum for each shape of array."""
    return jnp.linalg.norm(ravel_pytree(gradient)[0])


def averaged(average: Weights, online: Weights, rate: float, update: Int[Array, ""]) -> Weights:
    """An exponential moving average with Adam's bias correction: the first weights have no share.

    `update` counts from zero.
    """
    share = rate / -jnp.expm1((update + 1) * jnp.log1p(-rate))
    return optax.incremental_update(online, average, share)


def usual_average_rate(updates: int) -> float:
    """The average then spans about the last quarter of a run."""
    return min(1.0, 7.5 / updates)
