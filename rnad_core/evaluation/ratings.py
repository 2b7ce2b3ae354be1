"""Ratings from a round robin: Bradley–Terry on the Elo scale, and Nash averages.

Meetings come in the order of `itertools.combinations`. Each figure is a row of three: its value,
and the ends of its 95% interval. That is a Bayesian bootstrap over the deals, in which all pairs
share each draw of weights, as they shared the deals.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from rnad_core.evaluation.intervals import TAIL
from rnad_core.evaluation.matches import Meeting
from rnad_core.solvers.metagame import nash_average

_ELO_PER_LOGIT = 400 / np.log(10)
_EXACT_PRIOR = 1e-3
"""The share of an exact meeting that is counted as drawn. It keeps a clean sweep finite."""
_RESAMPLES = 400
_MOST_GROUPS = 2_000
"""More deals than this are resampled in groups, which has the same variance."""

_Rng: TypeAlias = np.random.Generator | None


def rate(meetings: Sequence[Meeting], agents: int) -> Float[np.ndarray, "agents 3"]:
    """Elo. A sampled pair is credited with half a game more for each side: Jeffreys' prior.

    The bootstrap draws that prior too, so even a clean sweep has an interval of some width.
    """
    scores = [m._replace(returns=(1 + np.sign(m.returns)) / 2) for m in meetings]

    def ratings(won: np.ndarray, games: float | None, rng: _Rng) -> np.ndarray:
        if games is None:
            return elo((1 - _EXACT_PRIOR) * won + _EXACT_PRIOR / 2, agents)
        prior = rng.gamma(0.5, size=(2, len(won))) if rng else np.full((2, 1), 0.5)
        return elo(((won + prior[0]) / (games + prior.sum(0))).clip(1e-9, 1 - 1e-9), agents)

    return _with_intervals(ratings, scores)


def nash_averages(meetings: Sequence[Meeting], agents: int) -> Float[np.ndarray, "2 agents 3"]:
    """Each agent's weight in the equilibrium mixture, and its mean margin against that.

    The bootstrap adds half a game at each extreme payoff, so that equal results are no certainty.
    """

    def averages(earned: np.ndarray, games: float | None, rng: _Rng) -> np.ndarray:
        upper = np.zeros((agents, agents))
        won, lost = rng.gamma(0.5, size=(2, len(earned))) if rng else (0.0, 0.0)
        unseen = (won - lost) * np.array([meeting.largest_payoff for meeting in meetings])
        upper[np.triu_indices(agents, 1)] = (earned + unseen) / ((games or 1) + won + lost)
        return np.stack(nash_average(upper - upper.T))

    return _with_intervals(averages, meetings)


def _with_intervals(
    figures: Callable[[np.ndarray, float | None, _Rng], np.ndarray], meetings: Sequence[Meeting]
) -> np.ndarray:
    """`figures` takes each pair's total over so many games, or else its exact mean and None."""
    if not meetings or meetings[0].chances is not None:
        means = np.array([np.average(m.returns, weights=m.chances) for m in meetings])
        return np.stack([figures(means, None, None)] * 3, -1)
    group, rng = np.arange(len(meetings[0].returns)) // 2 % _MOST_GROUPS, np.random.default_rng(0)
    totals, games = np.stack([np.bincount(group, m.returns) for m in meetings]), np.bincount(group)
    weights = rng.exponential(size=(_RESAMPLES, len(games)))
    value = figures(totals.sum(1), games.sum(), None)
    draws = [figures(totals @ weight, games @ weight, rng) for weight in weights]
    low, high = np.quantile(draws, [TAIL, 1 - TAIL], axis=0)
    return np.stack([value, np.minimum(low, value), np.maximum(high, value)], -1)


def elo(shares: Float[np.ndarray, " pairs"], agents: int) -> Float[np.ndarray, " agents"]:
    """The ratings of greatest likelihood, with mean zero, by Newton's method.

    `shares` holds each pair's first agent's wins plus half its draws, strictly between 0 and 1.
    """
    observed, others = np.zeros((agents, agents)), 1 - np.eye(agents)
    first, second = np.triu_indices(agents, 1)
    observed[first, second], observed[second, first] = shares, 1 - shares
    strength = np.zeros(agents)
    for _ in range(200):
        expected = others * expit(strength[:, None] - strength)
        curvature = expected * (1 - expected)
        # Adding one to every entry pins the mean, which the likelihood leaves free.
        hessian = np.diag(curvature.sum(1)) - curvature + 1
        step = np.linalg.solve(hessian, (observed - expected).sum(1))
        strength += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-8:
            break
    return _ELO_PER_LOGIT * (strength - strength.mean())
