"""A multilayer perceptron on the flattened observation."""

import dataclasses
from typing import Annotated, ClassVar, Literal, Self

import flax.linen as nn
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.networks.base import Output, Precision, blank_view, in_precision
from rnad_core.settings import MaxLength, Range
from rnad_core.types import GameInfo, Signature, View, Weights

Width = Annotated[int, Range(1, 16_384)]
Widths = Annotated[tuple[Width, ...], MaxLength(256)]


@dataclasses.dataclass(frozen=True)
class Mlp:
    kind: Literal["mlp"] = "mlp"
    hidden: Widths = (64, 64)
    shared_torso: bool = False
    """One stack of hidden layers under both heads, in place of one under each."""
    precision: Precision = "float32"
    needs_slots: ClassVar[bool] = False

    def fitted_to(self, game: GameInfo) -> Self:
        return self

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        return _Module(self).init(key, blank_view(signature))["params"]

    def apply(self, weights: Weights, view: View) -> Output:
        return in_precision(self.precision, _Module(self).apply, {"params": weights}, view)


class _Module(nn.Module):
    settings: Mlp

    @nn.compact
    def __call__(self, view: View) -> Output:
        features, hidden = view.observation.reshape(len(view.legal), -1), self.settings.hidden
        if self.settings.shared_torso:
            features, hidden = _Stack(hidden, None, name="torso")(features), ()
        return heads(hidden, features, view)


def heads(hidden: tuple[int, ...], features: Float[Array, "N F"], view: View) -> Output:
    """Adds a policy and a value to the Flax module that calls it.

    Where actions have features, one stack scores each action, given the state's features too.
    """
    if view.action_features is None:
        logits = _Stack(hidden, view.legal.shape[-1], name="policy")(features)
    else:
        logits = _Scorer(hidden or (features.shape[-1],), name="policy")(
            features, view.action_features
        )
    return Output(logits, _Stack(hidden, 1, name="value")(features)[:, 0])


class _Scorer(nn.Module):
    hidden: tuple[int, ...]

    @nn.compact
    def __call__(self, state: Float[Array, "N F"], actions: Float[Array, "N A G"]) -> Array:
        # The same as one layer on the two joined, with the state's half computed once.
        shared = nn.Dense(self.hidden[0], name="state")(state)[:, None]
        joined = nn.relu(shared + nn.Dense(self.hidden[0], name="action")(actions))
        return _Stack(self.hidden[1:], 1, name="score")(joined)[..., 0]


class _Stack(nn.Module):
    hidden: tuple[int, ...]
    outputs: int | None

    @nn.compact
    def __call__(self, features: Float[Array, "... F"]) -> Float[Array, "... G"]:
        for depth, width in enumerate(self.hidden):
            features = nn.relu(nn.Dense(width, name=f"hidden_{depth}")(features))
        if self.outputs is None:
            return features
        # From zeros, training starts at the uniform policy and a value of nothing.
        return nn.Dense(self.outputs, kernel_init=nn.initializers.zeros, name="head")(features)
