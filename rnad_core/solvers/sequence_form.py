"""A tree in sequence form (von Stengel, 1996), where values and best responses are array passes.

A sequence is an information state with one of its actions, and stands for all of that player's
choices up to there. Sequence 0 is the empty one. Shape letters: `S` information states, `Q` one
player's sequences, `Z` finished games.
"""

import itertools
import weakref
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from rnad_core.games.tree.arrays import END, Tree
from rnad_core.games.tree.game import ExactTree


class Level(NamedTuple):
    """The information states at which a player has already made some number of decisions."""

    sequences: slice
    starts: Int[np.ndarray, " states"]
    """Where each state's sequences begin, within the slice."""
    widths: Int[np.ndarray, " states"]
    parents: Int[np.ndarray, " states"]
    """The sequence that leads to each state."""


class Sequences(NamedTuple):
    """One player's sequences, level by level."""

    information_state: Int[np.ndarray, " Q"]
    action: Int[np.ndarray, " Q"]
    levels: tuple[Level, ...]
    at_end: Int[np.ndarray, " Z"]

    def choices(self, policy: Float[np.ndarray, "S A"]) -> Float[np.ndarray, " Q"]:
        """The probability of each sequence's last action."""
        return np.concatenate([[1.0], policy[self.information_state[1:], self.action[1:]]])

    def plan(self, choices: Float[np.ndarray, " Q"]) -> Float[np.ndarray, " Q"]:
        """The probability that the player makes all of each sequence's choices."""
        plan = choices.copy()
        for level in self.levels:
            plan[level.sequences] *= np.repeat(plan[level.parents], level.widths)
        return plan


class SequenceForm(NamedTuple):
    players: tuple[Sequences, ...]
    chance: Float[np.ndarray, " Z"]
    returns: Float[np.ndarray, "Z P"]

    def payoffs(self, player: int, other_plan: Float[np.ndarray, " Q"]) -> Float[np.ndarray, " Q"]:
        """What each sequence earns from the games that end with no further choice by `player`."""
        own, other = self.players[player], self.players[1 - player]
        earned = self.chance * other_plan[other.at_end] * self.returns[:, player]
        return np.bincount(own.at_end, earned, minlength=len(own.action))


_FORMS: weakref.WeakKeyDictionary[ExactTree, SequenceForm] = weakref.WeakKeyDictionary()


def sequence_form(exact: ExactTree) -> SequenceForm:
    """Built once for each tree, and kept for as long as the tree is."""
    if exact not in _FORMS:
        _FORMS[exact] = _build(exact.tree)
    return _FORMS[exact]


def _build(tree: Tree) -> SequenceForm:
    chance, last_choice, depth = _descend(tree)
    ends = np.flatnonzero(tree.mover == END)
    players = tuple(
        _sequences(tree, player, last_choice[:, player], depth[:, player], ends)
        for player in range(2)
    )
    return SequenceForm(players, chance[ends], tree.total[ends])


def _descend(tree: Tree) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each node: chance's share in reaching it, and each player's last choice and their count.

    A choice is named by the node that it led to, and "none yet" by the root.
    """
    chance = tree.probability.copy()
    last_choice, depth = np.zeros((2, len(chance), 2), np.int32)
    frontier = np.array([0])
    while frontier.size:
        parents = np.repeat(frontier, tree.children[frontier])
        frontier = ranges(tree.first_child[frontier], tree.children[frontier])
        moved = tree.mover[parents, None] == np.arange(2)
        chance[frontier] *= chance[parents]
        last_choice[frontier] = np.where(moved, frontier[:, None], last_choice[parents])
        depth[frontier] = depth[parents] + moved
    return chance, last_choice, depth


def _sequences(
    tree: Tree, player: int, last_choice: np.ndarray, depth: np.ndarray, ends: np.ndarray
) -> Sequences:
    turns = np.flatnonzero(tree.mover == player)
    _, first_seen = np.unique(tree.information_state[turns], return_index=True)
    examples = turns[first_seen][np.argsort(depth[turns[first_seen]], kind="stable")]
    states, widths = tree.information_state[examples], tree.children[examples]
    starts = 1 + np.concatenate([[0], np.cumsum(widths)])

    start_of_state = np.zeros(len(tree.slot), np.int64)
    start_of_state[states] = starts[:-1]
    sequence_of_choice = np.zeros(len(tree.mover), np.int64)
    sequence_of_choice[ranges(tree.first_child[turns], tree.children[turns])] = ranges(
        start_of_state[tree.information_state[turns]], tree.children[turns]
    )
    parents = sequence_of_choice[last_choice[examples]]

    edges = np.searchsorted(depth[examples], np.arange(depth[examples].max(initial=-1) + 2))
    levels = tuple(
        Level(slice(starts[a], starts[b]), starts[a:b] - starts[a], widths[a:b], parents[a:b])
        for a, b in itertools.pairwise(edges)
    )
    rows, actions = np.nonzero(tree.legal[tree.slot[states]])
    return Sequences(
        information_state=np.concatenate([[-1], states[rows]]),
        action=np.concatenate([[-1], actions]),
        levels=levels,
        at_end=sequence_of_choice[last_choice[ends]],
    )


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
