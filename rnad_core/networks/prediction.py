"""What a network says at each step of a batch."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rnad_core.networks.base import Output, log_policy
from rnad_core.types import Weights, pytree_dataclass, take

_Result = TypeVar("_Result")


class Frozen(NamedTuple):
    """Weights that seldom change. `Learner.freeze` makes one, and `Batch.forward` takes it."""

    weights: Weights
    log_policy: Float[Array, "N A"] | None
    """On all of a small game's views, so that the network runs only when the weights change."""


class StepIndex(NamedTuple):
    """Where each step's results lie, among those computed for a list of views."""

    row: Int[Array, "T B"] | None
    """None if the list has a view for each step, in order."""
    action: Int[Array, "T B"]

    def look_up(self, rows: Array) -> Array:
        if self.row is None:
            return rows.reshape(*self.action.shape, *rows.shape[1:])
        return rows[self.row]


@pytree_dataclass
class Prediction:
    """Its properties are plain arrays, led by `[T, B]`, and those never read cost nothing."""

    _output: Output
    _log_policy: Float[Array, "N A"]
    _legal: Bool[Array, "N A"]
    _index: StepIndex | None = None

    @classmethod
    def of(cls, output: Output, legal: Bool[Array, "N A"], index: StepIndex | None = None) -> Self:
        """Without an `index`, the properties are led by `[N]`."""
        return cls(output, log_policy(output.logits, legal), legal, index)

    @property
    def logits(self) -> Float[Array, "T B A"]:
        return self._at_steps(self._output.logits)

    @property
    def value(self) -> Float[Array, "T B"]:
        """For the mover."""
        return self._at_steps(self._output.value)

    @property
    def legal(self) -> Bool[Array, "T B A"]:
        return self._at_steps(self._legal)

    @property
    def policy(self) -> Float[Array, "T B A"]:
        """The softmax over the legal actions."""
        return self._at_steps(self._policy)

    @property
    def log_policy(self) -> Float[Array, "T B A"]:
        """Zero on illegal actions, so that sums over actions stay finite."""
        return self._at_steps(self._log_policy)

    @property
    def logit(self) -> Float[Array, "T B"]:
        """Of the action that was taken."""
        return self._taken(self._output.logits)

    @property
    def log_prob(self) -> Float[Array, "T B"]:
        """Of the action that was taken."""
        return self._taken(self._log_policy)

    @property
    def entropy(self) -> Float[Array, "T B"]:
        return self._at_steps(-jnp.sum(self._policy * self._log_policy, -1))

    def kl(self, other: Self) -> Float[Array, "T B"]:
        """`KL(self ‖ other)`, between predictions on the same batch."""
        return self._at_steps(jnp.sum(self._policy * (self._log_policy - other._log_policy), -1))

    def per_view(self, function: Callable[..., _Result], *others: Self) -> _Result:
        """`function(self, *others)`, computed once for all the steps that share a view.

        It must treat steps apart, read nothing else of them, and accept any leading axes.
        """
        by_row = function(*(prediction.reindexed(None) for prediction in (self, *others)))
        return jax.tree.map(self._at_steps, by_row)

    def reindexed(self, index: StepIndex | None, rows: Int[Array, " M"] | None = None) -> Self:
        """For other steps, and with only some of the `rows`."""
        whole = dataclasses.replace(self, _index=None)
        return dataclasses.replace(whole if rows is None else take(whole, rows), _index=index)

    @property
    def _policy(self) -> Float[Array, "N A"]:
        return jnp.where(self._legal, jnp.exp(self._log_policy), 0.0)

    def _taken(self, rows: Float[Array, "N A"]) -> Float[Array, "T B"]:
        assert self._index is not None, "a view alone has no action"
        row, action = self._index
        if row is None:
            return jnp.take_along_axis(self._at_steps(rows), action[..., None], -1)[..., 0]
        return rows[row, action]

    def _at_steps(self, rows: Array) -> Array:
        return rows if self._index is None else self._index.look_up(rows)
