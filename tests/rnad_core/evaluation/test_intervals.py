import numpy as np
import pytest
from scipy import stats

from rnad_core import match
from rnad_core.evaluation.intervals import clustered_share, mean_interval, superiority, wilson
from rnad_core.evaluation.matches import FIGURES, round_robin
from tests.kit import game_of, random_agent


def test_sampled_intervals_cover_leducs_exact_values():
    game = game_of("leduc_poker")
    a, b = (random_agent(game, seed) for seed in (0, 1))
    exact = next(round_robin(game, {"a": a, "b": b}, None, 0, None))[2].result()
    trials = [match(game, a, b, games=500, seed=seed).intervals for seed in range(200)]
    for name in FIGURES:
        covered = np.mean([t[name].low <= getattr(exact, name) <= t[name].high for t in trials])
        assert 0.91 <= covered <= 0.985


def test_a_deal_that_repeats_its_result_counts_once():
    deals = np.random.default_rng(0).random(400) < 0.3
    twice = clustered_share(np.repeat(deals, 2), np.arange(800) // 2)
    assert twice == pytest.approx(wilson(deals.mean(), 400), abs=1e-4)


@pytest.mark.parametrize("wins", [0, 7, 20])
def test_wilsons_interval_is_scipys(wins):
    wanted = stats.binomtest(wins, 20).proportion_ci(method="wilson")
    assert wilson(wins / 20, 20) == pytest.approx(tuple(wanted))


def test_across_seeds():
    first, second = np.array([0.1, 0.4, 0.3]), np.array([0.3, 0.2, 0.05, 0.0])
    assert mean_interval(first) == pytest.approx(
        tuple(stats.ttest_1samp(first, 0).confidence_interval())
    )
    assert mean_interval([1.0]) is None
    share, interval = superiority(first[:, None] - second)
    assert share == stats.mannwhitneyu(first, second).statistic / 12 and interval.low < 0.5
