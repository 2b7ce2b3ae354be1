"""95% intervals. Games that share a deal are not independent, so the deal is the unit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import betaincinv, ndtri, stdtrit

TAIL = 0.025


class Interval(NamedTuple):
    low: float
    high: float


def mean_interval(values: Sequence[float]) -> Interval | None:
    """Student's, for independent values. There is none if they show no spread to go by."""
    if min(values) == max(values):
        return None
    mean, error = np.mean(values), np.std(values, ddof=1) / math.sqrt(len(values))
    half = stdtrit(len(values) - 1, 1 - TAIL) * error
    return Interval(float(mean - half), float(mean + half))


def bounded_mean(
    values: Float[np.ndarray, " N"], deal: Int[np.ndarray, " N"], least: float, most: float
) -> Interval:
    """Gaffke's (2005), for results that cannot leave `[least, most]`.

    Each end allows for one unseen deal with the extreme result on its side, so a few equal
    results prove little. On wins and losses alone it is Clopper and Pearson's exact interval, and
    with many deals it approaches Student's.
    """
    means, mean = np.bincount(deal, values) / np.bincount(deal), float(values.mean())
    low, high = _lower_end(means, least), 0.0 - _lower_end(-means, -most)
    return Interval(min(low, mean), max(high, mean))


def _lower_end(values: Float[np.ndarray, " N"], least: float) -> float:
    """A quantile of the mean of the values and `least`, under uniform Dirichlet weights.

    That mean's distribution is taken to be the beta with its range and its first two moments.
    """
    least = min(least, float(values.min()))
    if not (span := float(values.max()) - least):
        return least
    scaled = np.append((values - least) / span, 0.0)
    mean, variance = scaled.mean(), scaled.var() / (len(scaled) + 1)
    size = mean * (1 - mean) / variance - 1
    return least + span * float(betaincinv(mean * size, (1 - mean) * size, TAIL))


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
