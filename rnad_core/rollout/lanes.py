"""Plays many games to their ends in a few lanes. A lane whose game has ended takes the next one."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rnad_core.types import select, take

Turn: TypeAlias = Callable[
    [Any, Int[Array, " L"], Bool[Array, " L"], Int[Array, ""]], tuple[Any, Float[Array, "L P"]]
]
"""From the lanes' positions, their games' numbers, which are live, and the number of the step, to
the next positions and what they paid."""


class _Lanes(NamedTuple):
    positions: Any
    game: Int[Array, " L"]
    """The number of each lane's game. It lies past the last game if none was left."""
    earned: Float[Array, "L P"]
    step: Int[Array, ""]


def lanes_for(dense: bool) -> int:
    """The games of a match that are in play at once. An accelerator needs many to be busy."""
    return 4_096 if dense else 256


def play_out(
    starts: Any,
    turn: Turn,
    is_over: Callable[[Any], Bool[Array, " L"]],
    shape: tuple[int, int],
    lanes: int,
    block: int,
) -> Float[Array, "N P"]:
    """Each game's returns. `shape` is theirs: games by players.

    Games are replaced every `block` steps. Only then does a GPU wait to hear if any is left.
    """
    games, players = shape

    def one_step(now: _Lanes, _: None) -> tuple[_Lanes, None]:
        live = (now.game < games) & ~is_over(now.positions)
        positions, paid = turn(now.positions, now.game % games, live, now.step)
        return _Lanes(positions, now.game, now.earned + paid, now.step + 1), None

    def one_block(carry: tuple[_Lanes, Array]) -> tuple[_Lanes, Array]:
        now = jax.lax.scan(one_step, carry[0], length=block)[0]
        returns = carry[1].at[now.game].set(now.earned, mode="drop", unique_indices=True)
        free = is_over(now.positions) & (now.game < games)
        game = jnp.where(free, now.game.max() + jnp.cumsum(free), now.game)
        positions = select(free, take(starts, game % games), now.positions)
        return _Lanes(positions, game, jnp.where(free[:, None], 0.0, now.earned), now.step), returns

    first = jnp.arange(min(lanes, games))
    begun = _Lanes(take(starts, first), first, jnp.zeros((len(first), players)), jnp.int32(0))
    return jax.lax.while_loop(
        lambda carry: (carry[0].game < games).any(), one_block, (begun, jnp.zeros(shape))
    )[1]
