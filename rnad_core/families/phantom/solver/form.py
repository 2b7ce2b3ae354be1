"""A phantom game's `SequenceForm`."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rnad_core.families.phantom.board import Board
from rnad_core.families.phantom.solver.numbering import Layer, Numbering, number_states
from rnad_core.families.phantom.solver.walk import RESULTS, walk_boards
from rnad_core.solvers.base import Level, Plan, Sequences


class PhantomEndings(NamedTuple):
    shares: Float[np.ndarray, "K Q"]
    player: int

    def payoffs(self) -> Float[np.ndarray, " Q"]:
        return self.shares[self.player] - self.shares[1 - self.player]

    def chances(self, plan: Plan) -> Float[np.ndarray, " K"]:
        # A matrix product would sum in an order that depends on the number of threads.
        return np.einsum("kq,q->k", self.shares, plan)


class PhantomForm(NamedTuple):
    board: Board
    numbering: Numbering
    players: tuple[Sequences, ...]
    results: Float[np.ndarray, "K P"] = RESULTS

    def endings(self, plans: Mapping[int, Plan]) -> dict[int, PhantomEndings]:
        found = walk_boards(self.board, self.numbering.following, plans)
        return {
            player: PhantomEndings(found[player, :, : self.players[player].size], player)
            for player in (1 - other for other in plans)
        }


@functools.lru_cache(maxsize=1)
def phantom_form(board: Board) -> PhantomForm:
    """The latest board's is kept. Numbering takes about as long as reading a stored copy would."""
    numbering = number_states(board)
    players = tuple(Sequences(tuple(map(_level, layers))) for layers in numbering.layers)
    return PhantomForm(board, numbering, players)


def _level(layer: Layer) -> Level:
    starts = layer.width * np.arange(len(layer.parents), dtype=np.int32)
    return Level(layer.sequences, starts, np.broadcast_to(layer.width, len(starts)), layer.parents)
