"""Whom the report puts first, what it says at the top, and how its figures hold labels."""

import io
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pipeline
from pipeline import evaluate
from pipeline.report import curves, sections, verdicts
from pipeline.report.round_robin import head_to_head, ratings
from pipeline.report.style import styled
from pipeline.results.across_seeds import ranked_agents
from pipeline.results.frames import read_frame
from pipeline.results.tables import write_table
from pipeline.study.loading import load_study

LONG = "一个非常长的中文标签 with Latin words, かなと한글 " + "W" * 40


def summary_of(figures, margin=0.5, reach=0.0):
    """Each agent is `margin` ahead of those after it, give or take `reach`."""

    def result(a, b):
        mean = margin * np.sign(list(figures).index(b) - list(figures).index(a))
        ends = {"mean_return_low": mean - reach, "mean_return_high": mean + reach}
        return {"mean_return": mean, **ends}

    agents = {
        a: own | {"vs": {b: result(a, b) for b in figures if b != a}} for a, own in figures.items()
    }
    return {"agents": dict(reversed(agents.items())), "runs": {}, "players": 2, "method": "exact"}


def top_to_bottom(figure):
    axes = figure.axes[0]
    heights = axes.transData.transform([(1, y) for y in axes.get_yticks()])[:, 1]
    return [axes.get_yticklabels()[row].get_text() for row in np.argsort(-heights)]


@pytest.mark.parametrize(
    "measures",
    [
        [{"nash_conv": x, "nash_average": -1 / (1 + x)} for x in (0.05, 0.9, 3.5)],
        [{"nash_average": x} for x in (0.0, -0.5, -0.7)],
        [{"nash_average": x} for x in (0.0, -1.0, -1.0)],
    ],
    ids=["exact", "by payoff", "tied"],
)
def test_the_agent_that_wins_most_hands_is_not_the_best(measures):
    elos = {"sound": -5, "loose": 0, "reckless": 20}
    summary = summary_of({x: y | {"elo": elos[x]} for x, y in zip(elos, measures, strict=True)})
    assert [row[0] for row in sections.tables(summary, [])["ratings"].rows] == [*elos]
    with styled():
        assert top_to_bottom(ratings(summary, {})) == [*elos]
        assert top_to_bottom(head_to_head(summary)) == ["1. sound", "2. loose", "3. reckless"]
    assert verdicts.on_game(summary, {})[0].startswith("sound is the best agent")


@pytest.mark.parametrize(
    ("margin", "reach", "words"),
    [
        (0.5, 0.1, "surely beats every other"),
        (0.5, 0.6, "not sure: it has a margin of +0.5 (-0.1 to +1.1)"),
        (-0.5, 0.1, "does not beat every other"),
        (0.0, 0.0, "draws with b"),
    ],
)
def test_a_lead_is_sure_only_if_its_whole_interval_is(margin, reach, words):
    summary = summary_of({"a": {"nash_average": 0}, "b": {"nash_average": -1}}, margin, reach)
    assert words in verdicts.on_game(summary, {})[1]


@pytest.mark.parametrize(
    ("high", "words"), [(8, "It is surely above"), (9.5, "not surely above b")]
)
def test_one_player_leads_by_its_return(high, words):
    agents = {
        "b": {"mean_return": 7, "mean_return_high": high, "vs": {}},
        "a": {"mean_return": 10, "mean_return_low": 9, "vs": {}},
    }
    best, how = verdicts.on_game({"agents": agents, "runs": {}, "players": 1}, {})
    assert best.startswith("a is the best") and words in how


def test_an_agent_with_no_nash_conv_is_not_called_the_worst():
    summary = summary_of({"a+64": {"nash_average": 0}, "a": {"nash_average": -1, "nash_conv": 1}})
    assert ranked_agents(summary["agents"]) == ["a", "a+64"]
    assert "come last, however good: a+64" in verdicts.on_game(summary, {})[-1]


def test_a_sampled_bots_figures_are_not_called_exact():
    summary = summary_of({"bot": {"nash_conv": 0.1, "bot_seeds": 64}, "a": {"nash_conv": 0.2}})
    assert "for bot they are estimates" in verdicts.on_game(summary, {})[1]
    assert "a mixture of 64 of its seeds" in sections.sentences(summary | {"cycle": None})[1]


@pytest.mark.parametrize(("low", "words"), [(0.44, "more seeds"), (0.51, "its lead is sure")])
def test_runs_are_ranked_by_their_means(low, words):
    def run(nash_conv, elo, **beats):
        means = {"elo": elo, "nash_conv": nash_conv}
        metrics = {name: {"mean": x, "low": None, "high": None} for name, x in means.items()}
        return {"seeds": 4, "metrics": metrics, "beats": beats}

    chance = {"nash_conv": {"probability": 1, "low": low, "high": 1}}
    runs, labels = {"a": run(3.5, 20), "b": run(0.05, -5, a=chance)}, {"a": "A", "b": "B"}
    assert sections.for_a_column(sections.runs(runs, labels)).rows[0] == ["B", "4", "0.0500"]
    best, how = verdicts.on_runs(runs, labels)
    assert best.startswith("B is the best run") and words in how


def test_the_pages_begin_with_the_best_agent_and_the_gates(study, rnad, edit):
    def tops():
        pages = (Path("reports", x).read_text() for x in ("README.md", "index.html"))
        return [page.partition("NashConv is the sum")[0] for page in pages]

    assert all("The gates passed" in x and "cfr is the best agent" in x for x in tops())
    assert pd.read_csv("reports/kuhn/ratings.csv").nash_conv.is_monotonic_increasing
    edit("max: 0.3", "max: 0")
    assert rnad("report", "--no-figures").status == 0
    assert all("FAILED, in 2 of 4 results" in x and "gates passed" not in x for x in tops())


@pytest.mark.filterwarnings("error")
def test_long_and_chinese_labels_are_drawn_whole(monkeypatch):
    """Matplotlib warns of a letter that no font has, and of panels that have no room."""
    summary = summary_of({name: {"nash_average": 0, "elo": 0} for name in (LONG, "b")})
    points = pd.DataFrame({"run": "a", "seed": 0, "update": [0, 1], "mean_return": [0, 1]})
    figures = []
    monkeypatch.setattr(curves, "save", lambda figure, *_, **__: figures.append(figure))
    with styled():
        curves.draw_curves(points.assign(decisions=[0, 9]), {"a": LONG}, 3 * LONG, Path())
        for figure in (*figures[:2], ratings(summary, {}), head_to_head(summary)):
            figure.savefig(io.BytesIO(), format="raw")
            assert (figure.get_tightbbox().min >= 0).all()
            assert (figure.get_tightbbox().max <= figure.get_size_inches()).all()
            assert figure.axes[0].bbox.size.min() / figure.dpi > 1.2
    (shown,) = figures[1].legends[0].get_texts()
    assert "".join(shown.get_text().split()) == "".join(LONG.split())


@pytest.mark.parametrize("names", [["None", "NA", "null", "nan", "N/A", "=1"], ["1", "007", "1e3"]])
def test_names_stay_text(names, tmp_path):
    write_table(tmp_path / "a.csv", [*({"run": x, "label": x, "y": 1.5} for x in names), {"z": 0}])
    frame = read_frame(tmp_path / "a.csv")
    assert frame.run.tolist()[:-1] == frame.label.tolist()[:-1] == names
    assert frame.iloc[-1][["run", "y"]].isna().all() and frame.y.sum() == 1.5 * len(names)


def test_a_clone_with_crlf_line_ends_passes_its_gate(study, rnad):
    shutil.rmtree("artifacts")
    for file in (Path("params.yaml"), *Path("reports").rglob("*")):
        if file.suffix in (".yaml", ".csv", ".json"):
            file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert rnad("gate").status == 0
    assert set(pipeline.load_study().curves.run) == {"main", "small"}
    table = Path("reports/kuhn/ratings.csv")
    table.write_bytes(table.read_bytes().replace(b"0.", b"1.", 1))
    assert rnad("gate").is_refusal("ratings.csv is missing, cut short or damaged")


def test_two_evaluations_at_once_take_turns(study, monkeypatch):
    writing, write, stored = threading.Lock(), evaluate.write_summary, Path("reports/kuhn")
    before, loaded = (stored / "summary.json").read_bytes(), load_study(Path("params.yaml"))

    def slowly(*arguments):
        assert writing.acquire(blocking=False)
        time.sleep(1)
        write(*arguments)
        writing.release()

    monkeypatch.setattr(evaluate, "write_summary", slowly)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: evaluate.evaluate(loaded, "kuhn"), range(2)))
    assert (stored / "summary.json").read_bytes() == before
