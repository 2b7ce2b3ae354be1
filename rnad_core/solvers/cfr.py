"""CFR+ (Tammelin, 2014, arXiv 1407.5042) on the sequence form.

Regrets are floored at zero, the players take turns to update, and the average policy weights
iteration `t` by `t`.
"""

import numpy as np
from jaxtyping import Float

from rnad_core.solvers.base import Choices, SequenceForm, Sequences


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
