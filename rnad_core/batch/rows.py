"""The views that a batch's networks run on, and which of them each step reads."""

import dataclasses
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, TypeVar

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from rnad_core.networks.base import Output
from rnad_core.types import View, Weights, take

Apply: TypeAlias = Callable[[Weights, View], Output]

_Result = TypeVar("_Result")


class Runner(Protocol):
    """Runs a function whose rows are independent. Unused rows may get any finite result."""

    def map(self, function: Callable[[View], _Result], rows: "Rows") -> _Result:
        """Cannot be differentiated."""

    def apply(
        self, apply: Callable[[Weights, View], _Result], weights: Weights, rows: "Rows"
    ) -> _Result:
        """Can be differentiated in the weights. `apply` may return any pytree of arrays."""


@dataclasses.dataclass(frozen=True)
class Rows:
    records: Any
    """A pytree with `N` rows. `show` turns any of them into views."""
    show: Callable[[Any], View]
    legal: Bool[Array, "N A"]
    row: Int[Array, "T B"]
    shown: Bool[Array, "T B"]
    """The steps whose rows are needed."""
    runner: Runner
    sparse_runner: Runner
    """For a minibatch, which uses only a part of the rows."""
    in_order: bool = False
    """Each step has a row of its own, in order."""
    shared: bool = False
    """Steps with the same view read the same row."""
    is_table: bool = False
    """The rows are all of the game's views, by slot."""

    @property
    def used(self) -> Bool[Array, " N"]:
        if self.in_order:
            return self.shown.ravel()
        count = len(self.legal)
        places = jnp.where(self.shown, self.row, count).ravel()
        return jnp.zeros(count, bool).at[places].set(True, mode="drop")

    def of_steps(self, steps: tuple[Any, Array]) -> tuple["Rows", Int[Array, " M"] | None]:
        """The rows of some times and games, and where they lay, unless all rows are kept."""
        row = self.row[steps]
        part = dataclasses.replace(
            self, row=row, shown=self.shown[steps], runner=self.sparse_runner, in_order=False
        )
        if self.shared or len(self.legal) <= row.size:
            return part, None
        kept, in_order = row.ravel(), jnp.arange(row.size).reshape(row.shape)
        records, legal = take((self.records, self.legal), kept)
        return dataclasses.replace(
            part, records=records, legal=legal, row=in_order, in_order=True
        ), kept
