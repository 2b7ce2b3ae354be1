"""Small studies through the real `dvc repro`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyspiel
import pytest

from tests.kit import contents

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
ALWAYS = {"check", "track", "gate"}
PARAMS = """\
seeds: [0]
games:
  kuhn: {name: kuhn_poker, evaluate: {games_per_pair: 10}}
runs:
  first:
    {game: kuhn, learner: rnad, updates: 600, learning_rate: 6e-3, optimizer: adam, critic: none}
  wide: {game: kuhn, learner: reinforce, updates: 10, devices: 2}
gates:
  - {run: first, metric: nash_conv, max: 0.3}
"""


def dvc(*arguments, path=f"{BIN}{os.pathsep}{os.defpath}"):
    """On a machine with one device, like a cluster's login node."""
    changes = {"PATH": path, "JAX_NUM_CPU_DEVICES": "1"}
    command = [sys.executable, "-m", "dvc", *arguments]
    return subprocess.run(command, env=os.environ | changes, capture_output=True, text=True)


def stages_run(*targets, path):
    done = dvc("repro", *targets, path=path)
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"Running stage '(.+)'", done.stdout))


@pytest.fixture
def started(tmp_path, rnad, edit):
    (tmp_path / "params.yaml").unlink()
    assert rnad("init", tmp_path).status == 0


@pytest.fixture
def decoy(tmp_path):
    """A path whose first `python` is not ours."""
    (python := tmp_path / "decoy/python").parent.mkdir()
    python.write_text("#!/bin/sh\nexit 9\n")
    python.chmod(0o755)
    return os.pathsep.join([str(python.parent), str(BIN), os.defpath])


@pytest.mark.slow
def test_repro_runs_only_what_an_edit_touches(tmp_path, rnad, edit, finished_study, started, decoy):
    Path("params.yaml").write_text(PARAMS)
    Path("pipeline.py").write_text("raise SystemExit('the study has a pipeline of its own')")
    # What a cluster's job does, with devices that the machine of `dvc repro` lacks.
    assert rnad("collect").status == rnad("train", "wide", "--no-tracking").status == 0
    wide = contents(tmp_path / "artifacts/train/kuhn/wide")

    every = {"collect@kuhn", "train@first", "train@wide", "evaluate@kuhn", "draw@kuhn", "report"}
    assert stages_run(path=decoy) == every | ALWAYS
    assert contents(tmp_path / "artifacts/train/kuhn/wide") == wide
    assert "first" in json.dumps(json.loads(dvc("metrics", "show", "--json").stdout))
    plots = json.loads(dvc("plots", "show", "--json").stdout)
    assert "reports/kuhn/curves.csv" in plots["data"] and not plots.get("errors")

    # Another process, in another folder, gave the same weights.
    final = contents(tmp_path / "artifacts/train/kuhn/first/seed-0/final")
    assert final == contents(finished_study / "artifacts/train/kuhn/main/seed-0/final")

    edit("games_per_pair: 10", "games_per_pair: 20")
    edit("critic: none}", "critic: none, seeds: [2]} # A comment.")
    edit("runs:", "  idle: {name: corridor, collect: {episodes: 0}}\nruns:")
    trained = stages_run("train", "evaluate@idle", path=decoy)
    assert trained == {"check", "collect@kuhn", "train@first", "collect@idle", "evaluate@idle"}

    results = contents(tmp_path / "artifacts/train"), contents(tmp_path / "reports")
    edit("updates: 600", "updates: 600, etta: 1")
    refused = dvc("repro", path=decoy)
    assert refused.returncode != 0 and "did you mean 'eta'?" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert (contents(tmp_path / "artifacts/train"), contents(tmp_path / "reports")) == results


@pytest.mark.slow
def test_a_study_of_the_first_release_runs_unchanged_and_watches_named_files(edit, started):
    shutil.copytree(ROOT / "tests/stored/v1/study", ".", dirs_exist_ok=True)
    Path("stages.yaml").replace("dvc.yaml"), Path("rnad.sh").unlink()
    path = os.pathsep.join([str(BIN), os.defpath])
    assert stages_run(path=path) >= {"train@kuhn_rnad", "report", "gate"}

    game = Path("kuhn.efg")
    game.write_text(pyspiel.get_kuhn_poker_efg_data())
    edit("runs:", "  own:\n    name: efg_game(filename=kuhn.efg)\nruns:")
    assert stages_run("collect", path=path) == {"check", "collect@own"}
    game.write_text(game.read_text().replace("{ 2.0 -2.0 }", "{ 3.0 -3.0 }"))
    assert stages_run("collect", path=path) == {"check", "collect@own"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_launcher_takes_rnad_from_the_path_and_prefers_a_checkouts_code(tmp_path, line_end):
    (tmp_path / "rnad.sh").write_text((ROOT / "rnad.sh").read_text(), newline=line_end)

    def launch(folder):
        command = ["sh", tmp_path / "rnad.sh", "a b"]
        path = {"PATH": os.pathsep.join([str(tmp_path), os.defpath])}
        return subprocess.run(command, cwd=folder, env=path, capture_output=True, text=True)

    if not shutil.which("rnad", path=os.defpath):
        assert "activate the environment" in launch(tmp_path).stderr
    (tmp_path / "rnad").write_text('#!/bin/sh\necho "$1|$PYTHONPATH"\n')
    (tmp_path / "rnad").chmod(0o755)
    assert [launch(x).stdout for x in (tmp_path, ROOT)] == ["a b|\n", f"a b|{ROOT.resolve()}\n"]


@pytest.mark.slow
def test_dvc_reads_the_checkouts_own_study_and_no_other(monkeypatch):
    assert not [*ROOT.glob("pipeline/**/dvc.yaml"), *ROOT.glob("tests/**/dvc.yaml")]
    if (ROOT / ".git").exists():
        monkeypatch.chdir(ROOT)
        listed = dvc("stage", "list", "--all", "--name-only", "--fail")
        assert listed.returncode == 0 and "train@junqi_rnad" in listed.stdout
