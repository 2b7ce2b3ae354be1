"""Each preset's first run, shrunk, for a few updates."""

import re

import pytest

from pipeline.study.loading import load_study
from pipeline.study.scaffold import presets
from rnad_core.agents.base import Uniform
from rnad_core.rollout.decisions import from_trajectory
from rnad_core.training.loop import Trainer
from tests.kit import game_of, play, random_agent, run_settings, same_arrays

SMALL = {"batch_size": 4, "device": "cpu", "workers": 0, "max_decisions": 6, "start_from": None}
NARROW = {"hidden": [4], "channels": 2, "inner_channels": 2, "width": 2, "blocks": 0, "layers": 1}
NARROW |= {"outer_blocks": 0, "inner_blocks": 0, "head_blocks": 0}
LESS = {
    "simulations": 2,
    "replay_size": 4,
    "minibatch": 4,
    "unroll": 4,
    "critic_hidden": [4],
    "epochs": 1,
}


@pytest.mark.parametrize(
    "preset", [pytest.param(x, marks=[pytest.mark.slow] * (x != "smoke")) for x in presets()]
)
def test_it_trains(preset):
    study = load_study(presets()[preset])
    run = next(iter(study.runs.values()))
    keys, game = run.settings.as_params() | SMALL, game_of(study.games[run.game].name)
    unused = run.settings.unused(game.info)
    keys |= {key: value for key, value in LESS.items() if keys.get(key) and key not in unused}
    keys["network"] |= {key: value for key, value in NARROW.items() if key in keys["network"]}
    keys["network"] |= {"heads": 2} if keys["network"].get("heads") else {}
    collected = from_trajectory(play(game, (Uniform(),), 8)) if keys["offline_updates"] else None
    trainer = Trainer(game, run_settings(game, **keys), collected=collected)
    if re.search("standard|copenhagen", game.info.name):
        # These take long to compile, and the presets of smaller boards run the same code.
        function, arguments = trainer.program()
        function.trace(*arguments)
        return
    # Fresh weights play uniformly, and so would have nothing to learn from these games.
    start = trainer.start(0, random_agent(game, network=trainer.settings.network).weights)
    progress = trainer.advance(start, 3)
    assert progress.update == 3 and progress.decisions > 0
    assert not same_arrays(trainer.export(start).weights, trainer.export(progress).weights)
