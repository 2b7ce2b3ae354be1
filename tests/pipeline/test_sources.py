"""One-player studies, and runs that start from others."""

import json
from pathlib import Path

import pandas as pd
import pytest

from pipeline.report.sections import sentences
from tests.kit import contents

STUDY = """\
seeds: [0]
games:
  corridor: {name: corridor, collect: {teacher: heuristic, episodes: 120}}
  kuhn: {name: kuhn_poker}
runs:
  later: {game: corridor, learner: reinforce, updates: 20, start_from: clone}
  clone: {game: corridor, learner: cloning, updates: 300}
gates:
  - {run: clone, metric: greedy_return, min: 0.9167}
"""


@pytest.fixture
def solo(edit):
    Path("params.yaml").write_text(STUDY)
    return edit


def test_a_run_starts_from_another_whichever_is_trained_first(rnad, solo):
    assert rnad("collect", "corridor").status == rnad("train", "later", "--no-tracking").status == 0
    assert "trained before" in rnad("train", "clone", "--no-tracking").err
    runs = Path("artifacts/train/corridor")
    first, final = (
        contents(runs / x) for x in ("later/seed-0/checkpoints/0", "clone/seed-0/final")
    )
    assert first["weights.safetensors"] == final["weights.safetensors"]

    solo("  kuhn: {name: kuhn_poker}\n", "")
    assert rnad("evaluate").status == rnad("report").status == rnad("gate").status == 0
    clone = json.loads(Path("reports/corridor/summary.json").read_text())["agents"]["clone/seed-0"]
    assert "They are exact." in Path("reports/README.md").read_text()
    assert clone["far_greedy_return"] == pytest.approx(0.24, abs=0.005)
    assert "far starts, greedy" in Path("reports/README.md").read_text()

    def stamps():
        assert rnad("check", "--quiet", "--stamp").status == 0
        return contents(Path("artifacts/check/sources"))

    before = stamps()
    solo("updates: 300", "updates: 301")
    assert all(stamp != before[name] for name, stamp in stamps().items())
    assert rnad("evaluate").is_refusal("run `rnad train later`")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("learner: reinforce", "learner: rnad", "which has one player; use ppo or dqn"),
        ("episodes: 120", "episodes: 0", "no games to learn from"),
        ("clone}", "clone, network: {kind: mlp}}", "another shape"),
        ("later:", "uniform:", "name of a baseline"),
        ("clone}", "clones}", "did you mean 'clone'?"),
        ("clone}", "later}", "later → later wait for each other"),
        ("clone}", "heuristic}", "heuristic has no weights"),
        ("later: {game: corridor", "later: {game: kuhn", "clone is a run of corridor"),
        ("clone}", "clone, opponent: uniform}", "corridor has one player"),
        ("metric: greedy_return", "metric: win_rate", "corridor has no opponent"),
        ("metric: greedy_return", "metric: nash_conv", "needs a game for 2"),
    ],
)
def test_a_mistake_is_refused_by_check(rnad, solo, old, new, reason):
    solo(old, new)
    assert rnad("check").is_refusal(reason)


@pytest.mark.slow
def test_a_sampled_return_is_not_called_exact(rnad, solo):
    solo("  kuhn: {name: kuhn_poker}\n", "")
    solo("120}}", "120}, evaluate: {baselines: uniform, games_per_pair: 8}}")
    solo("20, start_from: clone", "1, network: {kind: lstm, width: 2, layers: 1, hidden: [2]}")
    solo("updates: 300", "updates: 1")
    for stage in (["collect"], ["train", "--no-tracking"], ["evaluate"]):
        assert rnad(*stage).status == 0
    summary = json.loads(Path("reports/corridor/summary.json").read_text())
    assert (summary["method"], summary["games"]) == ("sampled", 8)
    methods = {name: agent["method"] for name, agent in summary["agents"].items()}
    assert methods == {"later/seed-0": "sampled", "clone/seed-0": "exact", "uniform": "exact"}
    assert (
        "later/seed-0 are means over 8 episodes, and the others are exact" in sentences(summary)[1]
    )


def test_a_one_player_game_from_the_command_line(rnad, monkeypatch):
    assert rnad("score", "corridor", "uniform").out.startswith("mean_return 0.298299\n")
    assert rnad("match", "corridor", "uniform", "uniform").is_refusal("`rnad score`")
    assert rnad("score", "kuhn_poker", "uniform").is_refusal("`rnad match`")
    assert rnad("position", "cartpole", "deal-0" + " left" * 5, "--json").json["moves"] == [
        "left",
        "right",
    ]
    monkeypatch.setattr("builtins.input", lambda prompt: "")
    said = rnad("play", "corridor", "heuristic", "--games", 2, "--seed", 0).out
    assert "Score: 2 played" in said and said.count("The goal is reached.") == 2


def test_exploit_learns_a_bound_where_it_cannot_be_exact(rnad):
    brief = ["--learner", "reinforce", "--updates", 200, "--games", 4000, "--json"]
    outcome = rnad("exploit", "kuhn_poker", "uniform", "--max-histories", 10, *brief)
    assert "learning a lower bound" in outcome.err and outcome.json["nash_conv"] is None
    assert 0.6 < outcome.json["nash_conv_lower_bound_low"] < 11 / 12


@pytest.mark.slow
def test_a_clone_learns_from_the_teacher_and_not_from_its_opponent(rnad, solo):
    solo("{name: kuhn_poker}", "{name: kuhn_poker, collect: {teacher: cfr}}")
    solo("gates:", "  copy: {game: kuhn, learner: cloning, updates: 300, targets: policy}\ngates:")
    assert rnad("collect", "kuhn").status == rnad("train", "copy", "--no-tracking").status == 0
    table = pd.read_csv("artifacts/collect/kuhn/trajectories.csv")
    assert (table["by_teacher"] == (table["mover"] == table["episode"] % 2)).all()
    assert pd.read_csv("artifacts/train/kuhn/copy/seed-0/metrics.csv")["nash_conv"].iloc[-1] < 0.05
