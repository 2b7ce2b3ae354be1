"""The recipe's options for long games."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rnad_core
from rnad_core.agents.uniform import Uniform
from rnad_core.families.armies import deployment
from rnad_core.families.armies.layout_critic import LayoutCritic, features
from rnad_core.learners.rnad.recipe.returns import draw_error, one_pass
from rnad_core.learners.rnad.vtrace import Steps
from rnad_core.networks.base import policy
from rnad_core.networks.prediction import Prediction
from rnad_core.networks.squares import SquareNet
from rnad_core.rollout.base import RolloutOptions, draw_deals
from rnad_core.rollout.catalog import make_rollout
from tests.kit import batch_of, game_of, play, random_agent, run_settings

TINY = "junqi(board=tiny,moves=whole)"
KEY = jax.random.key(0)


def test_a_discount_shrinks_a_win_by_its_distance():
    time, zero = jnp.arange(4)[:, None], jnp.zeros((4, 1))
    reward = (time == 3)[..., None] * jnp.array([1.0, -1.0])
    steps = Steps(time >= 0, time == 3, time % 2, reward, zero, zero + 1, zero)
    returns, _ = one_pass(steps, jnp.zeros((1, 2)), 1.0, zero, 0.5)
    assert returns.ravel().tolist() == [0.125, -0.25, 0.5, -1]


@pytest.mark.slow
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


def test_a_layout_of_more_worth_is_favoured():
    layouts, legal = deployment.Layouts(None, None, jnp.array([[0, 1]])), jnp.ones((1, 2, 2), bool)

    def loss(logits):
        online = Prediction.of(rnad_core.Output(logits, jnp.zeros((1, 2))), legal)
        return deployment.loss(online, layouts, jnp.array([1.0, 0.0]), jnp.zeros(()))

    np.testing.assert_allclose(-jax.grad(loss)(jnp.zeros(legal.shape)).sum(1), [[0.25, -0.25]])


def test_a_lead_of_a_tenth_of_a_win_does_not_settle_the_flags_side():
    game = game_of("junqi(moves=whole)")
    order, allowed = game.squares.deployment.order, game.squares.deployment.allowed
    layouts = deployment.Layouts(None, jnp.asarray(allowed[order, None]), None)
    pull = run_settings(game).deployment_penalty * layouts.penalty_weights()[0].item()
    # A penalised choice settles at the softmax of worth over penalty.
    assert jax.nn.sigmoid(-0.1 / pull) > 0.4


@pytest.mark.parametrize("name", [TINY, "rummikub", "junqi(board=tiny)", "kuhn_poker"])
def test_no_default_has_a_floor_or_a_spring_alone_since_logits_then_run_away(name):
    settings = run_settings(game_of(name))
    assert bool(settings.force_floor) == bool(settings.spring)


def test_exploration_places_that_share_of_the_pieces_at_random():
    network = SquareNet(width=4).fitted_to(game_of(TINY).info)
    weights = jax.tree.map(np.array, random_agent(game_of(TINY), network=network).weights)
    weights["deployment"]["square"][0, 0] = 100
    flags = deployment.draw(network, weights, 2_000, KEY, 0.4).action[0]
    assert flags.mean() == pytest.approx(0.4 / 2, abs=0.02)


def test_new_games_begin_from_the_given_states():
    game, agent = game_of(TINY), random_agent(game_of(TINY), network=SquareNet(game=TINY))
    starts = deployment.deployed(game, deployment.draw(agent.network, agent.weights, 3, KEY), KEY)
    rollout = dataclasses.replace(make_rollout(game), starts=starts)
    begun = rollout.begin((agent,), draw_deals(KEY, 64)).state
    assert (begun.placed == 8).all() and not begun.moves.any()
    np.testing.assert_array_equal(*(np.unique(x.layouts, axis=0) for x in (begun, starts)))


@pytest.mark.slow
def test_the_layout_critic_is_a_ridge_regression_on_the_games_that_ended():
    game, rules = game_of(TINY), game_of(TINY).squares.deployment
    played = make_rollout(game, options=RolloutOptions(privileged=True)).play(
        (Uniform(),), draw_deals(KEY, 64), KEY
    )
    batch = batch_of(game, played)
    critic = LayoutCritic.blank(rules).learn(rules, batch, 0.0).learn(rules, batch, 0.5)

    # The first eight actions are the placements, which alternate.
    placed = np.eye(4)[np.asarray(played.action[:8])].reshape(4, 2, 64, 4).transpose(1, 2, 3, 0)
    red, blue = (np.float64(features(rules, jnp.asarray(x))) for x in placed)
    rows = np.vstack([1.5**0.5 * (red - blue), 20 * np.eye(red.shape[1])])
    results = np.append(1.5**0.5 * played.reward.sum(0)[:, 0], np.zeros(red.shape[1]))
    wanted = red @ np.linalg.lstsq(rows, results)[0]
    assert np.ptp(wanted) > 0.01
    np.testing.assert_allclose(critic.worth(rules, jnp.asarray(placed[0])), wanted, atol=1e-5)


def test_a_layout_and_its_mirror_image_differ_only_in_the_flags_square():
    game = game_of("junqi(moves=whole)")
    board, rules = game.rules.board, game.squares.deployment
    twins = {board.names[a]: board.names[b] for a, b in enumerate(board.mirror)}
    assert (twins["b1"], twins["c4"], twins["e6"]) == ("d1", "c4", "a6")
    layout = np.eye(12, dtype=np.float32)[np.roll(board.order, 1)]
    one, other = features(rules, jnp.stack([layout, layout[rules.mirror]]))
    assert np.flatnonzero(one != other).tolist() == [1, 3]
    assert game_of("junqi(board=mid)").rules.board.mirror.tolist() == list(range(20))


@pytest.mark.slow
def test_the_error_in_the_chance_of_a_draw_is_how_the_game_ended_less_that_chance():
    game = game_of("junqi(board=tiny,max_moves=5,moves=whole)", max_histories=1)
    batch = batch_of(game, play(game, (Uniform(),), 32))
    chance, drawn = np.random.default_rng(0).random(batch.valid.shape), ~batch.reward.any((0, 2))
    assert 0 < drawn.mean() < 1
    np.testing.assert_allclose(
        draw_error(batch, jnp.asarray(chance), 1.0), batch.valid * (drawn - chance), atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        (TINY, {"advantage_share": 0.5, "critic": "none"}, "advantage_share: it needs a critic"),
        (TINY, {"draw_penalty": 0.5, "critic": "two_sided"}, "draw_penalty: it needs the critic"),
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
