import html
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyspiel
import pytest

import rnad_core
from pipeline.artifacts.collected import Collected
from pipeline.results.summary import FORMAT
from pipeline.study.loading import load_study
from rnad_core.agents.base import policy_of
from rnad_core.agents.tabular import tabulate
from rnad_core.storage import write_versioned
from tests.kit import contents, game_of, same_arrays

MAIN = "artifacts/train/kuhn/main"


def summary(study, game):
    return json.loads((study / "reports" / game / "summary.json").read_text())


@pytest.mark.parametrize("game", ["kuhn", "hosted"])
def test_the_collected_table_holds_whole_games(study, game):
    table = pd.read_csv(f"artifacts/collect/{game}/trajectories.csv")
    games = table.groupby("episode")
    assert list(games.groups) == list(range(50)) and (table["probability"] == 0.5).all()
    lines = {tuple(actions) for _, actions in games["action"]}
    assert lines == {(0, 0), (0, 1, 0), (0, 1, 1), (1, 0), (1, 1)}
    assert set(games["reward_0"].sum()) == {-2, -1, 1, 2}


def test_a_checkpoint_can_teach_and_meets_uniform_play(study, rnad, edit):
    edit("{episodes: 50}", f"{{episodes: 50, teacher: {MAIN}/seed-0/final}}")
    assert rnad("collect", "kuhn").status == 0
    made = Collected.open(load_study(study / "params.yaml"), "kuhn").decisions()
    teacher = rnad_core.load_agent(f"{MAIN}/seed-0/final")
    wanted = np.where(made.own[:, None], policy_of(teacher, made.view), 0.5)
    np.testing.assert_allclose(made.behaviour, wanted, atol=1e-6)
    assert 0.3 < made.own.mean() < 0.7


def test_each_collected_step_has_its_own_behaviour_where_states_share_a_view(rnad, edit):
    """Leduc's observation forgets the betting, which the teacher's policy depends on."""
    collect = "collect: {teacher: cfr, opponent: cfr, episodes: 200}"
    edit("hosted:", f"leduc: {{name: leduc_poker, input: observation, {collect}}}\n  hosted:")
    assert rnad("collect", "leduc").status == 0
    collected = Collected.open(load_study(Path("params.yaml")), "leduc")
    made, table = collected.decisions(), pd.read_csv("artifacts/collect/leduc/trajectories.csv")
    np.testing.assert_allclose(
        table["probability"], made.behaviour[np.arange(len(table)), made.action], atol=1e-6
    )

    # OpenSpiel replays each game. The same teacher, on the full tensors, shares no view.
    full, rules = game_of("leduc_poker"), pyspiel.load_game("leduc_poker")
    policies = tabulate(full, rnad_core.make_agent("cfr", full))
    tensors = np.asarray(full.views.observation)[full.exact.tree.slot, :-2]
    teacher = dict(zip(map(tuple, tensors.tolist()), policies, strict=True))
    by_view = {}
    for _, steps in table.groupby("episode"):
        # The observation begins with the seat, the private card and the public card, each one-hot.
        seen = made.view.observation[steps.index]
        cards = [int(seen[list(steps["mover"]).index(seat), 2:8].argmax()) for seat in (0, 1)]
        state = rules.new_initial_state().child(cards[0]).child(cards[1])
        for row, view in zip(steps.index, seen, strict=True):
            if state.is_chance_node():
                state.apply_action(int(view[8:14].argmax()))
            wanted = teacher[tuple(state.information_state_tensor())]
            np.testing.assert_allclose(made.behaviour[row], wanted, atol=1e-5)
            by_view.setdefault(view.tobytes(), set()).add(tuple(np.round(wanted, 2)))
            state.apply_action(int(made.action[row]))
    assert any(len(found) > 1 for found in by_view.values())


def test_train_leaves_metrics_and_checkpoints(study):
    seed = study / MAIN / "seed-0"
    metrics = pd.read_csv(seed / "metrics.csv")
    assert metrics["update"].tolist() == list(range(0, 601, 100))
    assert metrics["nash_conv"][0] == pytest.approx(11 / 12) and metrics[1:].notna().all().all()
    assert sorted(int(p.name) for p in (seed / "checkpoints").iterdir()) == list(range(0, 601, 120))
    assert contents(seed / "final") == contents(seed / "checkpoints/600")
    assert str(study).encode() not in b"".join(contents(study / "artifacts").values())


@pytest.mark.slow
def test_the_python_interface_gives_the_pipelines_weights(study):
    keys = {"learning_rate": 6e-3, "optimizer": "adam", "critic": "none"}
    agent = rnad_core.train(game_of("kuhn_poker"), updates=600, seed=1, **keys)
    assert same_arrays(agent, rnad_core.load_agent(f"{MAIN}/seed-1/final"))


@pytest.mark.parametrize(
    ("run", "file"),
    [("main", "kuhn/tree"), ("main", "kuhn/probes"), ("small", "hosted/trajectories")],
)
def test_train_reads_what_collect_stored(study, rnad, run, file):
    (study / f"artifacts/collect/{file}.safetensors").write_bytes(b"")
    assert rnad("train", run).is_refusal(f"{file}.safetensors is cut short")


@pytest.mark.slow
def test_a_new_seed_trains_alone_and_fresh_trains_again(study, rnad, edit):
    before = contents(study / MAIN / "seed-1")
    edit("[0, 1]", "[1, 2]")
    assert rnad("train", "main", "--no-tracking").err.count("trained before") == 1
    assert sorted(path.name for path in (study / MAIN).iterdir()) == [
        "resume",
        "run.json",
        "seed-1",
        "seed-2",
    ]
    assert "trained before" not in rnad("train", "main", "--no-tracking", "--fresh").err
    assert contents(study / MAIN / "seed-1") == before


def test_the_summary_is_whole_and_consistent(study):
    agents = summary(study, "kuhn")["agents"]
    assert list(agents) == ["main/seed-0", "main/seed-1", "uniform", "cfr"]
    assert agents["uniform"]["nash_conv"] == pytest.approx(11 / 12)
    curve = pd.read_csv(f"{MAIN}/seed-1/metrics.csv")
    assert agents["main/seed-1"]["nash_conv"] == pytest.approx(curve["nash_conv"].iloc[-1])
    for name, agent in agents.items():
        assert agent["vs"].keys() == agents.keys() - {name}
        for other, result in agent["vs"].items():
            assert result["win"] + result["draw"] + result["loss"] == pytest.approx(1)
            assert result["win"] == agents[other]["vs"][name]["loss"]
            assert result["mean_return"] == -agents[other]["vs"][name]["mean_return"]
    assert len(pd.read_csv("reports/kuhn/matches.csv")) == 12


def test_a_game_on_the_host_is_evaluated_by_sampled_games(study):
    hosted = summary(study, "hosted")
    agent = hosted["agents"]["small/seed-3"]
    assert (hosted["method"], hosted["games"]) == ("sampled", 64)
    assert "nash_conv" not in agent and agent["vs"]["uniform"]["win"] * 64 % 1 == 0


def test_a_removed_run_leaves_the_reports(study, rnad, edit):
    params = (study / "params.yaml").read_text()
    edit(params[params.index("  small:") : params.index("gates:")], "")
    assert rnad("evaluate").status == rnad("report").status == 0
    assert b"small/" not in b"".join(contents(study / "reports").values())


def test_the_pages_show_the_results_and_keep_text_as_text(study, rnad):
    results = summary(study, "kuhn") | {"game": "<script>x</script>"}
    write_versioned(study / "reports/kuhn/summary.json", FORMAT, results)
    assert rnad("report", "--no-figures").status == 0
    for page in ("index.html", "README.md"):
        text = (study / "reports" / page).read_text()
        assert "0.9167" in text and "rnad, recipe" in text
        assert "<script>x" in html.unescape(text) and "<script>" not in text


def test_gates_hold_every_seed(study, rnad, edit):
    assert rnad("gate").status == 0
    low, high = sorted(gate["value"] for gate in rnad("gate", "--json").json["gates"][:2])
    edit("max: 0.3", f"max: {(low + high) / 2}")
    outcome = rnad("gate")
    assert outcome.is_refusal("1 of 4 results missed") and outcome.out.count("FAIL") == 1


@pytest.mark.parametrize(
    ("old", "new", "stage", "remedy"),
    [
        ("episodes: 50", "episodes: 60", "train", "run `rnad collect kuhn` again"),
        ("updates: 600", "updates: 700", "evaluate", "run `rnad train main`"),
        ("updates: 600", "updates: 700", "gate", "made with other settings"),
        ("pair: 64", "pair: 128", "evaluate", "run `rnad collect hosted` again"),
    ],
)
def test_results_of_other_settings_are_never_used(study, rnad, edit, old, new, stage, remedy):
    edit(old, new)
    outcome = rnad(stage)
    assert outcome.status == 1 and remedy in outcome.err.splitlines()[-1]


def test_a_stage_out_of_order_names_the_one_before(study, rnad):
    shutil.rmtree("reports")
    assert rnad("gate").is_refusal("run `rnad evaluate kuhn` first")
    shutil.rmtree("artifacts/train")
    assert rnad("evaluate").is_refusal("run `rnad train main` first")
    shutil.rmtree("artifacts")
    assert rnad("train").is_refusal("run `rnad collect kuhn` first")


def test_a_run_that_diverges_leaves_the_earlier_result(study, rnad, edit):
    before = contents(study / "artifacts")
    edit("6e-3", "1e30")
    outcome = rnad("train", "main", "--no-tracking")
    assert outcome.status == 1 and "diverged at update 2" in outcome.err
    assert contents(study / "artifacts") == before
    assert rnad_core.load_agent(outcome.err.rpartition("checkpoint is ")[2].strip(")\n"))
