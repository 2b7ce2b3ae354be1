"""The reward transformation: the mover pays the other player for straying from the anchor."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from rnad_core.networks.prediction import Prediction


class Regularised(NamedTuple):
    policy: Float[Array, "... A"]
    penalties: Float[Array, "... A"]
    """`η·L(a)`, which is zero on illegal actions."""
    penalty: Float[Array, "..."]
    """Their mean under the policy."""


def log_ratio(
    online: Prediction, anchor: Prediction, old_anchor: Prediction, alpha: Array
) -> Float[Array, "... A"]:
    """The transformation's `L = log π − α·log π_anchor − (1 − α)·log π_old_anchor` (1)."""
    return online.log_policy - alpha * anchor.log_policy - (1 - alpha) * old_anchor.log_policy


def regularised(policy: Float[Array, "... A"], penalties: Float[Array, "... A"]) -> Regularised:
    """The transformed reward's `k = η·Σ π(a)L(a)` (2)."""
    return Regularised(policy, penalties, jnp.sum(policy * penalties, -1))
