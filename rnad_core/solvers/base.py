"""The sequence form (von Stengel, 1996), and CFR+ (Tammelin, 2014, arXiv 1407.5042) on it.

A sequence is an information state with one of its actions, and stands for all of that player's
choices up to there. Sequence 0 is the empty one. Shape letters: `Q` one player's sequences, `K` the
distinct results of a game.

Regrets are floored at zero, the players take turns to update, and the average policy weights
iteration `t` by `t`.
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


def cfr_plus(form: SequenceForm, iterations: int) -> list[Choices]:
    """Each player's average policy after some iterations."""
    regrets = [np.zeros(own.size) for own in form.players]
    averages = [np.zeros(own.size) for own in form.players]
    choices = [_in_proportion(own, regrets[p]) for p, own in enumerate(form.players)]
    plans = [own.plan(choices[p]) for p, own in enumerate(form.players)]
    for iteration in range(1, iterations + 1):
        for p, own in enumerate(form.players):
            averages[p] += iteration * plans[p]
            payoffs = form.endings({1 - p: plans[1 - p]})[p].payoffs()
            regrets[p] = np.maximum(regrets[p] + _instant_regrets(own, choices[p], payoffs), 0.0)
            choices[p] = _in_proportion(own, regrets[p])
            plans[p] = own.plan(choices[p])
    return [_in_proportion(own, averages[p]) for p, own in enumerate(form.players)]


def _instant_regrets(
    own: Sequences, choices: Float[np.ndarray, " Q"], payoffs: Float[np.ndarray, " Q"]
) -> Float[np.ndarray, " Q"]:
    """Each action's counterfactual value, less that of its information state."""
    values, regrets = payoffs.copy(), np.zeros_like(payoffs)
    for level in reversed(own.levels):
        actions = values[level.sequences]
        states = np.add.reduceat(choices[level.sequences] * actions, level.starts)
        regrets[level.sequences] = actions - np.repeat(states, level.widths)
        np.add.at(values, level.parents, states)
    return regrets


def _in_proportion(own: Sequences, weights: Float[np.ndarray, " Q"]) -> Float[np.ndarray, " Q"]:
    """Normalises within each information state. Where all weights are zero, it is uniform."""
    choices = np.ones_like(weights)
    for level in own.levels:
        shares = weights[level.sequences]
        totals = np.add.reduceat(shares, level.starts)
        empty = totals == 0
        divisors = np.repeat(np.where(empty, level.widths, totals), level.widths)
        choices[level.sequences] = (shares + np.repeat(empty, level.widths)) / divisors
    return choices
