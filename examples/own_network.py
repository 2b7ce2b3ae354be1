"""A network of one's own, in Flax. A run chooses it with `network: {kind: gated, width: 32}`."""

from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from rnad_core import Output, RnadError, Signature, View


class Layers(nn.Module):
    """One gated linear unit, under a policy head and a value head."""

    width: int

    @nn.compact
    def __call__(self, view: View) -> Output:
        inputs = view.observation.reshape(len(view.legal), -1)
        hidden = nn.Dense(self.width)(inputs) * nn.sigmoid(nn.Dense(self.width)(inputs))
        logits = nn.Dense(view.legal.shape[-1], kernel_init=nn.initializers.zeros)(hidden)
        return Output(logits, value=nn.Dense(1, name="value")(hidden)[:, 0])


@dataclass(frozen=True)
class Gated:
    """Its fields are the keys under `network`, and their types are checked when those are read."""

    kind: str = "gated"
    width: int = 64

    def __post_init__(self) -> None:
        if self.width < 1:
            raise RnadError("width must be at least 1; raise it")

    def init(self, key: jax.Array, signature: Signature) -> Any:
        observation = jnp.zeros((1, *signature.observation_shape))
        view = View(observation, legal=jnp.ones((1, signature.actions), bool))
        return Layers(self.width).init(key, view)["params"]

    def apply(self, weights: Any, view: View) -> Any:
        return Layers(self.width).apply({"params": weights}, view)


NETWORKS = {"gated": Gated}
