"""The recipe's options for long games."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rnad_core
from rnad_core.agents.baselines.catalog import Uniform
from rnad_core.learners.rnad.recipe import deployment
from rnad_core.learners.rnad.recipe.returns import one_pass
from rnad_core.learners.rnad.vtrace import Steps
from rnad_core.networks.base import policy
from rnad_core.networks.prediction import Prediction
from rnad_core.networks.squares import SquareNet
from tests.kit import batch_of, game_of, play, random_agent, run_settings

TINY = "junqi(board=tiny,moves=whole)"
KEY = jax.random.key(0)


def test_a_discount_shrinks_a_win_by_its_distance():
    time, zero = jnp.arange(4)[:, None], jnp.zeros((4, 1))
    reward = (time == 3)[..., None] * jnp.array([1.0, -1.0])
    steps = Steps(time >= 0, time == 3, time % 2, reward, zero, zero + 1, zero)
    returns, _ = one_pass(steps, jnp.zeros((1, 2)), 1.0, zero, 0.5)
    assert returns.ravel().tolist() == [0.125, -0.25, 0.5, -1]


def test_the_largest_steps_keep_their_own_views_and_actions():
    game = game_of(TINY)
    batch, agent = batch_of(game, play(game, (Uniform(),), 4)), random_agent(game)
    size = np.random.default_rng(0).random(batch.valid.shape) * batch.valid
    part, kept = batch.largest(size, 0.25, size)
    wanted = np.argsort(-size.ravel())[: size.size // 4]
    np.testing.assert_array_equal(kept.ravel(), size.ravel()[wanted])
    found, whole = (x.forward(agent.network, agent.weights).logit for x in (part, batch))
    np.testing.assert_allclose(found.ravel(), whole.ravel()[wanted], atol=1e-5)


def test_layouts_are_drawn_as_the_agent_would_play_them():
    game = game_of(TINY)
    network = SquareNet(width=4).fitted_to(game.info)
    weights = random_agent(game, network=network).weights

    @jax.jit
    def both():
        layouts = deployment.draw(network, weights, 1, KEY)

        def place(state, action):
            return game.step(state, action, KEY)[0], game.view(state)

        views = jax.lax.scan(place, game.start(KEY), layouts.action.ravel())[1]
        played = policy(network.apply(weights, views).logits, views.legal)
        return played[:, :4], layouts.predict(network, weights).policy.reshape(8, 4)

    np.testing.assert_allclose(*both(), atol=1e-5)
    # The same two squares are taken, by the same two kinds, one way round or the other.
    first = np.diag(np.float32([1, 1, 0, 0]))
    one, other = network.deploy(weights, np.stack([first, first[[1, 0, 2, 3]]]))
    assert np.abs(one - other).max() > 0.1


def test_a_layout_that_is_good_for_red_is_favoured_by_red_and_avoided_by_blue():
    action = jnp.array([[[0, 1], [0, 1]]])
    layouts, legal = deployment.Layouts(None, None, action), jnp.ones((1, 2, 2, 2), bool)

    def loss(logits):
        online = Prediction.of(rnad_core.Output(logits, jnp.zeros(action.shape)), legal)
        return deployment.loss(online, layouts, jnp.array([1.0, 0.0]), jnp.zeros(()))

    red, blue = -jax.grad(loss)(jnp.zeros(legal.shape)).sum(2)[0]
    np.testing.assert_allclose([red, blue], [[0.125, -0.125], [-0.125, 0.125]])


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        (TINY, {"advantage_share": 0.5, "critic": "none"}, "advantage_share: it needs a critic"),
        (TINY, {"deployment_games": 4, "network": {"kind": "mlp"}}, "deployment_games: it needs"),
        ("junqi(board=tiny)", {"critic": "armies"}, "does not describe its armies"),
        ("junqi(board=tiny)", {"network": {"kind": "squares"}}, "does not describe its squares"),
        (TINY, {"network": {"width": 6, "heads": 4}}, "make width a multiple of heads"),
    ],
    ids=str,
)
def test_an_option_that_lacks_what_it_needs_is_refused(name, keys, message):
    with pytest.raises(rnad_core.RnadError, match=message):
        run_settings(game_of(name), **keys)


@pytest.mark.slow
def test_the_defaults_learn_the_tiny_board_and_log_deployment_and_draws():
    game, rows = game_of(TINY), []
    agent = rnad_core.train(game, updates=150, log_every=75, on_metrics=rows.append)
    assert agent.network.kind == "squares"
    # Twelve layouts are possible.
    assert 0 < rows[2]["deployment_entropy"] < rows[1]["deployment_entropy"] < np.log(12)
    assert 0.5 < rows[-1]["decided_share"] <= 1
    assert rnad_core.match(game, agent, Uniform(), games=1_000).win > 0.75
