"""Mixed precision: arithmetic in bfloat16, between weights and losses that stay in float32."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import jax
import jax.numpy as jnp

Precision: TypeAlias = Literal["float32", "bfloat16"]


def in_precision(precision: Precision, function: Callable[..., Any], *arguments: Any) -> Any:
    return _cast(function(*_cast(arguments, precision)), "float32")


def _cast(tree: Any, precision: Precision) -> Any:
    def cast(array: Any) -> Any:
        return array.astype(precision) if jnp.issubdtype(array.dtype, jnp.floating) else array

    return jax.tree.map(cast, tree)
