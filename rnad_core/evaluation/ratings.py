"""Bradley–Terry ratings on the Elo scale, from a round robin."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from rnad_core.evaluation.intervals import TAIL
from rnad_core.evaluation.matches import Meeting

_ELO_PER_LOGIT = 400 / np.log(10)
_EXACT_PRIOR = 1e-3
"""The share of an exact meeting that is counted as drawn. It keeps a clean sweep finite."""
_RESAMPLES = 1_000
_MOST_GROUPS = 2_000


def rate(meetings: Sequence[Meeting], agents: int) -> Float[np.ndarray, "agents 3"]:
    """Each agent's rating, and the ends of its 95% interval. Pairs come in `combinations` order.

    A sampled pair is credited with half a game more for each side, which is Jeffreys' prior. The
    interval is a Bayesian bootstrap over the deals. All pairs share each draw of weights, as they
    shared the deals, and the prior is drawn too, so even a clean sweep has a width.
    """
    if not meetings:
        return np.zeros((agents, 3))
    scores = [(1 + np.sign(meeting.returns)) / 2 for meeting in meetings]
    if meetings[0].chances is not None:
        shares = np.array(
            [np.average(s, weights=m.chances) for s, m in zip(scores, meetings, strict=True)]
        )
        return np.repeat(elo((1 - _EXACT_PRIOR) * shares + _EXACT_PRIOR / 2, agents)[:, None], 3, 1)

    games, dice = len(scores[0]), np.random.default_rng(0)
    # Past some thousands, deals are resampled in groups, which has the same variance.
    group = np.arange(games) // 2 % _MOST_GROUPS
    won, played = np.stack([np.bincount(group, score) for score in scores]), np.bincount(group)
    ratings = elo((won.sum(1) + 0.5) / (games + 1), agents)

    def resampled() -> np.ndarray:
        weights, prior = dice.exponential(size=len(played)), dice.gamma(0.5, size=(2, len(won)))
        shares = (won @ weights + prior[0]) / (played @ weights + prior.sum(0))
        return elo(shares.clip(1e-9, 1 - 1e-9), agents)

    low, high = np.quantile([resampled() for _ in range(_RESAMPLES)], [TAIL, 1 - TAIL], axis=0)
    return np.stack([ratings, np.minimum(low, ratings), np.maximum(high, ratings)], -1)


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
