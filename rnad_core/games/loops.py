"""A loop for a game's rules that makes no GPU wait."""

from collections.abc import Callable
from typing import TypeVar

import jax
import optax
from jaxtyping import Array, Bool

_Carry = TypeVar("_Carry")


def bounded_while(
    goes_on: Callable[[_Carry], Bool[Array, ""]],
    step: Callable[[_Carry], _Carry],
    start: _Carry,
    most: int,
) -> _Carry:
    """`lax.while_loop`, for one that ends within `most` steps. A GPU idles through the rest."""
    return jax.lax.platform_dependent(
        start,
        cpu=lambda start: jax.lax.while_loop(goes_on, step, start),
        default=lambda start: jax.lax.fori_loop(
            0, most, lambda _, x: optax.tree.where(goes_on(x), step(x), x), start
        ),
    )
