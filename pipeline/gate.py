"""The gate stage: holds every seed of a run to the thresholds in `params.yaml`."""

import json
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pipeline.artifacts.paths import agent_name, searching
from pipeline.results.summary import read_summary
from pipeline.study import Study
from pipeline.study.schema import Gate
from rnad_core.errors import RnadError
from rnad_core.evaluation.best_response import EXACT_FIGURES
from rnad_core.storage import is_damaged

COLUMNS = ("agent", "metric", "value", "threshold", "result")
_EVERY_BRANCH = "+refs/heads/*:refs/remotes/origin/*"
"""A clone for CI often follows one branch alone."""


class Verdict(NamedTuple):
    agent: str
    metric: str
    value: float
    low: float
    high: float
    threshold: str
    passed: bool

    def cells(self) -> list[str]:
        interval = f" ({self.low:.4g} to {self.high:.4g})" if self.low < self.high else ""
        outcome = "pass" if self.passed else "FAIL"
        return [self.agent, self.metric, f"{self.value:.4g}{interval}", self.threshold, outcome]


def judge(study: Study, gates: Iterable[Gate]) -> list[Verdict]:
    return [verdict for gate in gates for verdict in _verdicts(study, gate)]


def _verdicts(study: Study, gate: Gate) -> Iterator[Verdict]:
    """A bound must hold at the far end of the interval, so that luck does not pass a gate."""
    game = study.runs[gate.run].game
    summary = read_summary(study, game)
    earlier = _committed(study, game, gate.no_worse_than) if gate.no_worse_than else {}
    for agent in (searching(name, gate.simulations) for name in _agents_of(study, gate.run)):
        for opponent in _agents_of(study, gate.opponent) if gate.opponent else [None]:
            metric = f"{gate.metric} vs {opponent}" if opponent else gate.metric
            value, low, high = _figure(summary, agent, gate.metric, opponent)
            checks = {}
            if gate.min is not None:
                checks[f"at least {gate.min:g}"] = low >= gate.min
            if gate.max is not None:
                checks[f"at most {gate.max:g}"] = high <= gate.max
            if gate.no_worse_than:
                checks |= _against(gate, value, earlier, agent, opponent, summary["game"])
            yield Verdict(agent, metric, value, low, high, ", ".join(checks), all(checks.values()))


def _against(
    gate: Gate, value: float, earlier: Any, agent: str, opponent: str | None, game: str
) -> dict[str, bool]:
    try:
        before = float(_figure(earlier, agent, gate.metric, opponent)[0])
        is_comparable = earlier["game"] == game
    except (KeyError, TypeError, ValueError):
        is_comparable = False
    if not is_comparable:
        raise RnadError(
            f"no_worse_than: the report at '{gate.no_worse_than}' has no {gate.metric} for {agent} "
            f"on {game}; commit reports/ with that result first"
        )
    worse_by = value - before if gate.metric in EXACT_FIGURES else before - value
    margin = f" by {gate.tolerance:g}" if gate.tolerance else ""
    return {
        f"no worse than {before:.4g}{margin} ({gate.no_worse_than})": worse_by <= gate.tolerance
    }


def _agents_of(study: Study, name: str) -> list[str]:
    """A run stands for each of its seeds."""
    run = study.runs.get(name)
    return [agent_name(name, seed) for seed in run.seeds] if run else [name]


def _figure(summary: Any, agent: str, metric: str, opponent: str | None) -> tuple[float, ...]:
    """The value, and the ends of its interval."""
    entry, field = summary["agents"][agent], "win" if metric == "win_rate" else metric
    figures = entry["vs"][opponent] if opponent else entry
    return tuple(figures.get(field + end, figures[field]) for end in ("", "_low", "_high"))


def _committed(study: Study, game: str, revision: str) -> Any:
    """The game's summary at a git revision, or None if that revision has none."""
    commit = "HEAD" if revision.lower() == "committed" else revision
    if not shutil.which("git"):
        raise RnadError("no_worse_than: git is not installed; install it")

    def git(*words: str) -> bytes:
        folder = study.layout.report(game)
        return subprocess.run(["git", *words], cwd=folder, capture_output=True).stdout.strip()

    known = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{commit}^{{commit}}")
    if not known and commit != "HEAD":
        is_shallow = git("rev-parse", "--is-shallow-repository") == b"true"
        fetch = f"`git fetch {'--unshallow ' * is_shallow}origin '{_EVERY_BRANCH}'`"
        raise RnadError(
            f"no_worse_than: this {'shallow ' * is_shallow}clone has no revision '{revision}'; "
            f"run {fetch}, or correct the name"
        )
    try:
        summary = json.loads(git("show", "--end-of-options", f"{commit}:./summary.json"))
    except ValueError:
        return None
    if isinstance(summary, dict) and is_damaged(summary):
        raise RnadError(
            f"no_worse_than: the summary of {game} at '{revision}' is damaged, or was edited; "
            "commit a whole one there"
        )
    return summary
