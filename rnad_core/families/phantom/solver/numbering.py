"""Numbers each player's information states and sequences, level by level.

A level holds the states with the same number of tries, so each of its states has the same number
of untried cells, and a run of that many sequences in the order of the cells. A state is named by
the first sequence of its run. States are in the order of the sequences that lead to them.
"""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from rnad_core.families.phantom.board import Board, decides, states_by_tries
from rnad_core.games.native import compiler

compiled = compiler(Path(__file__).parent)

PLACED, BLOCKED = 0, 1
"""The outcomes of a try."""

ROOT = 1
"""The state before any try. Sequence 0 is the empty one."""


class Layer(NamedTuple):
    """The states of one level."""

    first: int
    width: int
    parents: Int[np.ndarray, " states"]
    """The sequence that leads to each state."""
    own: Int[np.ndarray, " states"]
    known: Int[np.ndarray, " states"]

    @property
    def sequences(self) -> slice:
        return slice(self.first, self.first + self.width * len(self.parents))


class Numbering(NamedTuple):
    layers: tuple[tuple[Layer, ...], ...]
    """By player, and then by the number of tries."""
    following: Int[np.ndarray, "P Q outcomes"]
    """The player's next state after each outcome of a sequence, or 0 if there can be none."""


def number_states(board: Board) -> Numbering:
    layers = _blank_layers(board, 0), _blank_layers(board, 1)
    following = np.zeros((2, max(own[-1].sequences.stop for own in layers), 2), np.int32)
    for player, own in enumerate(layers):
        for above, below in itertools.pairwise(own):
            _expand(board.cells, decides(board, player), above, below, following[player])
    return Numbering(layers, following)


def _blank_layers(board: Board, player: int) -> tuple[Layer, ...]:
    layers, first = [], ROOT
    for tries, states in enumerate(states_by_tries(board, player)):
        own, known = np.zeros((2, states), np.int16)
        layers.append(Layer(first, board.cells - tries, np.zeros(states, np.int32), own, known))
        first = layers[-1].sequences.stop
    return tuple(layers)


@compiled
def _expand(
    cells: int, possible: np.ndarray, above: Layer, below: Layer, following: np.ndarray
) -> None:
    sequence, made = above.first, 0
    for state in range(len(above.parents)):
        for cell in range(cells):
            if (above.own[state] | above.known[state]) >> cell & 1:
                continue
            for outcome in range(2):
                own = above.own[state] | (outcome == PLACED) << cell
                known = above.known[state] | (outcome == BLOCKED) << cell
                if possible[own, known]:
                    below.parents[made], below.own[made], below.known[made] = sequence, own, known
                    following[sequence, outcome] = below.first + made * below.width
                    made += 1
            sequence += 1
