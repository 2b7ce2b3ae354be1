"""A multilayer perceptron on the flattened observation."""

import dataclasses
from typing import Annotated, ClassVar, Literal, Self

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.networks.base import Output
from rnad_core.settings import Range
from rnad_core.types import GameInfo, Signature, View, Weights


@dataclasses.dataclass(frozen=True)
class Mlp:
    kind: Literal["mlp"] = "mlp"
    hidden: tuple[Annotated[int, Range(1, 16_384)], ...] = (64, 64)
    shared_torso: bool = False
    """One stack of hidden layers under both heads, in place of one under each."""
    needs_slots: ClassVar[bool] = False

    def fitted_to(self, game: GameInfo) -> Self:
        return self

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        blank = jnp.zeros((1, *signature.observation_shape))
        return _Module(self, signature.actions).init(key, blank)["params"]

    def apply(self, weights: Weights, view: View) -> Output:
        module = _Module(self, view.legal.shape[-1])
        return Output(*module.apply({"params": weights}, view.observation))


class _Module(nn.Module):
    settings: Mlp
    actions: int

    @nn.compact
    def __call__(self, observation: Float[Array, "N ..."]) -> Output:
        features, hidden = observation.reshape(len(observation), -1), self.settings.hidden
        if self.settings.shared_torso:
            features, hidden = _Stack(hidden, None, name="torso")(features), ()
        logits = _Stack(hidden, self.actions, name="policy")(features)
        return Output(logits, _Stack(hidden, 1, name="value")(features)[:, 0])


class _Stack(nn.Module):
    hidden: tuple[int, ...]
    outputs: int | None

    @nn.compact
    def __call__(self, features: Float[Array, "N F"]) -> Float[Array, "N G"]:
        for depth, width in enumerate(self.hidden):
            features = nn.relu(nn.Dense(width, name=f"hidden_{depth}")(features))
        if self.outputs is None:
            return features
        # From zeros, training starts at the uniform policy and a value of nothing.
        return nn.Dense(self.outputs, kernel_init=nn.initializers.zeros, name="head")(features)
