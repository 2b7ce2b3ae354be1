"""Longer, shorter and renamed runs. The witness is a training from nothing, in another folder."""

import shutil
from pathlib import Path

import pytest

from pipeline.cli.interrupts import StoppedError
from pipeline.study.loading import load_study
from pipeline.train import train
from rnad_core.training.loop import Trainer
from tests.kit import contents

STUDY = """\
seeds: [0]
games: {kuhn: {name: kuhn_poker, collect: {episodes: 9}}}
runs: {main: {game: kuhn, batch_size: 8, network: {kind: mlp, hidden: [4]}, %s}}
"""
FIXED = "learner: reinforce, log_every: 30, checkpoint_every: 60, keep: best"
DECAYING = "learner: actor_critic, learning_rate_decay: 0.1"


@pytest.fixture
def trained(rnad, tmp_path, monkeypatch):
    def in_folder(folder, keys):
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        Path("params.yaml").write_text(STUDY % keys)
        assert rnad("collect").status == 0
        outcome = rnad("train", "--no-tracking")
        assert outcome.status == 0, outcome.err
        return outcome.err, contents(Path("artifacts/train"))

    return in_folder


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("keys", "first", "then"),
    [
        (FIXED, "updates: 1000", "updates: 2000"),
        slow(FIXED, "decisions: 2000", "decisions: 5000"),
        slow(f"{FIXED}, opponent: {{past: 1, uniform: 1}}", "updates: 130", "updates: 250"),
        slow(
            "learner: rnad, variant: published, log_every: 50, checkpoint_every: 500",
            "updates: 1000",
            "updates: 2000",
        ),
        slow(DECAYING, "updates: 105", "updates: 105, stop_at: 200"),
        slow("learner: cloning", "updates: 25", "updates: 25, stop_at: 50"),
    ],
)
def test_a_longer_run_goes_on_and_has_the_bytes_of_a_whole_one(keys, first, then, trained):
    trained("a", f"{keys}, {first}")
    said, longer = trained("a", f"{keys}, {then}")
    assert "going on from update" in said and "afresh" not in said
    assert longer == trained("b", f"{keys}, {then}")[1]


@pytest.mark.slow
def test_a_schedule_that_follows_the_length_is_named_with_both_choices(trained):
    trained("a", f"{DECAYING}, updates: 100")
    said, longer = trained("a", f"{DECAYING}, updates: 200")
    assert "through learning_rate_decay" in said and "`updates: 100` and `stop_at: 200`" in said
    assert "going on" not in said and longer == trained("b", f"{DECAYING}, updates: 200")[1]


@pytest.mark.slow
def test_a_stopped_run_is_evaluated_as_it_stands(trained, rnad, monkeypatch):
    keys = f"{DECAYING}, updates: 400, log_every: 20, checkpoint_every: 100"
    _, wanted = trained("b", f"{keys}, stop_at: 100")
    shutil.rmtree(".rnad"), shutil.rmtree("artifacts/train")
    Path("params.yaml").write_text(STUDY % keys)

    def stop(seed, rows):
        if rows[-1]["update"] == 100:
            raise StoppedError

    with pytest.raises(StoppedError):
        train(load_study(Path("params.yaml")), "main", tracking=False, watch=stop)
    (run,) = [x for x in rnad("status", "--json").json["results"] if x["stage"] == "train"]
    assert run["state"] == "half-way" and "add `stop_at: 100`" in run["why"]
    monkeypatch.setattr(Trainer, "advance_all", None)
    assert trained("b", f"{keys}, stop_at: 100")[1] == wanted
    assert rnad("evaluate").status == 0


def test_renaming_a_run_and_its_game_trains_nothing(study, rnad, monkeypatch):
    before = contents(Path("artifacts/train/kuhn/main/seed-1"))
    text = Path("params.yaml").read_text().replace("main", "chief").replace("kuhn\n", "poker\n")
    Path("params.yaml").write_text(text.replace("kuhn:", "poker:"))
    assert "nothing to delete" in rnad("clean").out
    monkeypatch.setattr(Trainer, "advance_all", None)
    assert rnad("collect", "poker").status == rnad("train", "chief", "--no-tracking").status == 0
    assert contents(Path("artifacts/train/poker/chief/seed-1")) == before
    assert "runs/main" in rnad("clean").out


def test_status_says_what_is_stale_and_why(study, edit, rnad):
    def states():
        found = rnad("status", "--json").json["results"]
        return {(x["stage"], x["name"]): (x["state"], x["why"]) for x in found}

    files = contents(study)
    assert set(states().values()) == {("done", "")} and contents(study) == files
    edit("learning_rate: 6e-3", "learning_rate: 1e-3")
    edit("seeds: [3]", "seeds: [3, 4]")
    found = states()
    assert found["train", "main"] == ("stale", "learning_rate was 0.006 and is 0.001")
    assert found["evaluate", "kuhn"][0] == "stale" and found["collect", "kuhn"][0] == "done"
    assert found["train", "small"][0] == "half-way" and "`seeds: [3]`" in found["train", "small"][1]
