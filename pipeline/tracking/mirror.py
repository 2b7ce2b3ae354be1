"""One MLflow run. Every method adds only what the run lacks, so any of them may be called again.

Names are cleaned first, as MLflow refuses a whole batch for one name with `=`, `+` or `../`.
"""

import json
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from pipeline.artifacts.keys import checkpoint_digest, files_in
from pipeline.artifacts.paths import SeedFiles, numbered_folders
from pipeline.results.tables import read_numbers
from pipeline.tracking.model import log_model
from rnad_core.catalog import checkpoint
from rnad_core.storage import MANIFEST, open_bundle

_LONGEST = 250
_PLAIN = re.compile(r"[\w -]{1,64}")
_MOST_METRICS = 1_000
"""What MLflow takes in one transaction."""


def as_params(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Under dotted keys. A group whose keys are free text, as a pool's can be, stays one value."""
    params = {}
    for key, value in settings.items():
        if not isinstance(value, Mapping):
            params[f"{prefix}{key}"] = str(value)
        elif all(_PLAIN.fullmatch(str(inner)) for inner in value):
            params |= as_params(value, f"{prefix}{key}.")
        else:
            params[f"{prefix}{key}"] = json.dumps(value, ensure_ascii=False)
    return params


def metric_name(name: str) -> str:
    """A user's learner names its own metrics. What MLflow would refuse becomes an underscore."""
    parts = re.sub(r"[^\w./ :-]", "_", name[:_LONGEST]).split("/")
    return "/".join(re.sub(r"^\.+|^$", "_", part) for part in parts)


class Mirror:
    def __init__(self, client: MlflowClient, run: Run) -> None:
        self._client, self._experiment = client, run.info.experiment_id
        self.run_id: str = run.info.run_id
        self._status: str = run.info.status
        self._params = dict(run.data.params)
        self._latest = dict(run.data.metrics)
        self._tags = dict(run.data.tags)
        self._seen: set[tuple[str, str]] = set()
        """The folders that are known to be in the store, each with its checksum."""
        self._model_id: str | None = None

    def agrees_with(self, files: SeedFiles) -> bool:
        """Whether each of the seed's checkpoints is new to the run, or there with these weights."""
        return all(
            self._tags.get(f"rnad.{name}") in (None, checkpoint_digest(folder))
            for name, folder in _checkpoints(files).items()
        )

    def log_params(self, params: Mapping[str, str]) -> None:
        missing = [Param(name, value) for name, value in params.items() if name not in self._params]
        self._client.log_batch(self.run_id, params=missing)
        self._params |= params

    def log_rows(self, rows: Sequence[Mapping[str, float]]) -> None:
        """The step is the update. Transactions hold whole rows, so a kill splits none."""
        new = [row for row in rows if row["update"] > self._latest.get("update", -1)]
        together = _MOST_METRICS // max(map(len, new), default=1)
        for start in range(0, len(new), together):
            self._log((int(row["update"]), row) for row in new[start : start + together])

    def log_results(self, results: Mapping[str, float], update: int) -> None:
        changed = {
            name: value for name, value in results.items() if self._latest.get(name) != value
        }
        if changed:
            self._log([(update, changed)], self._model_id)

    def log_progress(self, files: SeedFiles, rows: Sequence[Mapping[str, float]]) -> None:
        self.log_rows(rows)
        for name, folder in _checkpoints(files).items():
            self.log_folder(folder, name, checkpoint_digest(folder))

    def log_folder(self, folder: Path, name: str, checksum: str) -> None:
        if (name, checksum) not in self._seen and not self._holds(folder, name, checksum):
            if (folder / MANIFEST).exists():
                # Reading the weights checks them, so that a damaged file replaces no good copy.
                open_bundle(folder, checkpoint.FORMAT).arrays("weights")
            for file in files_in(folder):
                self._client.log_artifact(self.run_id, str(file), name)
            self._tag(f"rnad.{name}", checksum)
        self._seen.add((name, checksum))

    def log_finished_seed(self, files: SeedFiles) -> None:
        self.log_progress(files, read_numbers(files.metrics))
        self._model_id = log_model(
            self._client, self._experiment, self.run_id, files.final, self._params
        )
        self._tag("rnad.model", f"models:/{self._model_id}")
        self.set_status("FINISHED")

    def set_status(self, status: str) -> None:
        """A finished run is complete, whatever becomes of a second training of it."""
        if self._status in (status, "FINISHED"):
            return
        if status == "RUNNING":
            self._client.update_run(self.run_id, status)
        else:
            self._client.set_terminated(self.run_id, status)
        self._status = status

    def _holds(self, folder: Path, name: str, checksum: str) -> bool:
        """A tag says what was uploaded, and a listing says whether it is still there."""
        if self._tags.get(f"rnad.{name}") != checksum:
            return False
        sizes = {x.path: x.file_size for x in self._client.list_artifacts(self.run_id, name)}
        return all(sizes.get(f"{name}/{x.name}") == x.stat().st_size for x in files_in(folder))

    def _log(
        self, rows: Iterable[tuple[int, Mapping[str, float]]], model_id: str | None = None
    ) -> None:
        now = int(time.time() * 1000)
        metrics = [
            Metric(metric_name(name), value, now, step, model_id=model_id)
            for step, row in rows
            for name, value in row.items()
        ]
        self._client.log_batch(self.run_id, metrics=metrics)
        self._latest |= {metric.key: metric.value for metric in metrics}

    def _tag(self, name: str, value: str) -> None:
        if self._tags.get(name) != value:
            self._client.set_tag(self.run_id, name, value)
            self._tags[name] = value


def _checkpoints(files: SeedFiles) -> dict[str, Path]:
    """Those that the seed has so far, by their folders' names in the run."""
    found = {f"checkpoints/{folder.name}": folder for folder in numbered_folders(files.checkpoints)}
    return found | ({"final": files.final} if files.final.exists() else {})
