"""The track stage: adds to MLflow whatever is in the files and not yet in the store.

MLflow hears nothing of a stage that DVC skips or restores, so this stage runs every time.
"""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.config import Run, Study
from pipeline.fingerprint import files_in, folder_digest
from pipeline.layout import SeedFiles, agent_name
from pipeline.summary import read_summary
from pipeline.tables import read_numbers, tidy
from pipeline.terminal import say
from pipeline.tracking.store import Store, TrackingError, reaching_the_store
from pipeline.trained import RunRecord, read_record
from rnad_core.storage import write_json


def track(study: Study, *, keep_going: bool = False) -> None:
    """With `keep_going`, a store that fails is only a warning, so that the gates still run."""
    records = {name: read_record(study, run) for name, run in study.runs.items()}
    try:
        with reaching_the_store():
            store = Store(study.layout)
            for name, record in records.items():
                _mirror_run(store, study, study.runs[name], record)
        say(f"MLflow holds {', '.join(records)}; see them with `mlflow ui`")
    except TrackingError as error:
        if not keep_going:
            raise
        say(f"warning: {error}")
    # Its only use is to make DVC run the gates after this stage.
    write_json(study.layout.work / "tracked.json", {"runs": list(records)})


def _mirror_run(store: Store, study: Study, run: Run, record: RunRecord) -> None:
    """Each child gets its seed's files and results. The parent gets their means, and the report."""
    parent, updates = store.parent(record), run.settings.updates
    report = study.layout.report(run.game)
    agents = read_summary(study, run.game)["agents"] if report.exists() else {}
    curves, results = [], []
    for seed in run.seeds:
        files = SeedFiles.under(study.layout.trained(run.game, run.name), seed)
        curves.append(read_numbers(files.metrics))
        results.append(_results(agents.get(agent_name(run.name, seed), {})))
        child = store.child(record, parent, seed)
        child.log_finished_seed(files)
        child.log_results(results[-1], updates)

    parent.log_rows([_mean(rows) for rows in zip(*curves, strict=True)])
    parent.log_results(_mean(results), updates)
    parent.log_files(files_in(report), "evaluation", folder_digest(report))
    parent.set_status("FINISHED")


def _results(agent: Mapping[str, Any]) -> dict[str, float]:
    results = {f"eval/{name}": agent[name] for name in ("nash_conv", "elo") if name in agent}
    for opponent, result in agent.get("vs", {}).items():
        group = f"eval_vs_{opponent.replace('/', '_')}"
        results |= {f"{group}/{name}": value for name, value in result.items()}
    return results


def _mean(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Of the metrics that every row has."""
    shared = [name for name in rows[0] if all(name in row for row in rows)]
    return {name: tidy(statistics.fmean(row[name] for row in rows)) for name in shared}
