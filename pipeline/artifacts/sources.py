"""The runs that a run takes an agent from: the one that it starts from, and its opponents."""

from pipeline.study import Run, Study


def source_runs(study: Study, run: Run) -> list[Run]:
    names = dict.fromkeys([run.settings.start_from, *run.settings.pool])
    return [study.runs[name] for name in names if name in study.runs]


def matching_seed(source: Run, seed: int) -> int:
    """The same seed if the source has it, and else the source's first."""
    return seed if seed in source.seeds else source.seeds[0]


def learns_offline(study: Study, run: Run) -> bool:
    """Whether the collected games reach the run's weights, directly or through a source."""
    sources = source_runs(study, run)
    return bool(run.settings.offline_updates) or any(learns_offline(study, x) for x in sources)
