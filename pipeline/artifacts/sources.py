"""The agents that a run takes as given: the one that it starts from, and a fixed opponent.

Each is named by another run, a checkpoint's folder or, for an opponent, a baseline.
"""

from typing import Any

from pipeline.artifacts.keys import checkpoint_digest, digest
from pipeline.study import Run, Study
from rnad_core.agents.baselines.catalog import BASELINES
from rnad_core.settings import plain


def source_runs(study: Study, run: Run) -> list[Run]:
    names = dict.fromkeys([run.settings.start_from, run.settings.opponent])
    return [study.runs[name] for name in names if name in study.runs]


def matching_seed(source: Run, seed: int) -> int:
    """The same seed if the source has it, and else the source's first."""
    return seed if seed in source.seeds else source.seeds[0]


def sources_digest(study: Study, run: Run) -> str:
    """Changes whenever a source would. Training is repeatable, so a run's settings stand for it."""

    def content(name: str | None) -> Any:
        if source := study.runs.get(name or ""):
            return [plain(source.settings), source.seeds, sources_digest(study, source)]
        if name is None or name.lower() in BASELINES:
            return name
        return checkpoint_digest(study.layout.root / name)

    return digest([content(run.settings.start_from), content(run.settings.opponent)])
