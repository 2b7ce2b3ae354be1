"""The track stage: adds to MLflow whatever is in the files and not yet in the store.

MLflow hears nothing of a stage that DVC skips or restores, so this stage runs every time.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.artifacts.keys import folder_digest
from pipeline.artifacts.paths import SeedFiles, agent_name
from pipeline.artifacts.trained import RunRecord, read_record
from pipeline.cli.terminal import say
from pipeline.results.means import mean_row
from pipeline.results.summary import read_summary
from pipeline.results.tables import read_numbers
from pipeline.study import Run, Study
from pipeline.tracking.failures import TrackingError, reaching_the_store
from pipeline.tracking.location import Location
from pipeline.tracking.store import Store
from rnad_core.storage import write_json


def track(study: Study, *, keep_going: bool = False) -> None:
    """With `keep_going`, a store that fails is only a warning, so that the gates still run."""
    records = {name: read_record(study, run) for name, run in study.runs.items()}
    try:
        location = Location.of(study.layout)
        with reaching_the_store(location):
            store = Store(location, study.layout)
            for name, record in records.items():
                _mirror_run(store, study, study.runs[name], record)
        say(f"MLflow holds {', '.join(records)}; see them with `mlflow ui`")
    except TrackingError as error:
        if not keep_going:
            raise
        say(f"warning: {error}")
    # This file only makes DVC run the gates after this stage.
    write_json(study.layout.work / "tracked.json", {"runs": list(records)})


def _mirror_run(store: Store, study: Study, run: Run, record: RunRecord) -> None:
    """Each child gets its seed's files and results. The parent gets their means, and the report."""
    report = study.layout.report(run.game)
    agents = read_summary(study, run.game)["agents"] if report.exists() else {}
    trained = study.layout.trained(run.game, run.name)
    baselines = study.games[run.game].evaluate.baselines or ()
    seeds, results = {seed: SeedFiles.under(trained, seed) for seed in run.seeds}, []
    parent = store.parent(record, seeds)
    ends = {seed: int(read_numbers(files.metrics)[-1]["update"]) for seed, files in seeds.items()}
    for seed, files in seeds.items():
        results.append(_results(agents.get(agent_name(run.name, seed), {}), baselines))
        child = store.child(record, parent, seed)
        child.log_finished_seed(files)
        child.log_results(results[-1], ends[seed])

    parent.log_mean_curves(list(seeds.values()))
    parent.log_results(mean_row(results), max(ends.values()))
    parent.log_folder(report, "evaluation", folder_digest(report))
    parent.set_status("FINISHED")


def _results(agent: Mapping[str, Any], baselines: Sequence[str]) -> dict[str, float]:
    """Names that every run of the game has, so that MLflow can set them side by side."""
    results = {f"eval/{name}": value for name, value in agent.items() if isinstance(value, float)}
    for opponent, result in agent.get("vs", {}).items():
        if opponent in baselines:
            results |= {f"eval_vs_{opponent}/{name}": value for name, value in result.items()}
    return results
