"""The commands on a machine where JAX's GPU plugin does not start. The plugin is a mock."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.pipeline.conftest import Outcome

REASON = "driver version is insufficient for CUDA runtime version"
REFUSING = f"""
def refuse():
    raise RuntimeError("FAILED_PRECONDITION (35):\\n{REASON}")
"""
CANNOT_OPEN_THE_CARD = """
from jax.extend.backend import register_backend_factory

def initialize():
    register_backend_factory("mock", refuse, priority=500, fail_quietly=False)
"""
CANNOT_LOAD = "initialize = refuse"
CHECKPOINT = Path(__file__).parents[1] / "stored/v1/checkpoint"


@pytest.fixture
def beside(tmp_path):
    """Runs a command in a new process, where JAX finds the plugin."""

    def command(plugin, *arguments, platforms=""):
        (folder := tmp_path / "site/jax_plugins").mkdir(parents=True, exist_ok=True)
        (folder / "mock.py").write_text(REFUSING + plugin)
        path = os.pathsep.join([str(folder.parent), str(Path(__file__).parents[2])])
        done = subprocess.run(
            [sys.executable, "-m", "pipeline", *arguments],
            env=os.environ | {"PYTHONPATH": path, "JAX_PLATFORMS": platforms},
            capture_output=True,
            text=True,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    return command


@pytest.mark.parametrize(
    "arguments",
    [
        ["train", "main", "--no-tracking"],
        *(
            pytest.param(words, marks=pytest.mark.slow)
            for words in (
                ["collect", "kuhn"],
                ["check"],
                ["check", "--quiet", "--stamp"],
                ["evaluate", "kuhn"],
                ["sweep", "search.yaml"],
                ["match", "kuhn_poker", "uniform", "cfr"],
                ["exploit", "kuhn_poker", CHECKPOINT],
                ["replay", "game.txt", "--agent", "cfr"],
                ["bench", "kuhn_poker"],
            )
        ),
    ],
    ids=lambda words: words[0],
)
def test_a_card_that_cannot_be_opened_gets_one_line(study, beside, arguments):
    Path("search.yaml").write_text("run: main\nspace: {eta: [0.1]}")
    Path("game.txt").write_text("rnad game record 1\ngame: kuhn_poker\nmoves:\n")
    outcome = beside(CANNOT_OPEN_THE_CARD, *arguments)
    assert outcome.is_refusal(f"JAX cannot start mock (FAILED_PRECONDITION (35): {REASON})")
    assert "[cuda12]" in outcome.err and "JAX_PLATFORMS=cpu" in outcome.err


@pytest.mark.slow
def test_the_remedy_works(edit, beside):
    outcome = beside(CANNOT_OPEN_THE_CARD, "check", platforms="cpu")
    assert (outcome.status, outcome.err) == (0, "")


def test_a_plugin_that_cannot_load_gets_one_line_and_leaves_the_cpu(edit, beside):
    outcome = beside(CANNOT_LOAD, "check")
    (line,) = outcome.err.splitlines()
    assert line.startswith("warning: ") and REASON in line and "[cuda12]" in line
    assert outcome.status == 0 and "a seed on one core" in outcome.out
