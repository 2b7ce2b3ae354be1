"""The sampled action values against exact ones, and those against OpenSpiel's."""

import dataclasses

import jax
import numpy as np
import optax
import pytest

import rnad_core
from rnad_core.agents.network import Exploring
from rnad_core.learners.parts.critic import CriticTrainer
from rnad_core.learners.rnad.equations import regularised
from rnad_core.learners.rnad.recipe.exact import Levels
from rnad_core.rollout.decisions import from_trajectory
from rnad_core.training.loop import Trainer
from tests.kit import batch_of, finish, game_of, learner_of, play, random_agent, run_settings

PLAIN = {"eta": 0, "uniform_penalty": 0, "scale_rewards": False, "network": {"hidden": [16]}}


def exact_values(game, agent):
    pi = agent.policy(game.views)
    return jax.jit(Levels.expectation)(Levels.of(game.exact.tree, 1), pi, pi, 0 * pi[:, 0])


@pytest.mark.parametrize(
    "name", ["kuhn_poker", pytest.param("leduc_poker", marks=pytest.mark.slow)]
)
def test_exact_action_values_are_openspiels(name):
    from open_spiel.python.algorithms.action_value import TreeWalkCalculator
    from open_spiel.python.policy import TabularPolicy

    game = game_of(name)
    agent = random_agent(game)
    policy = rnad_core.openspiel_policy(agent)
    table = policy.to_tabular()
    theirs = TreeWalkCalculator(policy.game)([table] * 2, TabularPolicy(policy.game))
    slots = {row.tobytes(): slot for slot, row in enumerate(np.asarray(game.views.observation))}
    seen = [[*s.information_state_tensor(), *np.eye(2)[s.current_player()]] for s in table.states]
    ours = exact_values(game, agent).action_values[
        np.array([slots[x.tobytes()] for x in np.float32(seen)])
    ]
    np.testing.assert_allclose(ours, theirs.action_values, atol=1e-3)


@pytest.mark.parametrize("name", ["rnad", "ppo"])
def test_a_wrong_critic_adds_no_bias(name):
    """What moves the policy is the difference between the two actions' estimates."""
    game = game_of("kuhn_poker")
    agent = random_agent(game, seed=3)
    agent = dataclasses.replace(agent, weights=jax.tree.map(lambda x: 0.4 * x, agent.weights))
    own = {"gae_lambda": 1, "normalise_advantages": False, "network": {"hidden": [16]}}
    keys = PLAIN | {"trace_lambda": 1} if name == "rnad" else own
    learner, _ = learner_of(game, learner=name, critic="two_sided", critic_hidden=[8], **keys)
    state, rng = jax.jit(learner.init)(agent.weights, jax.random.key(0)), np.random.default_rng(0)
    noise = jax.tree.map(lambda x: np.float32(rng.normal(0, 0.2, x.shape)), state.critic.weights)
    state = state._replace(critic=state.critic._replace(weights=noise))

    @jax.jit
    def estimates(state, played):
        """Of the action taken in PPO, and of both actions in R-NaD."""
        batch = batch_of(game, played)
        online = batch.forward(agent.network, agent.weights)
        q = CriticTrainer(learner.settings, game.info).assess(state.critic, batch, 1.0).q
        if name == "rnad":
            found = learner.targets(batch, regularised(online.policy, 0 * online.policy), q)
            values, weight = found.action_values, found.weight[..., None] + 0 * q
        else:
            advantage = learner.targets(state, batch, online).advantage * game.info.reward_scale
            values, weight = advantage[..., None] + 0 * q, jax.nn.one_hot(batch.action, 2)
        slot = batch.map_views(lambda view: view.slot)
        return slot, q, values, weight * batch.valid[..., None]

    played = play(game, (agent,), 100_000, 7, privileged=True)
    slot, q, values, weight = jax.device_get(estimates(state, played))
    wanted, cell = np.diff(exact_values(game, agent).action_values), 2 * slot[..., None] + [0, 1]

    def error(x):
        sums, counts = (np.bincount(cell.ravel(), y.ravel()) for y in (weight * x, weight))
        return np.abs(np.diff((sums / counts).reshape(-1, 2)) - wanted).max()

    assert error(values) < 0.1 and error(q) > 0.5


@pytest.mark.slow
def test_the_critics_estimate_is_unbiased_with_less_variance_than_the_published_one():
    """Both baselines are first fitted to one frozen policy, and both read the same games."""
    game = game_of("kuhn_poker")
    agent = random_agent(game, seed=3)
    exact, pi = exact_values(game, agent).action_values, agent.policy(game.views)
    keys = {"learning_rate": 0, "trace_lambda": 1, "critic_hidden": [32], "critic_rate": 0.02}
    trainer = Trainer(game, run_settings(game, updates=400, **keys, **PLAIN))
    fitted = finish(trainer, trainer.start(0, agent.weights)).state.critic
    batch = batch_of(game, play(game, (Exploring(agent, 0.3),), 100_000, 7, privileged=True))
    ours, _ = learner_of(game, **keys, **PLAIN)
    published, _ = learner_of(game, variant="published", exploration=0.3, c_bar="inf", **PLAIN)
    critic = ours.critic.assess(fitted, batch, 1.0).q
    slot = batch.map_views(lambda view: view.slot)

    def error_and_variance(learner, baseline):
        found = learner.targets(batch, regularised(pi[slot], 0 * pi[slot]), baseline)
        slots, weight = np.ravel(slot), np.float64(found.weight).ravel()
        q = np.float64(found.action_values).reshape(-1, 2)
        means = np.array([np.average(q, 0, weight * (slots == x)) for x in range(len(pi))])
        # What moves the policy is the difference between the two actions.
        spread = np.diff(q - means[slots])[:, 0] ** 2
        return np.abs(means - exact).max(), np.average(spread, weights=weight)

    error, variance = error_and_variance(ours, critic)
    # The published estimate gets the best value that it could ever learn.
    _, usual = error_and_variance(published, (pi * exact).sum(-1, keepdims=True)[slot])
    assert error < 0.03 and variance < usual / 2
    assert error_and_variance(ours, critic + 1.0)[0] < 0.06, "even a wrong critic adds no bias"


def test_exact_updates_solve_kuhn_and_are_never_called_sampled():
    game, rows = game_of("kuhn_poker"), []
    keys = {
        "estimator": "exact",
        "network": {"kind": "table"},
        "learning_rate": 0.05,
        "gap": 9,
        "uniform_penalty_decay": 0.01,
    }
    agent = rnad_core.train(game, updates=3_000, log_every=3_000, on_metrics=rows.append, **keys)
    assert rnad_core.nash_conv(game, agent) < 0.003 and rows[-1]["decisions"] == 0
    assert "exact" in run_settings(game, **keys).variant_label()


@pytest.mark.parametrize(("backend", "games"), [("host", 8), ("tree", 8), ("tree", 512)])
def test_the_critic_sees_both_cards_and_the_agent_one(backend, games):
    game = game_of("leduc_poker", backend=backend)
    played = play(game, (random_agent(game),), games, privileged=True)
    _, plan = learner_of(game, critic="two_sided", batch_size=games)
    seen = jax.jit(lambda x: plan.batch(x, None).privileged.map_views(lambda v: v.observation))
    by_game = np.asarray(seen(played)).swapaxes(0, 1)[np.asarray(played.valid).T]
    mine, theirs = np.split(by_game, 2, -1)
    assert np.array_equal(mine, from_trajectory(played).view.observation)
    assert (mine[:, -2:] + theirs[:, -2:] == 1).all() and (theirs[:, 2:8].sum(-1) == 1).all()
    assert not (mine[:, 2:8] * theirs[:, 2:8]).any()


@pytest.mark.slow
def test_ppos_advantages_from_the_critic_are_the_exact_ones():
    """At λ = 1 any critic gives them. At λ = 0 they are the critic's own, which it has to learn."""
    game = game_of("kuhn_poker")
    agent = random_agent(game, seed=3)
    agent = dataclasses.replace(agent, weights=optax.tree.scale(0.6, agent.weights))
    wanted = np.diff(exact_values(game, agent).action_values) / game.info.reward_scale
    keys = {"learner": "ppo", "critic": "two_sided", "critic_rate": 0.02, "learning_rate": 0}
    keys |= {"normalise_advantages": False, "network": {"hidden": [16]}}
    trainer = Trainer(game, run_settings(game, updates=400, **keys))
    start = trainer.start(0, agent.weights)
    batch = batch_of(game, play(game, (agent,), 100_000, 7, privileged=True))
    cell = (2 * batch.map_views(lambda view: view.slot) + batch.action)[batch.valid]

    def error(state, gae_lambda):
        learner, _ = learner_of(game, gae_lambda=gae_lambda, **keys)
        found = learner.targets(state, batch, batch.forward(agent.network, agent.weights))
        means = np.bincount(cell, found.advantage[batch.valid]) / np.bincount(cell)
        # A wrong critic shifts both actions alike, which does not move the policy.
        return np.abs(np.diff(means.reshape(-1, 2)) - wanted).max()

    fitted = finish(trainer, start).state
    wrong = fitted._replace(critic=optax.tree.scale(-0.8, fitted.critic))
    assert max(error(fitted, 0), error(fitted, 1), error(wrong, 1)) < 0.1 < error(wrong, 0) / 3
