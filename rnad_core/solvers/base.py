"""The sequence form (von Stengel, 1996), where values and best responses are array passes.

A sequence is an information state with one of its actions, and stands for all of that player's
choices up to there. Sequence 0 is the empty one. Shape letters: `Q` one player's sequences, `K` the
distinct results of a game.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from jaxtyping import Float, Int

Choices: TypeAlias = Float[np.ndarray, " Q"]
"""The probability of each sequence's last action."""

Plan: TypeAlias = Float[np.ndarray, " Q"]
"""A realisation plan: the probability that the player makes all of each sequence's choices."""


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

    levels: tuple[Level, ...]

    @property
    def size(self) -> int:
        return self.levels[-1].sequences.stop if self.levels else 1

    def plan(self, choices: Choices) -> Plan:
        plan = choices.copy()
        for level in self.levels:
            plan[level.sequences] *= np.repeat(plan[level.parents], level.widths)
        return plan

    def best_value(self, payoffs: Float[np.ndarray, " Q"]) -> float:
        return float(self.best_values(payoffs)[0])

    def best_values(self, payoffs: Float[np.ndarray, " Q"]) -> Float[np.ndarray, " Q"]:
        """Each sequence's, if the best action is taken in every information state after it."""
        values = payoffs.copy()
        for level in reversed(self.levels):
            best = np.maximum.reduceat(values[level.sequences], level.starts)
            np.add.at(values, level.parents, best)
        return values


class Endings(Protocol):
    """How games end for one player, against a fixed plan of the other's."""

    def payoffs(self) -> Float[np.ndarray, " Q"]:
        """What each sequence earns from the games that end with no further choice by the player."""

    def chances(self, plan: Plan) -> Float[np.ndarray, " K"]:
        """The probability of each result, if the player follows this plan."""


class SequenceForm(Protocol):
    """All that best responses, exact matches and CFR+ need of a game."""

    @property
    def players(self) -> tuple[Sequences, ...]: ...

    @property
    def results(self) -> Float[np.ndarray, "K P"]: ...

    def endings(self, plans: Mapping[int, Plan]) -> Mapping[int, Endings]:
        """Gives, by seat, how games end for the opponent of each seat in `plans`."""
