"""Opens the MLflow store, and finds or makes a run's parent and children in it."""

import contextlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from mlflow.entities import Run

from pipeline.artifacts.keys import versions
from pipeline.artifacts.paths import Layout, SeedFiles, agent_name
from pipeline.artifacts.trained import RunRecord
from pipeline.results.across_seeds import mean_row
from pipeline.results.tables import align_seeds, read_numbers
from pipeline.tracking.location import Location, TrackingError
from pipeline.tracking.mirror import Mirror, as_params
from rnad_core.training.progress import Row

_EXPERIMENT = "rnad-pipeline"
_IDENTITY, _DVC_TAG = "rnad.identity", "dvc_experiment"


class TrackedRun:
    """A run in MLflow: a parent, and a child for each of the seeds in `folder`.

    MLflow cannot take a metric back, so training again to other weights makes another parent.
    """

    def __init__(self, layout: Layout, record: RunRecord, folder: Path) -> None:
        location = Location.of(layout)
        self._layout, self._record, self._lock = layout, record, location.lock()
        self.seeds = {seed: SeedFiles.under(folder, seed) for seed in record.seeds}
        with self._lock:
            self._client = location.connect()
            self._experiment = self._open_experiment(location)
        self.parent = self._open_parent()
        self.children: dict[int, Mirror] = {}

    def log(self, seed: int, rows: Sequence[Row]) -> None:
        self._child(seed).log_progress(self.seeds[seed], rows)

    def finish_seed(self, seed: int) -> None:
        self._child(seed).log_finished_seed(self.seeds[seed])

    def finish(self) -> None:
        curves = [read_numbers(files.metrics) for files in self.seeds.values()]
        self.parent.log_rows([mean_row(rows) for rows in align_seeds(curves)])
        self.parent.set_status("FINISHED")

    def _child(self, seed: int) -> Mirror:
        """If the seed's weights have parted from those logged before, all moves to another run."""
        if seed not in self.children:
            self.children[seed] = self._open_child(seed)
        if not self.children[seed].agrees_with(self.seeds[seed]):
            for left in (*self.children.values(), self.parent):
                left.set_status("KILLED")
            self.parent = self._open_parent()
            self.children = {other: self._open_child(other) for other in self.children}
            for other, child in self.children.items():
                if other != seed and self.seeds[other].is_finished():
                    child.log_finished_seed(self.seeds[other])
        return self.children[seed]

    def _open_parent(self) -> Mirror:
        """The newest run of this record whose children hold no other weights than the seeds."""
        record = self._record
        with self._lock:
            found = next(filter(self._agrees, self._find(record.identity)), None)
            run = found or self._create(record.name, record.identity, {})
        return self._mirror(run, seeds=list(record.seeds))

    def _open_child(self, seed: int) -> Mirror:
        name, identity = agent_name(self._record.name, seed), f"{self.parent.run_id}/{seed}"
        tags = {"mlflow.parentRunId": self.parent.run_id}
        with self._lock:
            found = self._find(identity)
            run = found[0] if found else self._create(name, identity, tags)
        return self._mirror(run, seed=seed)

    def _agrees(self, parent: Run) -> bool:
        return all(
            Mirror(self._client, child).agrees_with(files)
            for seed, files in self.seeds.items()
            for child in self._find(f"{parent.info.run_id}/{seed}")
        )

    def _find(self, identity: str) -> list[Run]:
        """Newest first. Each DVC experiment has runs of its own; outside one, any run will do."""
        found = self._client.search_runs([self._experiment], f"tags.`{_IDENTITY}` = '{identity}'")
        trial = os.environ.get("DVC_EXP_NAME")
        return [run for run in found if trial in (None, run.data.tags.get(_DVC_TAG))]

    def _create(self, name: str, identity: str, tags: dict[str, str]) -> Run:
        tags = {_IDENTITY: identity, **tags, **_provenance(self._record, self._layout)}
        title = f"{name} ({tags[_DVC_TAG]})" if _DVC_TAG in tags else name
        return self._client.create_run(self._experiment, tags=tags, run_name=title)

    def _mirror(self, run: Run, **params: object) -> Mirror:
        mirror, record = Mirror(self._client, run), self._record
        described = {"run": record.name, "game": record.game_key, **record.settings, **params}
        mirror.log_params(as_params(described) | as_params(record.game, "game."))
        mirror.set_status("RUNNING")
        return mirror

    def _open_experiment(self, location: Location) -> str:
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or _EXPERIMENT
        found = self._client.get_experiment_by_name(name)
        if found is None:
            # The kind makes the UI open on training runs, and not on traces.
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return self._client.create_experiment(name, location.artifacts, kind)
        if found.lifecycle_stage != "active":
            raise TrackingError(
                f"the MLflow experiment {name} is deleted; restore it, or set "
                "MLFLOW_EXPERIMENT_NAME"
            )
        location.follow_move(name, found.artifact_location)
        return found.experiment_id


def _provenance(record: RunRecord, layout: Layout) -> dict[str, str]:
    libraries = record.versions | versions("rnad-pipeline", "mlflow")
    tags = {
        "mlflow.source.git.commit": _git_commit(layout.root),
        "mlflow.source.name": "rnad train",
        "device": record.device,
        "variant": record.variant,
        "code": record.code,
        "sweep": layout.sweep.name if layout.sweep else None,
        _DVC_TAG: os.environ.get("DVC_EXP_NAME"),
        **{f"version.{library}": version for library, version in libraries.items()},
    }
    return {name: value for name, value in tags.items() if value}


def _git_commit(folder: Path) -> str | None:
    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    with contextlib.suppress(OSError):
        return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.strip()
    return None
