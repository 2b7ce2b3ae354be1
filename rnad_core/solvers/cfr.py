"""CFR+ (Tammelin, 2014, arXiv 1407.5042) on the sequence form.

Regrets are floored at zero, the players take turns to update, and the average policy weights
iteration `t` by `t`.
"""

import numpy as np
from jaxtyping import Float

from rnad_core.games.tree.game import ExactTree
from rnad_core.solvers.sequence_form import Sequences, sequence_form


def cfr_plus(exact: ExactTree, iterations: int) -> Float[np.ndarray, "S A"]:
    """The average policy after some iterations."""
    form = sequence_form(exact)
    regrets = [np.zeros(len(own.action)) for own in form.players]
    averages = [np.zeros(len(own.action)) for own in form.players]
    choices = [_in_proportion(own, regrets[p]) for p, own in enumerate(form.players)]
    plans = [own.plan(choices[p]) for p, own in enumerate(form.players)]
    for iteration in range(1, iterations + 1):
        for p, own in enumerate(form.players):
            averages[p] += iteration * plans[p]
            gains = _instant_regrets(own, choices[p], form.payoffs(p, plans[1 - p]))
            regrets[p] = np.maximum(regrets[p] + gains, 0.0)
            choices[p] = _in_proportion(own, regrets[p])
            plans[p] = own.plan(choices[p])

    policy = np.zeros((len(exact.tree.slot), exact.tree.legal.shape[1]))
    for own, average in zip(form.players, averages, strict=True):
        policy[own.information_state[1:], own.action[1:]] = _in_proportion(own, average)[1:]
    return policy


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
