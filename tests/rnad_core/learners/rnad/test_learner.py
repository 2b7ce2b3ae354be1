import dataclasses

import jax
import numpy as np
import pytest

from rnad_core.agents.baselines.catalog import Uniform
from rnad_core.agents.network import Exploring
from rnad_core.learners.rnad.learner import Rnad
from rnad_core.learners.rnad.loss import Fixed, targets
from rnad_core.networks.base import log_policy
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.rollout.decisions import from_trajectory, to_trajectory
from rnad_core.storage import flatten
from tests.kit import game_of, play, random_agent, run_settings

SMALL = {"network": {"hidden": [16]}, "critic": "none", "optimizer": "adam", "adam": {"b1": 0}}


def fixed_for(trajectory, value):
    legal = trajectory.views.legal
    uniform = log_policy(np.zeros(legal.shape), legal)
    return Fixed(np.broadcast_to(np.float32(value), len(legal)), uniform, uniform)


def test_the_three_layouts_of_one_batch_give_one_update():
    game = game_of("leduc_poker")
    learner = Rnad(run_settings(game, **SMALL), game.info, game.views)
    state = learner.init(random_agent(game).weights, None)
    state = state._replace(online=random_agent(game, seed=1).weights)
    luck = draw_deals(jax.random.key(0), 64), jax.random.key(1)
    rollout, agent = make_rollout(game, max_decisions=5), learner.behaviour(state)
    dense = rollout.play((agent,), *luck)
    packed = to_trajectory(from_trajectory(dense), 64)
    tabular = jax.jit(rollout.self_play_on_table)(agent, *luck)
    assert 0 < dense.cut.mean() < 1

    first, *others = (jax.jit(learner.update)(state, t)[1] for t in (dense, packed, tabular))
    for metrics in others:
        assert jax.tree.map(float, metrics) == pytest.approx(jax.tree.map(float, first), rel=1e-4)


@pytest.mark.parametrize("variant", ["recipe", "published"])
def test_a_cut_game_takes_its_target_from_the_value(variant):
    game = game_of("leduc_poker")
    trajectory = play(game, (Uniform(),), 8, max_decisions=1)
    assert trajectory.cut.all() and (trajectory.cut_mover == 1).all()
    settings = run_settings(game, variant=variant, critic="none")
    fixed = fixed_for(trajectory, 0.25)
    found = targets(
        np.zeros(trajectory.views.legal.shape), fixed, trajectory, np.int32(0), settings
    )
    np.testing.assert_allclose(found.value, -0.25, atol=1e-6)


@pytest.mark.parametrize("estimator", ["one_pass", "vtrace"])
def test_exploring_leaves_the_action_values_unbiased(estimator):
    """The second player's values after a pass, against sums over OpenSpiel's own tree."""
    import pyspiel
    from open_spiel.python.algorithms.expected_game_score import policy_value

    from rnad_core import openspiel_policy

    game = game_of("kuhn_poker")
    agent = random_agent(game, seed=3)
    policy, reach, exact = openspiel_policy(agent), 0.0, np.zeros(2)
    for card in (0, 2):
        state = pyspiel.load_game("kuhn_poker").new_initial_state().child(card).child(1)
        chance = policy.action_probabilities(state)[0]
        state.apply_action(0)
        exact += [chance * policy_value(state.child(a), [policy] * 2)[1] for a in (0, 1)]
        reach += chance

    played = play(game, (Exploring(agent, 0.8),), 200_000)
    settings = run_settings(
        game, returns=estimator, critic="none", eta=0, uniform_penalty=0, c_bar="inf"
    )
    logits = agent.network.apply(agent.weights, played.views).logits
    found = jax.jit(targets, static_argnums=4)(logits, fixed_for(played, 0.3), played, 0, settings)
    seen = np.float32([*state.information_state_tensor(1), 0, 1])
    here = np.ravel((played.views.observation == seen).all(-1)[played.row] & played.valid)
    estimate = np.average(found.action_values[here], 0, np.float64(found.weight[here]))
    np.testing.assert_allclose(estimate, exact / reach, atol=0.05)


def test_the_gradient_is_clipped_before_adam():
    game = game_of("kuhn_poker")
    learner = Rnad(run_settings(game, gradient_clip=1e-4, **SMALL), game.info)
    state = learner.init(random_agent(game).weights, None)
    after, metrics = jax.jit(learner.update)(state, play(game, (Uniform(),), 32))
    assert metrics["gradient_norm"] > 0.01
    assert max(np.abs(part).max() for part in flatten(after.adam.mu).values()) == np.float32(1e-4)


def test_the_value_network_learns_at_its_own_rate():
    """Adam's first step is the rate itself, on every weight that has a gradient."""
    game = game_of("kuhn_poker")
    learner = Rnad(run_settings(game, learning_rate=0.01, value_rate=0.5, **SMALL), game.info)
    state = learner.init(random_agent(game).weights, None)
    after, _ = jax.jit(learner.update)(state, play(game, (Uniform(),), 32))
    moved = flatten(jax.tree.map(lambda a, b: np.abs(a - b).max(), after.online, state.online))
    assert moved["policy/head/kernel"] == pytest.approx(0.01, rel=1e-3)
    assert moved["value/head/kernel"] == pytest.approx(0.005, rel=1e-3)


def test_reports_can_tell_the_published_algorithm_from_a_changed_one():
    published = run_settings(game_of("kuhn_poker"), variant="published")
    assert (published.learning_rate, published.eta, published.tau) == (5e-5, 0.2, 0.001)
    assert (published.iteration_sizes, published.network.hidden) == ((20_000,), (256, 256))
    assert published.variant_label() == "published"
    changed = dataclasses.replace(published, exploration=0.1, export="average")
    assert changed.variant_label() == "published with changed exploration, export"
