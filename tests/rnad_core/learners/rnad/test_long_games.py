"""The options for long games."""

import jax.numpy as jnp
import numpy as np
import pytest

import rnad_core
from rnad_core.agents.base import Uniform
from rnad_core.learners.parts.critic import draw_error, lead_gained
from tests.kit import batch_of, game_of, play, random_agent, run_settings

TINY = "junqi(board=tiny,moves=whole)"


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


@pytest.mark.parametrize("name", [TINY, "rummikub", "junqi(board=tiny)", "kuhn_poker"])
def test_no_default_has_a_floor_or_a_spring_alone_since_logits_then_run_away(name):
    settings = run_settings(game_of(name))
    assert bool(settings.force_floor) == bool(settings.spring)


@pytest.mark.slow
def test_the_error_in_the_chance_of_a_draw_is_how_the_game_ended_less_that_chance():
    game = game_of("junqi(board=tiny,max_moves=5,moves=whole)", max_histories=1)
    batch = batch_of(game, play(game, (Uniform(),), 32))
    chance, drawn = np.random.default_rng(0).random(batch.valid.shape), ~batch.reward.any((0, 2))
    assert 0 < drawn.mean() < 1
    np.testing.assert_allclose(
        draw_error(batch, jnp.asarray(chance), 1.0), batch.valid * (drawn - chance), atol=1e-6
    )


def test_the_lead_gained_is_the_fading_sum_of_its_changes():
    game = game_of(TINY)
    batch = batch_of(game, play(game, (Uniform(),), 4))
    side, valid = 1 - 2 * np.asarray(batch.mover), np.asarray(batch.valid)
    reds = np.random.default_rng(0).normal(size=valid.shape)
    found = lead_gained(batch, jnp.asarray(side * reds), 0.5)
    for step, column in np.argwhere(valid):
        changes = np.diff(reds[step : valid[:, column].sum(), column])
        expected = side[step, column] * changes @ 0.5 ** np.arange(len(changes))
        assert found[step, column] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        (TINY, {"material_bonus": 1}, "armies does not weigh material"),
        ("tafl", {"network": {"kind": "squares", "sight": 4}}, "sight: "),
        (TINY, {"advantage_share": 0.5, "critic": "none"}, "advantage_share: it needs a critic"),
        (TINY, {"draw_penalty": 0.5, "critic": "Two_Sided"}, "two_sided does not predict draws"),
        (TINY, {"deployment_games": 4, "network": {"kind": "mlp"}}, "deployment_games: it needs"),
        (TINY, {"deployment_games": 4, "opponent": "uniform"}, "deployment_games: it needs"),
        (TINY, {"belief_rate": 1, "learner": "cloning"}, "belief_rate: it needs"),
        (TINY, {"belief_rate": 1, "learner": "nfsp"}, "belief_rate: unknown key"),
        ("kuhn_poker", {"deployment_games": 4}, "deployment_games: unknown key"),
        ("junqi(board=tiny)", {"critic": "armies"}, "choose from none, two_sided"),
        ("junqi(board=tiny)", {"network": {"kind": "squares"}}, "does not describe its squares"),
        (TINY, {"network": {"width": 6, "heads": 4}}, "make width a multiple of heads"),
    ],
    ids=str,
)
def test_an_option_that_lacks_what_it_needs_is_refused(name, keys, message):
    with pytest.raises(rnad_core.RnadError, match=message):
        run_settings(game_of(name), **keys)
