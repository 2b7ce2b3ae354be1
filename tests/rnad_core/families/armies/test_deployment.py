"""Deployment and the belief, which train beside any learner."""

import dataclasses
import itertools
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy

import rnad_core
from rnad_core.agents.base import Uniform
from rnad_core.families.armies import deployment
from rnad_core.families.armies.deployer import Deployer, Home, Layouts, draw
from rnad_core.families.armies.deployment import LayoutCritic, features
from rnad_core.networks.base import policy
from rnad_core.networks.prediction import Prediction
from rnad_core.networks.squares import SquareNet
from rnad_core.rollout.base import RolloutOptions, draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.training.contract import faults_in_keys
from rnad_core.training.loop import Trainer
from rnad_core.types import take
from tests.kit import batch_of, finish, game_of, random_agent, run_settings, same_arrays

TINY = "junqi(board=tiny,moves=whole)"
KEY = jax.random.key(0)
SMALL = {"batch_size": 8, "network": {"kind": "squares", "width": 4, "layers": 0}}


def home_of(name):
    return game_of(name).info.family.squares.home


def agent_of(game):
    return random_agent(game, network=SquareNet(width=4).fitted_to(game.info))


def test_layouts_are_drawn_as_the_agent_would_play_them():
    game, home = game_of(TINY), home_of(TINY)
    agent = agent_of(game)

    @jax.jit
    def both():
        layouts = draw(home, agent.weights, 1, KEY)

        def place(state, action):
            return game.step(state, action, KEY)[0], game.view(state)

        views = jax.lax.scan(place, game.start(KEY), layouts.action.ravel())[1]
        played = policy(agent.network.apply(agent.weights, views).logits, views.legal)
        return played[:, :4], layouts.predict(home, agent.weights).policy.reshape(8, 4)

    np.testing.assert_allclose(*both(), atol=1e-5)


def test_a_deployment_that_leaves_squares_empty_reaches_every_layout_evenly_at_first():
    rows, beside = np.zeros(4, int), np.eye(4, k=1) > 0
    home = Home(np.array([0, 1]), np.ones((2, 4), bool), rows, beside, np.arange(4))
    weights = {"deployment": Deployer(home).init(KEY, jnp.zeros((1, 4, 2)))["params"]}
    # The weights are an argument, as in training. On a CPU, XLA can read stray memory for a large
    # product with a constant of all zeros.
    layouts = jax.jit(lambda weights: draw(home, weights, 3_000, KEY).whole(home))(weights)
    found, counts = np.unique(layouts.argmax(1), axis=0, return_counts=True)
    assert found.tolist() == [*map(list, itertools.permutations(range(4), 2))]
    assert (layouts.sum(1) == 1).all() and scipy.stats.chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize(("piece", "multiple"), [(0, 6), (1, 1)])
def test_a_choice_settles_at_the_softmax_of_its_worth_over_its_penalty(piece, multiple):
    """Two choices are drawn three times and once, as the settled policy would draw them."""
    action = jnp.zeros((2, 4), int).at[piece, 3].set(1)
    layouts, penalty = Layouts(None, jnp.ones((2, 4, 2), bool), action), 0.05
    worth = (action[piece] == 0) * np.log(3) * multiple * penalty / np.log(2)

    def pull(share):
        def loss(logits):
            output = rnad_core.Output(jnp.zeros((2, 4, 2)).at[piece].set(logits), 0 * action)
            return deployment.loss(Prediction.of(output, layouts.legal), layouts, worth, penalty)

        return -jax.grad(loss)(jnp.log(jnp.array([share, 1 - share])))[0]

    assert pull(0.6) > 1e-3 > abs(pull(0.75)) * 1e3


def test_exploration_places_that_share_of_the_pieces_at_random():
    weights = jax.tree.map(np.array, agent_of(game_of(TINY)).weights)
    weights["deployment"]["square"][0, 0] = 100
    flags = draw(home_of(TINY), weights, 2_000, KEY, 0.4).action[0]
    assert flags.mean() == pytest.approx(0.4 / 2, abs=0.02)


def test_a_drawn_layout_gives_the_state_that_playing_its_actions_gives():
    game = game_of(TINY)
    layouts = draw(home_of(TINY), agent_of(game).weights, 1, KEY)
    state = game.start(KEY)
    for action in layouts.action.ravel():
        state = jax.jit(game.step)(state, action, KEY)[0]
    assert same_arrays(take(layouts.played(game), 0), state)


def test_new_games_begin_from_the_given_states():
    game, agent = game_of(TINY), agent_of(game_of(TINY))
    starts = draw(home_of(TINY), agent.weights, 3, KEY).played(game)
    rollout = dataclasses.replace(make_rollout(game), starts=starts)
    begun = rollout.begin((agent,), draw_deals(KEY, 64)).state
    assert (begun.placed == 8).all() and not begun.moves.any()
    np.testing.assert_array_equal(*(np.unique(x.layouts, axis=0) for x in (begun, starts)))


@pytest.mark.slow
def test_the_layout_critic_is_a_ridge_regression_on_the_games_that_ended():
    game, squares, home = game_of(TINY), game_of(TINY).info.family.squares, home_of(TINY)
    played = make_rollout(game, options=RolloutOptions(privileged=True)).play(
        (Uniform(),), draw_deals(KEY, 64), KEY
    )
    batch = batch_of(game, played)
    critic = LayoutCritic.blank(home).learn(squares, batch, 0.0).learn(squares, batch, 0.5)

    # The first eight actions are the placements, which alternate.
    placed = np.eye(4)[np.asarray(played.action[:8])].reshape(4, 2, 64, 4).transpose(1, 2, 3, 0)
    red, blue = (np.float64(features(home, jnp.asarray(x))) for x in placed)
    rows = np.vstack([1.5**0.5 * (red - blue), 20 * np.eye(red.shape[1])])
    results = np.append(1.5**0.5 * played.reward.sum(0)[:, 0], np.zeros(red.shape[1]))
    wanted = red @ np.linalg.lstsq(rows, results)[0]
    assert np.ptp(wanted) > 0.01
    np.testing.assert_allclose(critic.worth(home, jnp.asarray(placed[0])), wanted, atol=1e-5)


def test_a_layout_and_its_mirror_image_differ_only_in_the_flags_square():
    home = home_of("junqi(moves=whole)")
    layout = np.eye(12, dtype=np.float32)[np.roll(home.order, 1)]
    one, other = features(home, jnp.stack([layout, layout[home.mirror]]))
    assert np.flatnonzero(one != other).tolist() == [1, 3]
    assert home_of("junqi(board=mid,moves=whole)").mirror.tolist() == list(range(9))


@pytest.mark.parametrize("keys", [{}, {"magnet": "uniform"}], ids=["ppo", "mmd"])
def test_ppo_meets_rnad_on_equal_terms(keys):
    game = game_of("junqi(moves=whole)")
    ours, rival = vars(run_settings(game)), vars(run_settings(game, learner="ppo", **keys))
    assert {x for x in ours.keys() & rival.keys() if ours[x] != rival[x]} == {"learner"}
    assert min(rival[x] for x in ("deployment_games", "belief_rate", "draw_penalty")) > 0


@pytest.mark.parametrize("learner", ["rnad", "ppo", "actor_critic", "reinforce"])
def test_no_default_fails_or_warns_whichever_key_is_given(learner):
    game = game_of(TINY)
    given = [{}, {"opponent": "uniform"}, {"device": "gpu"}, {"offline_updates": 1}]
    given += [{"network": {"kind": kind}} for kind in ("mlp", "lstm", "squares")]
    given += [{"critic": x} for x in ("none", "two_sided") if learner != "reinforce"]
    given += [{"returns": "vtrace"}, {"variant": "published"}] * (learner == "rnad")
    for first, second in itertools.combinations(given, 2):
        keys = first | second
        if keys.get("critic") != "two_sided" or not keys.keys() & {"offline_updates", "returns"}:
            with warnings.catch_warnings(action="error"):
                is_odd = keys.get("variant") and keys.get("critic") == "two_sided"
                assert is_odd or run_settings(game, learner=learner, **keys)


def test_the_published_variant_borrows_nothing_unless_it_says_so():
    keys = {"variant": "published", "network": {"kind": "squares"}}
    assert run_settings(game_of(TINY), **keys).variant_label() == "published"
    label = run_settings(game_of(TINY), deployment_games=8, **keys).variant_label()
    assert label == "published with changed deployment_games"


def test_they_train_beside_a_learner_that_knows_nothing_of_them():
    game = game_of(TINY)
    settings = run_settings(game, learner="reinforce", updates=30, **SMALL)
    assert not [*faults_in_keys(game, settings)]
    trainer = Trainer(game, settings)
    first = trainer.start(0)
    last = finish(trainer, first)
    agent, _, critics = trainer.checkpoint(last)
    start = trainer.export(first).weights["deployment"]
    assert same_arrays(last.state.learner.weights["deployment"], start)
    assert not same_arrays(agent.weights["deployment"], start) and critics.learned["belief"]
    # Twelve layouts are possible.
    assert 0 < last.rows[-1]["deployment_entropy"] < last.rows[1]["deployment_entropy"] < np.log(12)


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["rnad", "ppo"])
def test_the_defaults_learn_the_tiny_board_and_its_hidden_pieces(learner):
    game, rows = game_of(TINY), []
    agent = rnad_core.train(game, learner, updates=100, log_every=10, on_metrics=rows.append)
    assert rows[-1]["belief_loss"] < rows[1]["belief_loss"] and rows[-1]["decided_share"] > 0.5
    assert rnad_core.match(game, agent, Uniform(), games=1_000).win > 0.75
