"""What a critic is: a network that values a position from both players' observations."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, Protocol

from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.family import Family
from rnad_core.networks.mlp import Mlp
from rnad_core.types import Signature, View, Weights


class Values(NamedTuple):
    q: Float[Array, "N A"]
    """The mover's return after each action. A critic of positions has one column for them all."""
    draw: Float[Array, " N"] | None = None
    """The chance that the game ends in a draw, from a critic whose `predicts_draws` is true."""
    lead: Float[Array, " N"] | None = None
    """The mover's lead in material, from a critic whose `weighs_material` is true."""


class Critic(Protocol):
    """A frozen dataclass. Its views join the two observations on their last axis, the mover's
    first, and its `signature` has that shape."""

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights: ...

    def apply(self, weights: Weights, both: View) -> Values: ...


@dataclasses.dataclass(frozen=True)
class TwoSided:
    """An MLP with one output for each action, which suits any game."""

    hidden: tuple[int, ...]

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        return self._mlp.init(key, signature)

    def apply(self, weights: Weights, both: View) -> Values:
        return Values(self._mlp.apply(weights, both).logits)

    @property
    def _mlp(self) -> Mlp:
        return Mlp(hidden=self.hidden, shared_torso=True)


def critics_of(family: Family) -> dict[str, Callable[[tuple[int, ...]], Critic]]:
    """By name. Each is made from the widths of its hidden layers."""
    return {"two_sided": TwoSided, **family.critics}


def first_weights(critic: Critic, key: PRNGKeyArray, signature: Signature) -> Weights:
    *board, depth = signature.observation_shape
    return critic.init(key, dataclasses.replace(signature, observation_shape=(*board, 2 * depth)))
