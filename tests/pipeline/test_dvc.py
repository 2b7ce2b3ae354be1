"""A small study through the real `dvc repro`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit import contents

PARAMS = """\
seeds: [0]
games:
  kuhn: {name: kuhn_poker, evaluate: {games_per_pair: 10}}
runs:
  first: &run
    {game: kuhn, learner: rnad, updates: 600, learning_rate: 6e-3, optimizer: adam, critic: none}
  second: {<<: *run, seeds: [1]}
gates:
  - {run: first, metric: nash_conv, max: 0.3}
"""


def dvc(*arguments):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-m", "dvc", *arguments]
    return subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)


def stages_run(*targets):
    done = dvc("repro", *targets)
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"Running stage '(.+)'", done.stdout))


@pytest.mark.slow
def test_repro_runs_only_what_an_edit_touches(tmp_path, rnad, edit, finished_study):
    params = tmp_path / "params.yaml"
    params.unlink()
    assert rnad("init", tmp_path).status == 0
    params.write_text(PARAMS)
    assert stages_run() >= {
        "collect@kuhn",
        "train@first",
        "evaluate@kuhn",
        "report",
        "track",
        "gate",
    }
    assert "first" in json.dumps(json.loads(dvc("metrics", "show", "--json").stdout))
    plots = json.loads(dvc("plots", "show", "--json").stdout)
    assert "reports/kuhn/curves.csv" in plots["data"] and not plots.get("errors")

    # Another process, in another folder, gave the same weights.
    final = contents(tmp_path / "artifacts/train/kuhn/first/seed-0/final")
    assert final == contents(finished_study / "artifacts/train/kuhn/main/seed-0/final")

    edit("games_per_pair: 10", "games_per_pair: 20")
    edit("seeds: [1]", "seeds: [2]")
    trained = stages_run("train")
    assert trained == {"check", "collect@kuhn", "train@second"}

    results = contents(tmp_path / "artifacts/train"), contents(tmp_path / "reports")
    edit("updates: 600", "updates: 600, etta: 1")
    refused = dvc("repro")
    assert refused.returncode != 0 and "did you mean 'eta'?" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert (contents(tmp_path / "artifacts/train"), contents(tmp_path / "reports")) == results


@pytest.mark.slow
def test_dvc_reads_the_checkouts_own_study_and_no_other(monkeypatch):
    root = Path(__file__).parents[2]
    assert not [*root.glob("pipeline/**/dvc.yaml"), *root.glob("tests/**/dvc.yaml")]
    if (root / ".git").exists():
        monkeypatch.chdir(root)
        listed = dvc("stage", "list", "--all", "--name-only", "--fail")
        assert listed.returncode == 0 and "train@junqi_rnad" in listed.stdout
