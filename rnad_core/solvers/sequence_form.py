"""A tree's `SequenceForm`.

Shape letters: `S` information states, `Q` one player's sequences, `Z` finished games.
"""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from rnad_core.games.tree.arrays import END, Tree, ranges
from rnad_core.games.tree.game import ExactTree
from rnad_core.solvers.base import Choices, Level, Plan, Sequences


class Labels(NamedTuple):
    """Where one player's sequences lie in the tree."""

    information_state: Int[np.ndarray, " Q"]
    action: Int[np.ndarray, " Q"]
    at_end: Int[np.ndarray, " Z"]

    def choices(self, policy: Float[np.ndarray, "S A"]) -> Choices:
        return np.concatenate([[1.0], policy[self.information_state[1:], self.action[1:]]])


class TreeForm(NamedTuple):
    players: tuple[Sequences, ...]
    labels: tuple[Labels, ...]
    chance: Float[np.ndarray, " Z"]
    returns: Float[np.ndarray, "Z P"]
    results: Float[np.ndarray, "K P"]
    result: Int[np.ndarray, " Z"]

    def endings(self, plans: Mapping[int, Plan]) -> dict[int, "TreeEndings"]:
        return {
            1 - other: TreeEndings(self, 1 - other, self.chance * plan[self.labels[other].at_end])
            for other, plan in plans.items()
        }


class TreeEndings(NamedTuple):
    form: TreeForm
    player: int
    shares: Float[np.ndarray, " Z"]
    """Chance's and the other player's, in the probability of each finished game."""

    def payoffs(self) -> Float[np.ndarray, " Q"]:
        own, earned = self.form.labels[self.player], self.shares * self.form.returns[:, self.player]
        return np.bincount(own.at_end, earned, minlength=len(own.action))

    def chances(self, plan: Plan) -> Float[np.ndarray, " K"]:
        reached = self.shares * plan[self.form.labels[self.player].at_end]
        return np.bincount(self.form.result, reached)


def sequence_form(exact: ExactTree) -> TreeForm:
    exact.form = exact.form or _build(exact.tree)
    return exact.form


def _build(tree: Tree) -> TreeForm:
    chance, last_choice, depth = _descend(tree)
    ends = np.flatnonzero(tree.mover == END)
    players, labels = zip(
        *(_sequences(tree, p, last_choice[:, p], depth[:, p], ends) for p in range(2)), strict=True
    )
    returns = tree.total[ends]
    _, examples, result = np.unique(returns[:, 0], return_index=True, return_inverse=True)
    return TreeForm(players, labels, chance[ends], returns, returns[examples], result)


def _descend(tree: Tree) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each node: chance's share in reaching it, and each player's last choice and their count.

    A choice is named by the node that it led to, and "none yet" by the root.
    """
    chance = tree.probability.copy()
    last_choice, depth = np.zeros((2, len(chance), 2), np.int32)
    for parents, frontier in tree.edges_by_depth():
        moved = tree.mover[parents, None] == np.arange(2)
        chance[frontier] *= chance[parents]
        last_choice[frontier] = np.where(moved, frontier[:, None], last_choice[parents])
        depth[frontier] = depth[parents] + moved
    return chance, last_choice, depth


def _sequences(
    tree: Tree, player: int, last_choice: np.ndarray, depth: np.ndarray, ends: np.ndarray
) -> tuple[Sequences, Labels]:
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
    return Sequences(levels), Labels(
        information_state=np.concatenate([[-1], states[rows]]),
        action=np.concatenate([[-1], actions]),
        at_end=sequence_of_choice[last_choice[ends]],
    )
