"""Logits and a value of its own for each distinct view."""

import dataclasses
from typing import ClassVar, Literal

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from rnad_core.networks.base import Output
from rnad_core.types import Signature, View, Weights


@dataclasses.dataclass(frozen=True)
class Table:
    kind: Literal["table"] = "table"
    needs_slots: ClassVar[bool] = True

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        return {
            "policy": jnp.zeros((signature.slots, signature.actions)),
            "value": jnp.zeros(signature.slots),
        }

    def apply(self, weights: Weights, view: View) -> Output:
        if view.slot is None:
            raise ValueError("a table network needs the views of a compiled game")
        return Output(weights["policy"][view.slot], weights["value"][view.slot])
