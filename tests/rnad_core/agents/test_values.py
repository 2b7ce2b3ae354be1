"""A checkpoint's value is one that was trained with its policy, in the game's own unit."""

import jax
import pytest

import rnad_core
from rnad_core.catalog.agents import make_bot
from rnad_core.catalog.checkpoint import save_checkpoint
from rnad_core.catalog.games import read_position
from rnad_core.games.base import GameSettings
from rnad_core.networks.mlp import Mlp
from rnad_core.training.loop import Trainer
from rnad_core.training.resume import load_progress, save_progress
from tests.kit import finish, game_of, random_agent, run_settings, same_arrays, small

SMALL = {"kind": "mlp", "hidden": [16], "shared_torso": False}


def saved(folder, game, weights, learner="rnad", **keys):
    """The first checkpoint of a run that starts from these weights."""
    keys |= small(learner) | {"learner": learner, "network": SMALL}
    trainer = Trainer(game, run_settings(game, **keys))
    save_checkpoint(folder, *trainer.checkpoint(trainer.start(0, weights)))
    return str(folder)


@pytest.mark.parametrize(
    ("keys", "unit"),
    [
        ({"variant": "published"}, 1),
        ({"critic": "none"}, 13),
        ({"critic": "none", "scale_rewards": False}, 1),
        ({"learner": "reinforce"}, 13),
        ({"learner": "nfsp"}, None),
        ({"learner": "psro"}, None),
        ({"learner": "dqn"}, None),
    ],
)
def test_a_value_is_shown_in_chips_if_the_learner_trains_it(tmp_path, keys, unit):
    game, settings = game_of("leduc_poker"), GameSettings("leduc_poker")
    agent, position = random_agent(game), read_position(settings).after(0).after(3)
    bot = make_bot(saved(tmp_path, game, agent.weights, **keys), settings)
    head = float(agent.network.apply(agent.weights, position.view()).value[0])
    assert bot.value(position, 0) == (unit and pytest.approx(unit * head, rel=1e-4))


def test_a_tree_search_plays_out_positions_that_its_network_never_learned_to_value(tmp_path):
    game = game_of("connect_four")
    weights = Mlp(hidden=(16,)).init(jax.random.key(0), game.info.signature)
    search = rnad_core.make_agent(saved(tmp_path, game, weights, "nfsp") + "+8", game)
    position = game.position("")
    views = jax.tree.map(lambda x: x.repeat(2_000, 0), position.view())
    _, values = jax.jit(lambda x: search.guide.judge(game, x, jax.random.key(0)))(views)
    # In random play, the first player wins 55.6% of the games and loses 44.1%.
    assert values.mean() == pytest.approx(0.115, abs=0.06)


def test_a_warm_start_never_ends_more_exploitable_than_it_began(tmp_path):
    game, rows = game_of("kuhn_poker"), []
    keys = {"network": {"kind": "table"}, "optimizer": "adam", "learning_rate": 0.05}
    sharp = {"estimator": "exact", "gap": 9, "uniform_penalty_decay": 0.01, "updates": 3_000}
    start = rnad_core.train(game, save_to=tmp_path, **sharp, **keys)
    final = rnad_core.train(game, updates=50, start_from=tmp_path, on_metrics=rows.append, **keys)
    assert same_arrays(final, start) and rows[-1]["nash_conv"] > 2 * rows[0]["nash_conv"]


class PrefersUpdateFour:
    def __call__(self, agent, previous, solve):
        return {}

    def merit(self, row):
        return False, -abs(row["update"] - 4)


def test_the_best_policy_is_kept_with_its_own_critic_across_a_resume(tmp_path):
    game = game_of("kuhn_poker")
    keys = {"updates": 12, "log_every": 4, "batch_size": 16, "optimizer": "adam", "keep": "best"}
    trainer = Trainer(game, run_settings(game, **keys), PrefersUpdateFour())
    best = trainer.advance(trainer.start(0))
    save_progress(tmp_path, trainer.advance(best))
    last = finish(trainer, load_progress(tmp_path, trainer.start(0)))
    agent, manifest, critics = trainer.checkpoint(last, final=True)
    assert manifest.update == 4 and same_arrays((agent, critics), trainer.checkpoint(best)[::2])
    assert not same_arrays(critics, trainer.checkpoint(last)[2])
