import gymnasium
import jax
import numpy as np
import pytest
from scipy import stats

import rnad_core
from rnad_core.agents.base import Uniform
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from tests.kit import game_of, play, random_agent


def test_cartpole_is_gymnasiums_step_for_step():
    game, env = game_of("cartpole"), gymnasium.make("CartPole-v1")
    step, rng, endings = jax.jit(game.step), np.random.default_rng(0), set()
    for episode in range(30):
        seen, done = env.reset(seed=episode)[0], False
        while not done:
            # Half of the episodes balance the pole, off centre, until the cart leaves the track.
            action = int(seen[2] + 0.3 * seen[3] > 0.05) if episode % 2 else int(rng.integers(2))
            state, reward = step(seen, action, None)
            seen, paid, ended, truncated, _ = env.step(action)
            np.testing.assert_allclose(state, seen, atol=1e-5)
            assert (reward[0], game.ended(np.asarray(state))) == (paid, ended)
            done = ended or truncated
        endings.add(abs(seen[0]) > 2.4)
    assert endings == {False, True} and game.info.longest == env.spec.max_episode_steps
    starts = jax.vmap(game.start)(jax.random.split(jax.random.key(0), 1_000))
    assert stats.kstest(np.ravel(starts), stats.uniform(-0.05, 0.1).cdf).pvalue > 0.01


def test_a_balanced_pole_is_truncated_at_500_steps():
    game = game_of("cartpole")
    played = play(game, (rnad_core.make_agent("heuristic", game),), 8)
    assert played.truncated.all() and (played.reward.sum(0) == 500).all()


def test_the_corridors_known_returns():
    game = game_of("corridor")
    best, blind = (
        rnad_core.score(game, rnad_core.make_agent(n, game)) for n in ("heuristic", "uniform")
    )
    found = best["mean_return"], best["far_mean_return"], blind["mean_return"]
    assert found == pytest.approx((0.916761, 0.741586, 0.298299), abs=1e-6)


@pytest.mark.slow
def test_played_episodes_agree_with_the_corridors_exact_return():
    game, key = game_of("corridor"), jax.random.key(0)
    for agent in (Uniform(), random_agent(game)):
        returns = make_rollout(game).returns((agent,), draw_deals(key, 40_000), jax.random.key(1))
        assert returns.mean() == pytest.approx(
            rnad_core.score(game, agent)["mean_return"], abs=0.01
        )
