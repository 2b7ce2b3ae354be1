"""The manual against the code."""

import dataclasses
import os
import re
import sys
import typing
from pathlib import Path

import pytest

from pipeline.study import schema
from pipeline.sweep.space import Sweep
from rnad_core.learners.catalog import LEARNERS
from rnad_core.learners.settings import RunSettings
from rnad_core.networks.catalog import NETWORKS
from rnad_core.settings import keys_of
from tests import tutorial

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
GENERAL = [
    schema.GameEntry,
    schema.Gate,
    schema.RunPlacement,
    RunSettings,
    schema.Exploit,
    *NETWORKS.values(),
]


def dotted_keys(kind):
    hints = typing.get_type_hints(kind)
    for key in keys_of(kind):
        is_group = dataclasses.is_dataclass(hints[key])
        yield from (f"{key}.{inner}" for inner in keys_of(hints[key])) if is_group else [key]


@pytest.mark.parametrize(
    ("page", "kind"),
    [("params.md", kind) for kind in GENERAL]
    + [("sweeps.md", Sweep)]
    + [(f"learners/{name}.md", entry.Settings) for name, entry in LEARNERS.items()],
)
def test_every_key_is_documented(page, kind):
    named = set(re.findall(r"`([\w.]+)`", (ROOT / "docs" / page).read_text()))
    inherited = set(dotted_keys(RunSettings)) if page.startswith("learners") else set()
    assert set(dotted_keys(kind)) - inherited - named == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.+)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


@pytest.mark.slow
def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.+?)```", (ROOT / "docs/python.md").read_text(), re.S)[1], {})
    assert float(capsys.readouterr().out.split()[0]) < 0.1


@pytest.mark.slow
def test_the_tutorial_ends_in_a_figure_and_a_table(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    # A user has none of the flags that trade the speed of programs for that of compiling.
    for name in ("XLA_FLAGS", "JAX_NUM_CPU_DEVICES"):
        monkeypatch.delenv(name)
    assert tutorial.follow(tutorial.PAGE.read_text().split("\n## ")[1], tmp_path) == 0
    monkeypatch.chdir(tmp_path / "paper")
    assert len(Path("params.yaml").read_text().splitlines()) < 30
    assert Path("reports/leduc/by_decisions.pdf").read_bytes().startswith(b"%PDF")
    rows = re.findall(r"^(\S+) & 5 & ([\d.]+)", Path("reports/leduc/runs.tex").read_text(), re.M)
    assert {label for label, _ in rows} == {"R-NaD", "PPO", "NFSP", "PSRO", "Ours"}
    assert rows == sorted(rows, key=lambda row: float(row[1]))
    assert all(float(nash_conv) < 4.747 / 2 for _, nash_conv in rows)
    exec(re.search(r"```python\n(.+?)```", (ROOT / "docs/outputs.md").read_text(), re.S)[1], {})
    assert float(capsys.readouterr().out.split()[-1]) < 1
