"""A game with a solver and no tree, through the stages and the commands."""

import csv
import json
from pathlib import Path

import pytest

from pipeline.study.loading import load_study
from rnad_core import RnadError, load_agent, nash_conv, runtime
from rnad_core.catalog.games import describe
from rnad_core.errors import RnadWarning
from rnad_core.training.progress import is_solved
from tests.kit import game_of, run_settings

SMALL = "dark_hex(num_rows=2,num_cols=3,gameversion=adh)"
ABRUPT = "phantom_ttt(gameversion=abrupt)"

STUDY = """\
seeds: {seeds}
modules: {modules}
games:
  board:
    name: {name}
    backend: {backend}
    collect: {{episodes: 8, probes: 8}}
    evaluate: {evaluate}
runs:
  main:
    game: board
    learner: reinforce
    network: {{hidden: [8]}}
    batch_size: 16
    monitor_games: 16
    updates: 8
    log_every: 2
    {key}
gates: {gates}
"""
GATE = "[{run: main, metric: exploitability, max: 1}]"
BOT = """\
import pyspiel
AGENTS = {"bot": lambda player_id, seed: pyspiel.make_uniform_random_bot(player_id, seed)}
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def params(name=SMALL, **changes):
        usual = {"seeds": [0], "modules": [], "backend": "device", "evaluate": {}, "gates": []}
        Path("params.yaml").write_text(STUDY.format(name=name, **usual | {"key": ""} | changes))
        return tmp_path / "params.yaml"

    return params


@pytest.fixture
def limit_memory(monkeypatch):
    describe.cache_clear()
    yield lambda gibibytes: monkeypatch.setattr(runtime, "memory_limit", lambda: gibibytes * 2**30)
    describe.cache_clear()


def run_stages(rnad):
    for stage in (["collect"], ["train", "--no-tracking"], ["evaluate"], ["report"]):
        assert (outcome := rnad(*stage)).status == 0, outcome.err
    return json.loads(Path("reports/board/summary.json").read_text())


@pytest.mark.slow
def test_a_study_has_exact_curves_matches_and_gates(write, rnad):
    write(key="solve_every: 5", gates=GATE)
    summary = run_stages(rnad)
    assert summary["method"] == "exact" and list(summary["agents"]) == ["main/seed-0", "uniform"]
    final = "artifacts/train/board/main/seed-0/final"
    wanted = nash_conv(game_of(SMALL, backend="device"), load_agent(final))
    agent = summary["agents"]["main/seed-0"]
    assert (agent["nash_conv"], agent["exploitability"]) == pytest.approx((wanted, wanted / 2))
    with Path("reports/board/curves.csv").open() as file:
        solved = {row["update"]: row["exploitability"] for row in csv.DictReader(file)}
    assert [update for update, value in solved.items() if value] == ["6", "8"]
    assert float(solved["8"]) == pytest.approx(wanted / 2)
    assert rnad("gate").status == 0
    write(key="solve_every: 5", gates=GATE.replace("max: 1", f"max: {0.99 * wanted / 2}"))
    assert rnad("gate").status != 0


@pytest.mark.slow
def test_a_bot_has_its_matches_sampled_and_a_learned_bound(write, rnad):
    Path("mine.py").write_text(BOT)
    evaluate = "{baselines: [bot, cfr], games_per_pair: 16, exploit: {updates: 1, games: 16}}"
    write(modules="[mine.py]", backend="host", evaluate=evaluate)
    summary = run_stages(rnad)
    agents = summary["agents"]
    assert summary["method"] == "sampled" and agents["cfr"]["nash_conv"] < 0.01
    assert "nash_conv" not in agents["bot"] and "nash_conv_lower_bound" in agents["bot"]


@pytest.mark.slow
def test_a_pruned_sweep_solves_each_quarter(write, rnad):
    write()
    Path("rates.yaml").write_text(
        "{run: main, metric: exploitability, prune: true, workers: 1, "
        "space: {learning_rate: [1e-3, 3e-2]}}"
    )
    assert rnad("collect").status == rnad("sweep", "rates.yaml", "--no-tracking").status == 0
    trials = [json.loads(path.read_text()) for path in Path().rglob("trial-?.json")]
    assert len(trials) == 2
    assert all(len({*trial["curve"], trial["value"]}) == 4 for trial in trials)


def test_exploit_reports_both_figures(rnad):
    found = rnad("exploit", SMALL, "uniform", "--max-histories", 1, "--json").json
    assert found["method"] == "exact" and found["exploitability"] == found["nash_conv"] / 2 > 0


@pytest.mark.slow
def test_exploit_solves_the_whole_board_or_says_why_it_learns(rnad, limit_memory):
    assert "1.577464 (exploitability 0.788732)" in rnad("exploit", "phantom_ttt", "uniform").out
    limit_memory(1)
    describe.cache_clear()
    outcome = rnad("exploit", "phantom_ttt", "uniform", "--updates", 2, "--games", 16, "--json")
    assert outcome.json["method"] == "learned" and "need about 1.4 GiB" in outcome.err


def test_by_default_few_rows_are_solved():
    def solved(name, **keys):
        game = game_of(name)
        settings = run_settings(game, updates=5_000, batch_size=256, **keys)
        return [n for n in range(0, 5_001, 100) if is_solved(settings, game.info, {"update": n})]

    assert len(solved("kuhn_poker")) == 51
    assert 4 <= len(solved("phantom_ttt")) <= 7 and len(solved(ABRUPT)) <= 2
    assert solved(ABRUPT)[-1] == 5_000 and solved(ABRUPT, solve_every=0) == []
    assert solved("kuhn_poker", solve_every=2_050) == [2_100, 4_100, 5_000]


def test_a_long_round_robin_is_solved_only_if_asked_for(write, limit_memory):
    def is_exact(**changes):
        return load_study(write(ABRUPT, **changes)).games["board"].evaluate.exact

    limit_memory(16)
    many = list(range(30))
    assert is_exact() and is_exact(backend="host") and not is_exact(evaluate="{exact: false}")
    assert is_exact(seeds=many, gates=GATE) and is_exact(seeds=many, evaluate="{exact: true}")
    with pytest.warns(RnadWarning, match="sampled, since solving 31 agents .* is slow"):
        assert not is_exact(seeds=many)
    with pytest.raises(RnadError, match=r"101 agents needs about 23\.7 GiB"):
        is_exact(seeds=list(range(100)), gates=GATE)
    with pytest.raises(RnadError, match=r"remove games\.board\.evaluate\.exact"):
        is_exact(evaluate="{exact: false}", gates=GATE)


@pytest.mark.parametrize(
    ("name", "size"), [(ABRUPT, r"need about 4\.0 GiB"), ("dark_hex(board_size=4)", r"10\^8 GiB")]
)
def test_what_is_out_of_reach_is_sampled_unless_the_study_insists(name, size, write, limit_memory):
    limit_memory(2)
    with pytest.warns(RnadWarning, match=f"results are sampled, since .*{size}"):
        assert not load_study(write(name)).games["board"].evaluate.exact
    for insisting in ({"gates": GATE}, {"evaluate": "{exact: true}"}):
        with pytest.raises(RnadError, match=size):
            load_study(write(name, **insisting))
