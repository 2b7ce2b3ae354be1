"""The guide to writing a learner, followed in a folder of its own."""

import csv
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.kit import contents

GUIDE = (Path(__file__).parents[2] / "docs/writing-a-learner.md").read_text()
MODULE, CHECK = re.findall(r"```python\n(.+?)```", GUIDE, re.S)
(PARAMS,) = re.findall(r"```yaml\n(.+?)```", GUIDE, re.S)


@pytest.fixture
def rnad(rnad, forgetting):
    def command(*arguments):
        outcome = rnad(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome.out + outcome.err

    return command


@pytest.mark.slow
def test_it_is_killed_and_resumes_is_swept_and_meets_rnad(rnad, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MODULE)
    Path("params.yaml").write_text(PARAMS)
    subprocess.run([sys.executable, "-c", CHECK], check=True)
    rnad("collect")
    command = [sys.executable, "-m", "pipeline", "train", "mine", "--no-tracking"]
    with subprocess.Popen(command) as training:
        while training.poll() is None and not list(
            Path().glob(".rnad/runs/mine/*/resume/*/[1-9]*")
        ):
            time.sleep(0.01)
        training.kill()
    assert "going on from update" in rnad("train", "--no-tracking")
    resumed = contents(Path("artifacts/train/kuhn/mine"))
    rnad("train", "mine", "--fresh", "--no-tracking")
    assert contents(Path("artifacts/train/kuhn/mine")) == resumed

    rnad("evaluate")
    with Path("reports/kuhn/matches.csv").open() as file:
        pairs = {(row["agent"], row["opponent"]) for row in csv.DictReader(file)}
    assert ("mine/seed-1", "rival/seed-0") in pairs

    Path("sweep.yaml").write_text("run: mine\nspace: {temperature: [0.2, 10]}\nworkers: 1\n")
    rnad("sweep", "sweep.yaml", "--no-tracking")
    with next(Path("sweeps").glob("*/trials.csv")).open() as file:
        assert [float(row["temperature"]) for row in csv.DictReader(file)] == [0.2, 10]

    Path("mine.py").write_text(MODULE.replace("error**2", "abs(error)"))
    said = rnad("train", "--no-tracking")
    assert re.findall(r"(\w+)/seed-\d: .*trained before", said) == ["rival"] * 2, said
