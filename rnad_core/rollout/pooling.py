"""On a compiled game, steps that show the same thing share a row, and so one network call."""

import dataclasses
from typing import cast

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from rnad_core.chunks import representatives
from rnad_core.games.base import Game, State
from rnad_core.games.tree.game import TreeGame
from rnad_core.types import Sides, Trajectory, Unbuilt, View, both_sides


def pooled(played: Trajectory, slots: int) -> Trajectory:
    """For a trajectory with a row for each step, in which equal views had equal policies."""
    if played.views.slot is None:
        return played
    row, cut_row = _shared_rows(played, played.views.slot, slots)
    return dataclasses.replace(played, row=row, cut_row=cut_row, pooled=True)


def sides_of(game: Game, states: State, played: Trajectory) -> Sides:
    """For a trajectory with a row for each step, and the states of those rows."""
    row, cut_row = played.row, played.cut_row
    if not jax.tree.leaves(game):
        unbuilt = cast(Array, Unbuilt(states, game, two_sided=True))
        return Sides(View(unbuilt, played.views.legal), row, cut_row)
    if isinstance(game, TreeGame):
        number = game.decision[states]
        if len(game.decisions) <= len(states):
            states, row, cut_row = game.decisions, number[row], number[cut_row]
        else:
            row, cut_row = _shared_rows(played, number, len(game.decisions))
    return Sides(View(both_sides(game, states), jax.vmap(game.view)(states).legal), row, cut_row)


def _shared_rows(played: Trajectory, number: Int[Array, " N"], numbers: int) -> tuple[Array, Array]:
    first = representatives(number, jnp.append(played.valid, played.cut), numbers)
    return first[: -len(played.cut)].reshape(played.row.shape), first[-len(played.cut) :]
