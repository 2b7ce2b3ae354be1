"""What a network is, its precision, and the softmax over legal actions."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from rnad_core.types import GameInfo, Memory, Signature, View, Weights

Precision: TypeAlias = Literal["float32", "bfloat16"]


class Output(NamedTuple):
    logits: Float[Array, "N A"]
    value: Float[Array, " N"]
    """The mover's expected return."""


class Network(Protocol):
    """A frozen dataclass, whose fields are the keys under `network` in `params.yaml`."""

    @property
    def kind(self) -> str: ...

    @property
    def needs_slots(self) -> bool:
        """Whether it works only on games that list their views."""

    def fitted_to(self, game: GameInfo) -> "Network":
        """With the keys filled in that depend on the game. Refuses a game that it cannot read."""

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights: ...

    def apply(self, weights: Weights, view: View) -> Output: ...


class Recurrent(Network, Protocol):
    """A network with memory. Its `apply` follows a view's `threads` through time."""

    def initial_memory(self, games: int) -> Memory: ...

    def step(self, weights: Weights, view: View, memory: Memory) -> tuple[Output, Memory]: ...


def remembers(network: Network) -> TypeGuard[Recurrent]:
    return hasattr(network, "step")


@functools.partial(jax.jit, static_argnums=(0, 1))
def fresh_weights(network: Network, signature: Signature, key: PRNGKeyArray) -> Weights:
    return network.init(key, signature)


def blank_view(signature: Signature) -> View:
    """A batch of one, in NumPy, for tracing shapes."""
    described = (1, signature.actions, signature.action_features)
    parts: list[Any] = [
        np.zeros((1, *signature.observation_shape), np.float32),
        np.ones((1, signature.actions), bool),
        np.zeros(1, np.int32),
        None,
        np.zeros(described, np.float32) if signature.action_features else None,
    ]
    return View(*parts)


def log_policy(logits: Float[Array, "N A"], legal: Bool[Array, "N A"]) -> Float[Array, "N A"]:
    """Log-probabilities of the legal actions, and zero for the others."""
    # Finite, so that a padded row with no legal action gives no NaN.
    return jnp.where(legal, jax.nn.log_softmax(jnp.where(legal, logits, -1e30)), 0.0)


def policy(logits: Float[Array, "N A"], legal: Bool[Array, "N A"]) -> Float[Array, "N A"]:
    return jnp.where(legal, jnp.exp(log_policy(logits, legal)), 0.0)


def greedy_policy(logits: Float[Array, "N A"], legal: Bool[Array, "N A"]) -> Float[Array, "N A"]:
    """All on the legal action with the largest logit: the first of them, if they tie."""
    return jax.nn.one_hot(jnp.where(legal, logits, -jnp.inf).argmax(-1), legal.shape[-1])


def entropy(logits: Float[Array, "N A"], legal: Bool[Array, "N A"]) -> Float[Array, " N"]:
    return -jnp.sum(policy(logits, legal) * log_policy(logits, legal), -1)


def in_precision(precision: Precision, function: Callable[..., Any], *arguments: Any) -> Any:
    return _cast(function(*_cast(arguments, precision)), "float32")


def _cast(tree: Any, precision: Precision) -> Any:
    def cast(array: Any) -> Any:
        return array.astype(precision) if jnp.issubdtype(array.dtype, jnp.floating) else array

    return jax.tree.map(cast, tree)
