"""Every learner, network and kind of game from the catalogues meets each of the others."""

import contextlib
import functools
import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import rnad_core
from pipeline.artifacts.paths import agent_name
from pipeline.results.summary import read_summary
from pipeline.study.loading import load_study
from rnad_core.catalog.checkpoint import read_manifest
from rnad_core.catalog.games import OWN_GAMES, own_names
from rnad_core.learners.catalog import LEARNERS
from rnad_core.networks.catalog import NETWORKS
from rnad_core.settings import keys_of
from tests.kit import small
from tests.pipeline.conftest import run

pytestmark = pytest.mark.slow

GAMES = {
    **{kind: {"name": next(x for x in own_names() if x.startswith(kind))} for kind in OWN_GAMES},
    "armies": {"name": "junqi(board=tiny,moves=whole)"},
    "hidden": {"name": "kuhn_poker"},
    "open": {"name": "mnk(m=3,n=2,k=2)"},
    "simultaneous": {"name": "goofspiel(num_cards=3)"},
    "host": {"name": "tic_tac_toe", "backend": "host"},
    "phantom": {"name": "dark_hex(num_rows=2,num_cols=2)", "backend": "device"},
}
NARROW = {"hidden": [4], "width": 4, "channels": 4, "inner_channels": 4, "layers": 1, "blocks": 1}
"""Every kind of block in a default network still runs."""


def write_study(learner, network, game):
    sizes = {key: x for key, x in NARROW.items() if key in keys_of(NETWORKS[network])}
    keys = {"game": "g", "learner": learner, "network": {"kind": network} | sizes, **small(learner)}
    keys |= {"updates": 2, "batch_size": 4, "max_decisions": 6, "monitor_games": 2}
    evaluate = {"baselines": ["uniform"], "games_per_pair": 2}
    entry = GAMES[game] | {"collect": {"episodes": 4, "probes": 2}, "evaluate": evaluate}
    params = {"seeds": [0], "games": {"g": entry}, "runs": {"r": keys}}
    Path("params.yaml").write_text(json.dumps(params))


def pairs_in(case):
    return set(itertools.combinations(enumerate(case), 2))


@functools.cache
def accepted_cases():
    def is_accepted(case):
        write_study(*case)
        with contextlib.suppress(rnad_core.RnadError):
            return load_study(Path("params.yaml"))

    return list(filter(is_accepted, itertools.product(LEARNERS, NETWORKS, GAMES)))


def covering(cases):
    """A few of the cases, which between them hold every pair that any of them does."""
    left = set().union(*map(pairs_in, cases))
    while left:
        best = max(cases, key=lambda case: len(pairs_in(case) & left))
        left -= pairs_in(best)
        yield best


@pytest.mark.filterwarnings("ignore::rnad_core.errors.RnadWarning")
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("game", GAMES)
def test_each_pair_trains_and_is_evaluated_or_refused(game, learner, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    accepted, own = accepted_cases(), [(learner, network, game) for network in NETWORKS]
    needs_two = learner in ("rnad", "nfsp", "psro") and game in ("cartpole", "corridor")
    assert (learner, "mlp", game) in accepted or needs_two or learner == "alphazero"
    for case in (case for case in own if case not in accepted):
        write_study(*case)
        capfd.readouterr()
        assert run("check") == 1 and "runs.r" in capfd.readouterr().err.splitlines()[-1], case
    for case in (case for case in covering(accepted) if case in own):
        write_study(*case)
        for stage in (["collect"], ["train", "--no-tracking"], ["evaluate"]):
            assert run(*stage) == 0, case
        manifest = read_manifest(Path("artifacts/train/g/r/seed-0/final"))
        assert (manifest.learner, manifest.network.kind, manifest.update) == (*case[:2], 2)
        agents = read_summary(load_study(Path("params.yaml")), "g")["agents"]
        result = agents[agent_name("r", 0)]
        assert np.isfinite(result["vs"].get("uniform", result)["mean_return"]), case
