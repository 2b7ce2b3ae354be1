"""Elo and Nash averaging, against solvers that work another way."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from rnad_core.evaluation.matches import Meeting
from rnad_core.evaluation.ratings import elo, nash_averages, rate
from rnad_core.solvers.metagame import nash_average, strongest_cycle

RPS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], float)
SEEDS, SIZES = st.integers(0, 2**32), st.integers(2, 7)


def with_copy(table, agent):
    order = [*range(len(table)), agent]
    return table[np.ix_(order, order)]


def random_table(seed, size):
    upper = np.triu(np.random.default_rng(seed).uniform(-0.9, 0.9, (size, size)), 1)
    return upper - upper.T


def zermelo(scores):
    """Zermelo's fixed-point iteration of 1929."""
    others, strength = 1 - np.eye(len(scores)), np.ones(len(scores))
    for _ in range(5_000):
        strength = (others * scores).sum(1) / (others / (strength[:, None] + strength)).sum(1)
    return 400 * (np.log10(strength) - np.log10(strength).mean())


def by_support_enumeration(table):
    """A table in general position has one equilibrium, on an odd number of agents."""
    for size in range(1, len(table) + 1, 2):
        for support in map(list, itertools.combinations(range(len(table)), size)):
            mixture, null = (
                np.zeros(len(table)),
                np.linalg.svd(table[np.ix_(support, support)])[2][-1],
            )
            mixture[support] = null / null.sum()
            if (mixture >= 0).all() and (table @ mixture <= 1e-12).all():
                return mixture
    raise AssertionError("no equilibrium")


def elo_of(table):
    return elo(((1 + table) / 2)[np.triu_indices(len(table), 1)], len(table))


@given(SEEDS, SIZES)
def test_random_tables(seed, size):
    table = random_table(seed, size)
    np.testing.assert_allclose(elo_of(table), zermelo((1 + table) / 2), atol=1e-4)
    wanted, (mixture, averages) = by_support_enumeration(table), nash_average(table)
    np.testing.assert_allclose([mixture, averages], [wanted, table @ wanted], atol=1e-7)
    copied = nash_average(with_copy(table, wanted.argmax()))[1]
    np.testing.assert_allclose(copied[:-1], averages, atol=1e-7)


def test_a_copy_distorts_elo_and_not_the_nash_average():
    """Example 1 of Balduzzi et al. (2018), where the favourite wins nine games in ten."""
    table = with_copy(0.8 * RPS, 2)
    np.testing.assert_allclose(elo_of(0.8 * RPS), 0, atol=1e-6)
    np.testing.assert_allclose(elo_of(table), zermelo((1 + table) / 2), atol=1e-4)
    assert elo_of(table)[0] > 50
    mixture, averages = nash_average(table)
    np.testing.assert_allclose(
        [mixture, averages], [[1 / 3, 1 / 3, 1 / 6, 1 / 6], [0] * 4], atol=1e-9
    )


@pytest.mark.slow
@given(SEEDS, SIZES)
def test_among_many_equilibria_the_flattest_is_chosen(seed, size):
    table = np.round(random_table(seed, size))
    if len(np.unique(table + 0.0, axis=0)) < size:
        return
    mixture = nash_average(table)[0]
    assert mixture.sum() == pytest.approx(1) and (table @ mixture < 1e-6).all()
    # By duality, no equilibrium has more entropy than this, whatever the multipliers.
    dual = optimize.minimize(
        lambda x: special.logsumexp(table @ x), np.ones(size), bounds=[(0, None)] * size, tol=1e-12
    )
    assert special.entr(mixture).sum() == pytest.approx(dual.fun, abs=1e-4)


def test_cycles():
    assert strongest_cycle(np.triu(np.ones((4, 4)), 1)) == []
    table = with_copy(RPS, 2) * [1, 1, 0.1, 1]
    cycle = strongest_cycle(table)
    assert sorted(cycle) == [0, 1, 3] and (table[cycle, np.roll(cycle, -1)] == 1).all()


@pytest.mark.parametrize("chances", [None, np.ones(100)], ids=["sampled", "exact"])
def test_a_clean_sweep_is_finite(chances):
    ratings = rate([Meeting(np.ones(100), chances, 1)] * 6, agents=4)
    assert np.isfinite(ratings).all() and (np.diff(ratings[:, 0]) < -400).all()
    assert (ratings[:, 1] < ratings[:, 2]).all() == (chances is None)


@pytest.mark.slow
def test_elo_intervals_cover_the_true_ratings(monkeypatch):
    monkeypatch.setattr("rnad_core.evaluation.ratings._RESAMPLES", 200)
    truth, rng = np.array([-100.0, 20, 80]), np.random.default_rng(0)
    chances = [1 / (1 + 10 ** ((b - a) / 400)) for a, b in itertools.combinations(truth, 2)]
    covered = []
    for _ in range(100):
        # Both games of a deal, in all three pairs, turn on the same draw.
        draw = np.repeat(rng.random(150), 2)
        _, low, high = rate([Meeting(np.where(draw < p, 1.0, -1.0), None, 1) for p in chances], 3).T
        covered.append((low <= truth) & (truth <= high))
    assert 0.89 <= np.mean(covered) <= 0.99


def test_a_sampled_nash_average_has_an_interval_around_the_truth():
    rng = np.random.default_rng(0)
    meetings = [Meeting(rng.normal(mean, 1, 400), None, 1) for mean in (0.5, 1.0, 0.5)]
    weights, averages = nash_averages(meetings, 3)
    assert weights.tolist() == [[1] * 3, [0] * 3, [0] * 3]
    _, low, high = averages[1:].T
    assert ((low < [-0.5, -1]) & (high > [-0.5, -1])).all()
    assert high - low == pytest.approx(2 * 1.96 / 20, rel=0.2)
