"""Logits and a value of its own for each distinct view."""

import dataclasses
from typing import ClassVar, Literal, Self

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from rnad_core.errors import RnadError
from rnad_core.networks.base import Output
from rnad_core.types import GameInfo, Signature, View, Weights


@dataclasses.dataclass(frozen=True)
class Table:
    kind: Literal["table"] = "table"
    needs_slots: ClassVar[bool] = True

    def fitted_to(self, game: GameInfo) -> Self:
        if not game.lists_views:
            raise RnadError(
                f"a table needs a tabulated game, and {game.name} is stepped on the "
                f"{game.backend}; use mlp"
            )
        return self

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        return {
            "policy": jnp.zeros((signature.slots, signature.actions)),
            "value": jnp.zeros(signature.slots),
        }

    def apply(self, weights: Weights, view: View) -> Output:
        if view.slot is None:
            raise ValueError("a table network needs the views of a tabulated game")
        return Output(weights["policy"][view.slot], weights["value"][view.slot])
