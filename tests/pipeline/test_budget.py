"""Seeds with a budget of decisions end at different updates, and every stage copes."""

import csv
from pathlib import Path

import pytest

from pipeline.results.tables import align_seeds

STUDY = """\
seeds: [0, 1, 2]
games:
  leduc: {name: leduc_poker, collect: {episodes: 8}, evaluate: {baselines: [uniform]}}
runs:
  main: {game: leduc, learner: reinforce, decisions: 3e3, batch_size: 4, log_every: 5}
"""


def test_rows_are_matched_by_update_and_the_last_ones_with_each_other():
    assert align_seeds([[0, 10, 20, 21], [0, 10, 19]]) == [(0, 0), (10, 10), (21, 19)]


@pytest.mark.slow
def test_a_study_runs_to_its_report(rnad, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text(STUDY)
    Path("sweep.yaml").write_text("run: main\nspace: {batch_size: [4, 8]}\nworkers: 1\nprune: true")
    for stage in ("collect", "train", "evaluate", "report", "track", "verify", "sweep sweep.yaml"):
        outcome = rnad(*stage.split())
        assert outcome.status == 0, outcome.err
    with Path("reports/leduc/curves.csv").open() as file:
        ends = list({row["seed"]: row for row in csv.DictReader(file)}.values())
    assert all(3_000 <= float(row["decisions"]) < 3_032 for row in ends)
    assert len({row["update"] for row in ends}) > 1
