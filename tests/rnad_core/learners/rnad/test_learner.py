import dataclasses

import jax
import numpy as np
import pytest

from rnad_core.agents.base import Uniform
from rnad_core.agents.network import Exploring
from rnad_core.errors import RnadWarning
from rnad_core.learners.rnad.equations import regularised
from rnad_core.storage import flatten
from tests.kit import batch_of, game_of, learner_of, play, random_agent, run_settings, update

SMALL = {"network": {"hidden": [16]}, "critic": "none", "optimizer": "adam", "adam": {"b1": 0}}


def unpenalised_targets(game, trajectory, agent, value, **keys):
    learner, _ = learner_of(game, critic="none", **keys)

    def targets(trajectory):
        batch = batch_of(game, trajectory)
        policy = batch.map_views(agent.policy)
        return learner.targets(batch, regularised(policy, 0 * policy), 0 * policy[..., :1] + value)

    return jax.jit(targets)(trajectory)


@pytest.mark.parametrize("variant", ["recipe", "published"])
def test_a_truncated_game_takes_its_target_from_the_value(variant):
    game = game_of("leduc_poker")
    trajectory = play(game, (Uniform(),), 8, max_decisions=1)
    assert trajectory.truncated.all() and (trajectory.mover[-1] == 1).all()
    found = unpenalised_targets(game, trajectory, Uniform(), 0.25, variant=variant)
    np.testing.assert_allclose(found.value[0], -0.25, atol=1e-6)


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
    keys = {"returns": estimator} | ({"c_bar": "inf"} if estimator == "vtrace" else {})
    found = unpenalised_targets(game, played, agent, 0.3, **keys)
    seen = np.float32([*state.information_state_tensor(1), 0, 1])
    here = np.asarray((played.views.observation == seen).all(-1)[played.row] & played.valid)
    q, weight = np.asarray(found.action_values)[here], np.float64(found.weight)[here]
    estimate = np.average(q, 0, weight)
    np.testing.assert_allclose(estimate, exact / reach, atol=0.05)


def test_the_gradient_is_clipped_before_adam():
    game = game_of("kuhn_poker")
    learner, plan = learner_of(game, gradient_clip=1e-4, **SMALL)
    state = learner.init(random_agent(game).weights, None)
    after, metrics = update(learner, plan, state, play(game, (Uniform(),), 32))
    assert metrics["gradient_norm"] > 0.01
    assert max(np.abs(part).max() for part in flatten(after.adam.mu).values()) == np.float32(1e-4)


@pytest.mark.parametrize("key", ["balance", "critic_lambda", "value_rate"])
def test_a_key_that_stored_studies_hold_and_that_is_gone_gets_a_warning(key):
    game = game_of("kuhn_poker")
    with pytest.warns(RnadWarning, match=f"{key}: it no longer has any effect"):
        assert run_settings(game, **{key: 0.5}) == run_settings(game)


def test_reports_can_tell_the_published_algorithm_from_a_changed_one():
    published = run_settings(game_of("kuhn_poker"), variant="published")
    assert (published.learning_rate, published.eta, published.tau) == (5e-5, 0.2, 0.001)
    assert (published.iteration_sizes, published.network.hidden) == ((20_000,), (256, 256))
    assert published.variant_label() == "published"
    changed = dataclasses.replace(published, exploration=0.1, export="average")
    assert changed.variant_label() == "published with changed exploration, export"
    unrolled = dataclasses.replace(published, unroll=8)
    assert unrolled.variant_label() == "published with changed unroll"


def test_the_first_average_is_the_first_trained_weights():
    game = game_of("kuhn_poker")
    learner, plan = learner_of(game, gradient_clip=1e-4, **SMALL)
    state = learner.init(random_agent(game).weights, None)
    after, _ = update(learner, plan, state, play(game, (Uniform(),), 32))
    for name, weights in flatten(after.online).items():
        np.testing.assert_allclose(flatten(learner.export(after).weights)[name], weights, atol=1e-6)
