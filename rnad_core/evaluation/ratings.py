"""Elo ratings from a round robin."""

import numpy as np
from jaxtyping import Float
from scipy.special import expit

_ELO_PER_LOGIT = 400 / np.log(10)
_PRIOR = 1e-3
"""The share of each pair's games that is counted as drawn. It keeps a clean sweep finite."""


def elo(scores: Float[np.ndarray, "agents agents"]) -> Float[np.ndarray, " agents"]:
    """The Bradley–Terry ratings of greatest likelihood, with mean zero.

    `scores[i, j]` is `i`'s share of wins against `j`, plus half the share of draws.
    """
    others = 1 - np.eye(len(scores))
    observed = others * ((1 - _PRIOR) * scores + _PRIOR / 2)
    strength = np.zeros(len(scores))
    for _ in range(200):
        expected = others * expit(strength[:, None] - strength)
        curvature = expected * (1 - expected)
        # Adding one to every entry pins the mean, which the likelihood leaves free.
        hessian = np.diag(curvature.sum(1)) - curvature + 1
        step = np.linalg.solve(hessian, (observed - expected).sum(1))
        strength += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    return _ELO_PER_LOGIT * (strength - strength.mean())
