"""One MLflow run. Every method adds only what the run lacks, so any of them may be called again."""

import itertools
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.artifacts.paths import SeedFiles, numbered_folders
from pipeline.results.tables import mean_row, read_numbers
from pipeline.tracking.model import package

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

_MOST_METRICS, _MOST_PARAMS = 1_000, 100
"""What MLflow takes in one transaction."""


class Mirror:
    def __init__(self, client: "MlflowClient", run: "Run") -> None:
        self._client = client
        self.run_id: str = run.info.run_id
        self._status: str = run.info.status
        self._params = dict(run.data.params)
        self._latest = dict(run.data.metrics)
        self._tags = dict(run.data.tags)

    def log_params(self, params: Mapping[str, str]) -> None:
        from mlflow.entities import Param

        missing = [Param(name, value) for name, value in params.items() if name not in self._params]
        for start in range(0, len(missing), _MOST_PARAMS):
            self._client.log_batch(self.run_id, params=missing[start : start + _MOST_PARAMS])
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
            self._log([(update, changed)])

    def log_checkpoints(self, files: SeedFiles) -> None:
        for folder in numbered_folders(files.checkpoints):
            if int(folder.name) > int(self._tags.get("rnad.last_checkpoint", -1)):
                self._client.log_artifacts(self.run_id, str(folder), f"checkpoints/{folder.name}")
                self._tag("rnad.last_checkpoint", folder.name)

    def log_files(self, files: Iterable[Path], folder: str, checksum: str) -> None:
        """Uploads files to a folder of the run, unless they are there with this checksum."""
        if self._tags.get(f"rnad.{folder}") != checksum:
            for file in files:
                self._client.log_artifact(self.run_id, str(file), folder)
            self._tag(f"rnad.{folder}", checksum)

    def log_finished_seed(self, files: SeedFiles) -> None:
        self.log_rows(read_numbers(files.metrics))
        self.log_checkpoints(files)
        self.log_files(sorted(files.final.iterdir()), "final", "whole")
        if "rnad.model" not in self._tags:
            package(
                files.final,
                lambda folder: self._client.log_artifacts(self.run_id, str(folder), "model"),
            )
            self._tag("rnad.model", f"runs:/{self.run_id}/model")
        self.set_status("FINISHED")

    def log_mean_curves(self, seeds: Sequence[SeedFiles]) -> None:
        curves = [read_numbers(files.metrics) for files in seeds]
        self.log_rows([mean_row(rows) for rows in zip(*curves, strict=True)])

    def set_status(self, status: str) -> None:
        if status == self._status:
            return
        if status == "RUNNING":
            self._client.update_run(self.run_id, status)
        else:
            self._client.set_terminated(self.run_id, status)
        self._status = status

    def _log(self, rows: Iterable[tuple[int, Mapping[str, float]]]) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        metrics = list(
            itertools.chain.from_iterable(
                (Metric(name, value, now, step) for name, value in row.items())
                for step, row in rows
            )
        )
        self._client.log_batch(self.run_id, metrics=metrics)
        self._latest |= {metric.key: metric.value for metric in metrics}

    def _tag(self, name: str, value: str) -> None:
        self._client.set_tag(self.run_id, name, value)
        self._tags[name] = value
