"""The track stage: adds to MLflow whatever is in the files and not yet in the store.

MLflow hears nothing of a stage that DVC skips or restores, so this stage runs every time.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.artifacts.keys import folder_digest
from pipeline.artifacts.paths import agent_name
from pipeline.artifacts.trained import RunRecord, read_record
from pipeline.cli.terminal import say
from pipeline.results.across_seeds import mean_row
from pipeline.results.summary import read_summary
from pipeline.results.tables import read_numbers
from pipeline.study import Run, Study
from pipeline.tracking.location import Location, TrackingError, reaching_the_store
from pipeline.tracking.store import TrackedRun
from rnad_core.storage import write_json


def track(study: Study, *, keep_going: bool = False) -> None:
    """With `keep_going`, a store that fails is only a warning, so that the gates still run."""
    records = {name: read_record(study, run) for name, run in study.runs.items()}
    try:
        with reaching_the_store(Location.of(study.layout)):
            for name, record in records.items():
                _mirror_run(study, study.runs[name], record)
        say(f"MLflow holds {', '.join(records)}; see them with `mlflow ui`")
    except TrackingError as error:
        if not keep_going:
            raise
        say(f"warning: {error}")
    # This file only makes DVC run the gates after this stage.
    write_json(study.layout.work / "tracked.json", {"runs": list(records)})


def _mirror_run(study: Study, run: Run, record: RunRecord) -> None:
    """Each child gets its seed's files and results. The parent gets their means, and the report."""
    report = study.layout.report(run.game)
    agents = read_summary(study, run.game)["agents"] if report.exists() else {}
    baselines = study.games[run.game].evaluate.baselines or ()
    tracked = TrackedRun(study.layout, record, study.output_of(run))
    results, ends = [], []
    for seed, files in tracked.seeds.items():
        results.append(_results(agents.get(agent_name(run.name, seed), {}), baselines))
        ends.append(int(read_numbers(files.metrics)[-1]["update"]))
        tracked.finish_seed(seed)
        tracked.children[seed].log_results(results[-1], ends[-1])
    tracked.parent.log_results(mean_row(results), max(ends))
    tracked.parent.log_folder(report, "evaluation", folder_digest(report))
    tracked.finish()


def _results(agent: Mapping[str, Any], baselines: Sequence[str]) -> dict[str, float]:
    """Names that every run of the game has, so that MLflow can set them side by side."""
    results = {f"eval/{name}": value for name, value in agent.items() if isinstance(value, float)}
    for opponent, result in agent.get("vs", {}).items():
        if opponent in baselines:
            results |= {f"eval_vs_{opponent}/{name}": value for name, value in result.items()}
    return results
