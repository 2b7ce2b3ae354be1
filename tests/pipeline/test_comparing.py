"""Entrants, the tables across seeds, gates and `rnad verify`."""

import json
import shlex
import shutil
import subprocess

import pandas as pd
import pytest

from pipeline.artifacts import keys, trained
from pipeline.results.summary import FORMAT
from rnad_core.storage import write_versioned
from tests.kit import contents

SEED = "artifacts/train/kuhn/main/seed-0"


def kuhn_agents(study):
    return json.loads((study / "reports/kuhn/summary.json").read_text())["agents"]


def add_gate(edit, gate):
    edit("gates:\n", f"gates:\n  - {gate}\n")


def commit(study):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "reports"], [*who, "commit", "-m", "Results"]):
        subprocess.run(["git", *words], cwd=study, check=True, capture_output=True)


def test_checkpoints_guests_and_rounded_twins_enter(study, rnad, edit):
    shutil.copytree(f"{SEED}/final", "elsewhere")
    guests = "{'=1+1': elsewhere, '<script>|$x^$': elsewhere}"
    entrants = f"{{rounded: true, checkpoints: {{main: [0]}}, guests: {guests}}}"
    edit("    collect:", f"    evaluate: {entrants}\n    collect:")
    add_gate(edit, "{run: main, metric: mean_return, opponent: '=1+1', min: -0.1}")
    assert rnad("evaluate", "kuhn").status == rnad("report", "kuhn").status == 0

    agents = kuhn_agents(study)
    raw = agents["main/seed-0"]
    assert len(agents) == 14 and agents["main/seed-1@0"]["nash_conv"] == pytest.approx(11 / 12)
    assert agents["main/seed-0+rounded"]["nash_conv"] != raw["nash_conv"]
    assert (agents["=1+1"]["nash_conv"], agents["=1+1"]["elo"]) == (raw["nash_conv"], raw["elo"])
    for page in ("index.html", "README.md"):
        assert "<script>" not in (study / "reports" / page).read_text()
    assert "&#60;script&#62;&#124;" in (study / "reports/README.md").read_text()
    for table in (study / "reports/kuhn").glob("*.csv"):
        assert not any(str(cell).startswith("=") for cell in pd.read_csv(table).to_numpy().flat)
    assert "'=1+1" in set(pd.read_csv("reports/kuhn/ratings.csv")["agent"])


@pytest.mark.parametrize(
    ("evaluate", "reason"),
    [
        ("checkpoints: {main: [100]}", "multiple of checkpoint_every (120)"),
        ("checkpoints: {small: [0]}", "no run of kuhn named 'small'"),
        ("checkpoints: {main: [0, 0]}", "would enter twice"),
        ("guests: {old: nowhere}", "guests.old"),
        (f"guests: {{cfr: {SEED}/final}}", "rename the guest"),
    ],
)
def test_a_mistaken_entrant(study, rnad, edit, evaluate, reason):
    edit("    collect:", f"    evaluate: {{{evaluate}}}\n    collect:")
    assert rnad("check").is_refusal(reason)


@pytest.mark.slow
def test_a_learning_rate_of_zero_turns_the_gate_red_and_then_green_again(study, rnad, edit):
    def gate_after(old, new):
        edit(old, new)
        assert rnad("train", "main", "--no-tracking").status == rnad("evaluate", "kuhn").status == 0
        return rnad("gate")

    red = gate_after("learning_rate: 6e-3", "learning_rate: 0")
    assert red.status == 1 and red.out.count("FAIL") == 4 and "0.9167" in red.out
    assert gate_after("learning_rate: 0", "learning_rate: 6e-3").status == 0


def test_a_sampled_gate_uses_the_intervals_safe_end(study, rnad, edit):
    add_gate(edit, "{run: small, metric: win_rate, min: 0.0}")
    first = rnad("gate", "--json").json["gates"][0]
    assert first["passed"] and first["low"] < first["value"] < first["high"]
    edit("min: 0.0}", f"min: {(first['low'] + first['value']) / 2}}}")
    assert rnad("gate").is_refusal("1 of 5 results missed")


def test_no_worse_than_the_committed_report(study, rnad, edit):
    add_gate(edit, "{run: main, metric: nash_conv, no_worse_than: committed}")
    assert rnad("gate").is_refusal("has no nash_conv for main/seed-0")
    path = study / "reports/kuhn/summary.json"
    commit(study)
    assert rnad("gate").status == 0
    summary = json.loads(path.read_text())
    summary["agents"]["main/seed-1"]["nash_conv"] += 0.01
    write_versioned(path, FORMAT, summary)
    assert rnad("gate").is_refusal("1 of 6 results missed")
    edit("committed}", "committed, tolerance: 0.02}")
    assert rnad("gate").status == 0


def test_a_shallow_clone_is_told_to_fetch_the_revision(study, rnad, edit, monkeypatch):
    add_gate(edit, "{run: main, metric: nash_conv, no_worse_than: origin/trunk}")
    commit(study)
    for words in ("branch -m trunk", "switch -c topic", f"clone --depth 1 {study.as_uri()} ci"):
        subprocess.run(["git", *words.split()], check=True, capture_output=True)
    shutil.copy("params.yaml", "ci")
    monkeypatch.chdir("ci")
    outcome = rnad("gate")
    assert outcome.is_refusal("this shallow clone has no revision 'origin/trunk'")
    subprocess.run(shlex.split(outcome.err.split("`")[1]), check=True, capture_output=True)
    assert rnad("gate").status == 0


def test_a_committed_summary_that_was_edited_sets_no_bar(study, rnad, edit):
    add_gate(edit, "{run: main, metric: nash_conv, no_worse_than: committed}")
    path = study / "reports/kuhn/summary.json"
    whole = path.read_text()
    path.write_text(whole.replace('"nash_conv": 0.', '"nash_conv": 9.'))
    commit(study)
    path.write_text(whole)
    assert rnad("gate").is_refusal("at 'committed' is damaged, or was edited")


@pytest.mark.slow
def test_runs_are_compared_across_seeds(study, rnad, edit):
    edit(
        "runs:\n",
        "runs:\n  idle: {game: kuhn, learner: rnad, updates: 600, learning_rate: 0}\n",
    )
    for stage in (["train", "idle", "--no-tracking"], ["evaluate", "kuhn"], ["report", "kuhn"]):
        assert rnad(*stage).status == 0
    means = (
        pd.read_csv("reports/kuhn/runs.csv").set_index(["run", "metric"]).loc["main", "nash_conv"]
    )
    a, b = (kuhn_agents(study)[f"main/seed-{seed}"]["nash_conv"] for seed in (0, 1))
    assert [means["mean"], means["high"]] == pytest.approx(
        [(a + b) / 2, (a + b + 12.7062 * abs(a - b)) / 2], rel=1e-4
    )
    chances = pd.read_csv("reports/kuhn/comparisons.csv").groupby("run")["probability"]
    assert chances.apply(list).to_dict() == {"idle": [0, 0], "main": [1, 1]}
    page = (study / "reports/README.md").read_text()
    assert "| learning_rate | 0 | 0.006 |" in page and "| eta |" not in page


def test_verify_finds_the_same_bytes_under_other_libraries(study, rnad, monkeypatch):
    version = keys._version
    monkeypatch.setattr(keys, "_version", lambda name: "99" if name == "numba" else version(name))
    assert rnad("verify", "small").out.startswith("identical, though numba was ")


@pytest.mark.slow
def test_verify_names_the_first_difference(study, rnad):
    before = contents(study)
    assert rnad("verify").out == "identical\n" and contents(study) == before
    (study / SEED / "checkpoints/360/weights.safetensors").write_bytes(b"")
    metrics, record = study / SEED / "metrics.csv", study / SEED / "../run.json"
    metrics.write_text(metrics.read_text().replace("\n400,", "\n400,1"))
    write_versioned(record, trained.FORMAT, json.loads(record.read_text()) | {"device": "abacus"})
    outcome = rnad("verify", "main", "--json")
    assert outcome.status == 1 and outcome.json == {
        "identical": False,
        "file": f"{SEED}/checkpoints/360/weights.safetensors",
        "update": 360,
        "changes": ["the device was abacus and is cpu"],
    }


@pytest.mark.slow
def test_evaluate_can_learn_a_lower_bound_for_each_entrant(study, rnad, edit):
    exploit = "{learner: reinforce, updates: 100, games: 4000}"
    edit("    collect:", f"    evaluate: {{baselines: uniform, exploit: {exploit}}}\n    collect:")
    assert rnad("evaluate", "kuhn").status == rnad("report", "--no-figures").status == 0
    agents = kuhn_agents(study)
    assert all(agent["nash_conv_lower_bound_low"] < agent["nash_conv"] for agent in agents.values())
    assert agents["uniform"]["nash_conv_lower_bound"] > 0.5
    page = (study / "reports/README.md").read_text()
    assert "learned lower bound" in page and "| uniform | 1 | scratch |" in page
    edit("games: 4000}", "games: 4000, agents: [uniform, nobody]}")
    assert rnad("check").is_refusal("nobody")
