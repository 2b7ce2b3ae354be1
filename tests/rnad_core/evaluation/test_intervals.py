import numpy as np
import pytest
from scipy import stats

from rnad_core import make_agent, match, score
from rnad_core.evaluation.intervals import bounded_mean, mean_interval, superiority, wilson
from rnad_core.evaluation.matches import FIGURES, Meeting, exact_round_robin
from rnad_core.evaluation.ratings import nash_averages
from tests.kit import game_of, random_agent


@pytest.mark.slow
def test_sampled_intervals_cover_leducs_exact_values():
    game = game_of("leduc_poker")
    a, b = (random_agent(game, seed) for seed in (0, 1))
    exact = exact_round_robin(game, {"a": a, "b": b}).meetings["a", "b"].result()
    trials = [match(game, a, b, games=500, seed=seed).intervals for seed in range(200)]
    for name in FIGURES:
        covered = np.mean([t[name].low <= getattr(exact, name) <= t[name].high for t in trials])
        assert 0.91 <= covered <= 0.995


def test_a_deal_that_repeats_its_result_counts_once():
    deals = np.random.default_rng(0).random(400) < 0.3
    twice = bounded_mean(np.repeat(deals, 2), np.arange(800) // 2, 0, 1)
    assert twice == pytest.approx(bounded_mean(deals, np.arange(400), 0, 1))


@pytest.mark.parametrize("wins", [0, 1, 7, 20])
def test_on_wins_and_losses_the_interval_is_the_exact_binomial_one(wins):
    wanted = np.array(stats.binomtest(wins, 20).proportion_ci(method="exact"))
    returns = np.where(np.arange(20) < wins, 1.0, -1.0)
    assert bounded_mean(returns, np.arange(20), -1, 1) == pytest.approx(2 * wanted - 1)


def test_with_many_deals_the_interval_is_students():
    values = np.random.default_rng(0).uniform(-1, 1, 100_000)
    found = bounded_mean(values, np.arange(len(values)), -1, 1)
    assert found == pytest.approx(mean_interval(values.tolist()), abs=5e-5)


@pytest.mark.parametrize("deals", [1, 3, 10, 100])
@pytest.mark.parametrize(
    ("payoffs", "chances"),
    [([-1, 1], [0.1, 0.9]), ([-1, 0, 1], [0.1, 0.85, 0.05]), ([-13, 0.5, 1], [0.02, 0.49, 0.49])],
)
def test_each_end_holds_on_few_deals_and_rare_losses(deals, payoffs, chances):
    samples = np.random.default_rng(0).choice(payoffs, (1_000, deals), p=chances)
    bounds, truth = (payoffs[0], -payoffs[0]), np.dot(payoffs, chances)
    low, high = np.transpose([bounded_mean(x, np.arange(deals), *bounds) for x in samples])
    assert np.mean(low > truth) < 0.035 and np.mean(high < truth) < 0.035


def test_six_wins_in_six_games_prove_little():
    sweep = Meeting(np.ones(6), None, 1.0)
    assert sweep.result().intervals["mean_return"] == pytest.approx((2 * 0.025 ** (1 / 3) - 1, 1))
    weights, averages = nash_averages([sweep], 2)
    assert averages[1, 0] == -1 and averages[1, 2] > -0.7 and weights[0, 0] == 1


def test_equal_episodes_leave_room_for_a_worse_one():
    game = game_of("cartpole")
    found = score(game, make_agent("heuristic", game), games=8)
    assert found["mean_return"] == found["mean_return_high"] == 500
    assert found["mean_return_low"] == pytest.approx(500 * 0.025 ** (1 / 8))


@pytest.mark.parametrize("wins", [0, 7, 20])
def test_wilsons_interval_is_scipys(wins):
    wanted = stats.binomtest(wins, 20).proportion_ci(method="wilson")
    assert wilson(wins / 20, 20) == pytest.approx(tuple(wanted))


def test_across_seeds():
    first, second = np.array([0.1, 0.4, 0.3]), np.array([0.3, 0.2, 0.05, 0.0])
    assert mean_interval(first) == pytest.approx(
        tuple(stats.ttest_1samp(first, 0).confidence_interval())
    )
    assert mean_interval([1.0]) is None and mean_interval([1.0, 1.0, 1.0]) is None
    share, interval = superiority(first[:, None] - second)
    assert share == stats.mannwhitneyu(first, second).statistic / 12 and interval.low < 0.5
