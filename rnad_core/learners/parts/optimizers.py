"""The optimisers by name, and weights that are stepped by one."""

from collections.abc import Callable
from typing import NamedTuple, Self

import optax
from jaxtyping import Array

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
