"""Studies that are shared through git and a folder as their DVC remote, with the real DVC."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyspiel
import pytest

from rnad_core.training.loop import Trainer
from tests.kit import contents

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
ALWAYS = {"check", "track", "gate"}
MAIN = Path("artifacts/train/kuhn/main")
PARAMS = """\
seeds: [0]
games:
  kuhn: {name: kuhn_poker, evaluate: {baselines: [uniform]}}
runs:
  main: {game: kuhn, learner: reinforce, updates: 4}
gates:
  - {run: main, metric: nash_conv, max: 4}
"""

pytestmark = pytest.mark.slow


def shell(command):
    names = {f"GIT_{x}_{y}": "a" for x in ("AUTHOR", "COMMITTER") for y in ("NAME", "EMAIL")}
    env = os.environ | names | {"PATH": os.pathsep.join([str(BIN), os.environ["PATH"]])}
    done = subprocess.run(command, shell=True, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def stages(said):
    return set(re.findall(r"Running stage '(.+)'", said))


@pytest.fixture
def params(tmp_path, rnad, monkeypatch):
    """Goes to a new study, and writes the params of the working folder."""
    assert rnad("init", tmp_path / "first").status == 0
    monkeypatch.chdir(tmp_path / "first")
    Path("params.yaml").write_text(PARAMS)
    return lambda text, **how: Path("params.yaml").write_text(text, **how)


def test_a_colleague_on_windows_goes_on_from_what_was_pushed(params, rnad, monkeypatch):
    Path("kuhn.efg").write_text(pyspiel.get_kuhn_poker_efg_data())
    params(text := PARAMS.replace("kuhn_poker", "efg_game(filename=kuhn.efg)"))
    shell("dvc repro && dvc remote add --default shelf ../shelf && dvc push")
    shell("git add . && git commit -m a && git clone -c core.autocrlf=true . ../second")
    monkeypatch.chdir("../second")
    assert all(b"\r\n" in Path(x).read_bytes() for x in ("rnad.sh", "params.yaml", "kuhn.efg"))
    assert rnad("gate").status == 0
    assert stages(shell("dvc pull && dvc repro")) == ALWAYS | {"draw@kuhn"}

    shutil.rmtree(".rnad")
    params(text := text.replace("[0]", "[0, 1]"), newline="\r\n")
    assert shell("dvc repro train").count("trained before") == 1
    shutil.rmtree(".rnad")
    params(text.replace("updates: 4", "updates: 4, stop_at: 6"))
    assert shell("dvc repro train").count("going on from update 4") == 2


def test_repro_keeps_the_weights_of_a_fresh_training(params, rnad, monkeypatch):
    shell("dvc repro train")
    old, start = contents(MAIN), Trainer.start
    monkeypatch.setattr(
        Trainer, "start", lambda self, seed, *rest, **more: start(self, seed + 7, *rest, **more)
    )
    assert rnad("train", "--fresh", "--no-tracking").status == 0
    new = contents(MAIN)
    assert "trained before" in shell("dvc repro train") and contents(MAIN) == new != old
    assert stages(shell("dvc repro train")) == {"check"}


def test_an_experiment_finds_a_guest_outside_the_study(params):
    shutil.copytree(ROOT / "tests/stored/v1/checkpoint", "../old/final")
    params(PARAMS.replace("[uniform]", "[uniform], guests: {old: ../old/final}"))
    shell("git add . && git commit -m a && dvc exp run --temp --name trial evaluate")
    shell("dvc exp apply trial")
    assert "old" in Path("reports/kuhn/ratings.csv").read_text()


def test_make_run_works_in_a_clone_of_a_checkout_whose_lock_is_tracked(tmp_path, monkeypatch):
    def make_run():
        return stages(shell(f"ln -sfn {BIN.parent} .venv && make run --assume-old=install"))

    (tmp_path / "first/.dvc").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "first")
    copied = "Makefile dvc.yaml rnad.sh curves.vega.json .gitignore .gitattributes .dvcignore"
    for name in [*copied.split(), ".dvc/config", ".dvc/.gitignore"]:
        shutil.copy(ROOT / name, name)
    for package in ("pipeline", "rnad_core"):
        shutil.copytree(ROOT / package, package)
    Path("params.yaml").write_text(PARAMS)
    shell("git init && echo .venv >> .git/info/exclude && git add . && git commit -m a")
    assert "report" in make_run()
    shell("git add . && git commit -m b")
    assert {"dvc.lock", "reports/README.md"} <= set(shell("git ls-files").split())
    assert make_run() == ALWAYS and not shell("git status --short")
    weights = contents(MAIN)
    shell("dvc checkout && dvc remote add --local --default shelf ../shelf && dvc push")
    assert contents(MAIN) == weights
    assert weights["seed-0/final/weights.safetensors"] in contents(Path("../shelf")).values()

    shell("git clone -c core.autocrlf=true . ../second && git clone . ../third")
    monkeypatch.chdir("../second")
    shell("rnad gate")
    assert "train@main" in make_run() and Path("reports/index.html").exists()
    assert shell("git status --short").split() == ["??", ".venv"]

    monkeypatch.chdir("../third")
    with Path("rnad_core/learners/reinforce.py").open("a") as source:
        source.write("assert True\n")
    assert {"train@main", "evaluate@kuhn"} <= stages(shell("dvc repro evaluate"))
    assert "dvc.lock" in shell("git status --short")
