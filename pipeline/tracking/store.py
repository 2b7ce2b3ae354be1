"""Opens the MLflow store, and finds or makes the runs in it."""

import contextlib
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.artifacts.keys import versions
from pipeline.artifacts.paths import Layout, SeedFiles, agent_name
from pipeline.artifacts.trained import RunRecord
from pipeline.tracking.failures import TrackingError
from pipeline.tracking.location import Location
from pipeline.tracking.mirror import Mirror
from pipeline.tracking.names import as_params

if TYPE_CHECKING:
    from mlflow.entities import Run

_EXPERIMENT = "rnad-pipeline"
_IDENTITY, _DVC_TAG = "rnad.identity", "dvc_experiment"


class Store:
    def __init__(self, location: Location, layout: Layout) -> None:
        self._layout, self._lock = layout, location.lock()
        with self._lock:
            self._client = location.connect()
            self._experiment = self._open_experiment(location)

    def parent(self, record: RunRecord, seeds: Mapping[int, SeedFiles]) -> Mirror:
        """The newest run of this record whose children hold no other weights than these seeds.

        MLflow cannot take a metric back, so training again to other weights makes another run.
        """
        with self._lock:
            found = (run for run in self._find(record.identity) if self._agrees(run, seeds))
            run = next(found, None) or self._create(record, record.name, record.identity, {})
        return self._mirror(run, record, {"seeds": list(record.seeds)})

    def child(self, record: RunRecord, parent: Mirror, seed: int) -> Mirror:
        name, identity = agent_name(record.name, seed), f"{parent.run_id}/{seed}"
        tags = {"mlflow.parentRunId": parent.run_id}
        with self._lock:
            found = self._find(identity)
            run = found[0] if found else self._create(record, name, identity, tags)
        return self._mirror(run, record, {"seed": seed})

    def _agrees(self, parent: "Run", seeds: Mapping[int, SeedFiles]) -> bool:
        return all(
            Mirror(self._client, child).agrees_with(files)
            for seed, files in seeds.items()
            for child in self._find(f"{parent.info.run_id}/{seed}")
        )

    def _find(self, identity: str) -> list["Run"]:
        """Newest first. Each DVC experiment has runs of its own; outside one, any run will do."""
        found = self._client.search_runs([self._experiment], f"tags.`{_IDENTITY}` = '{identity}'")
        trial = os.environ.get("DVC_EXP_NAME")
        return [run for run in found if trial in (None, run.data.tags.get(_DVC_TAG))]

    def _create(self, record: RunRecord, name: str, identity: str, tags: dict[str, str]) -> "Run":
        tags = {_IDENTITY: identity, **tags, **_provenance(record, self._layout)}
        title = f"{name} ({tags[_DVC_TAG]})" if _DVC_TAG in tags else name
        return self._client.create_run(self._experiment, tags=tags, run_name=title)

    def _mirror(self, run: "Run", record: RunRecord, params: dict[str, Any]) -> Mirror:
        mirror = Mirror(self._client, run)
        described = {"run": record.name, "game": record.game_key, **record.settings, **params}
        mirror.log_params(as_params(described) | as_params(record.game, "game."))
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
