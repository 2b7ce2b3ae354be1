"""The runs that a run takes an agent from: the one that it starts from, and its opponents."""

from collections.abc import Iterable

from pipeline.study import Run, Study


def source_runs(study: Study, run: Run) -> list[Run]:
    names = dict.fromkeys([run.settings.start_from, *run.settings.pool])
    return [study.runs[name] for name in names if name in study.runs]


def matching_seed(source: Run, seed: int) -> int:
    """The same seed if the source has it, and else the source's first."""
    return seed if seed in source.seeds else source.seeds[0]


def with_ancestors(study: Study, runs: Iterable[Run]) -> list[Run]:
    """The runs, and their sources at any depth. Each comes once, and after its own sources."""
    found: dict[str, Run] = {}

    def visit(run: Run) -> None:
        if run.name not in found:
            for source in source_runs(study, run):
                visit(source)
            found[run.name] = run

    for run in runs:
        visit(run)
    return list(found.values())


def learns_offline(study: Study, run: Run) -> bool:
    """Whether the collected games reach the run's weights, directly or through a source."""
    return any(x.settings.offline_updates for x in with_ancestors(study, [run]))
