"""The agent that plays every legal action equally often."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rnad_core.agents.base import Reactive
from rnad_core.types import View, static_dataclass


@static_dataclass
class Uniform(Reactive):
    is_cheap: ClassVar[bool] = True

    def policy(self, view: View) -> Float[Array, "B A"]:
        return uniform_policy(view.legal)


def uniform_policy(legal: Bool[Array, "... A"]) -> Float[Array, "... A"]:
    return legal / jnp.maximum(legal.sum(-1, keepdims=True), 1)
