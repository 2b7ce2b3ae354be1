"""95% intervals. Games that share a deal are not independent, so the deal is the unit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri, stdtrit

TAIL = 0.025


class Interval(NamedTuple):
    low: float
    high: float


def mean_interval(values: Sequence[float]) -> Interval | None:
    """Student's, for independent values. A single value has none."""
    return clustered_mean(np.array(values, float), np.arange(len(values)))


def clustered_mean(values: Float[np.ndarray, " N"], deal: Int[np.ndarray, " N"]) -> Interval | None:
    """Student's, with the variance taken between deals. A single deal has none."""
    if not deal.max():
        return None
    half = stdtrit(deal.max(), 1 - TAIL) * math.sqrt(_variance_of_mean(values, deal))
    return Interval(float(values.mean() - half), float(values.mean() + half))


def clustered_share(happened: np.ndarray, deal: Int[np.ndarray, " N"]) -> Interval:
    """Wilson's, at the number of independent games that would give the same variance.

    Where the deals show no variance at all, each of them counts as one game.
    """
    share, deals = float(happened.mean()), int(deal.max()) + 1
    variance = _variance_of_mean(happened, deal) if deals > 1 else 0.0
    return wilson(share, share * (1 - share) / variance if variance > 1e-20 else deals)


def wilson(share: float, trials: float) -> Interval:
    pull = float(ndtri(1 - TAIL)) ** 2 / trials
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull)
    return Interval(min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half)))


def superiority(margins: Float[np.ndarray, "own other"]) -> tuple[float, Interval]:
    """The chance that a seed of one run beats a seed of another, from each pair's margin.

    Ties count half. The share varies no more than one from as many independent trials as the
    smaller run has seeds (Birnbaum and Klose's bound), so the interval errs on the wide side.
    """
    share = float(np.mean((1 + np.sign(margins)) / 2))
    return share, wilson(share, min(margins.shape))


def _variance_of_mean(values: np.ndarray, deal: np.ndarray) -> float:
    residuals = np.bincount(deal, values - values.mean())
    return float(np.sum(residuals**2) / len(values) ** 2 * len(residuals) / (len(residuals) - 1))
