"""Opens the MLflow store, and finds or makes the runs in it."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from pipeline.artifacts.keys import versions
from pipeline.artifacts.paths import Layout, agent_name
from pipeline.artifacts.trained import RunRecord
from pipeline.tracking.mirror import Mirror
from rnad_core.errors import RnadError
from rnad_core.settings import flattened

if TYPE_CHECKING:
    from mlflow import MlflowClient

_EXPERIMENT = "rnad-pipeline"
_IDENTITY, _DVC_TAG = "rnad.identity", "dvc_experiment"


class TrackingError(RnadError):
    """The store could not be reached or written."""


@contextlib.contextmanager
def reaching_the_store() -> Iterator[None]:
    """MLflow passes on whatever its database, HTTP client or artifact store raises."""
    try:
        yield
    except RnadError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        raise TrackingError(
            f"MLflow's store failed ({reason}); the files are safe, and `rnad track` adds them "
            "once it works"
        ) from None


class Store:
    def __init__(self, layout: Layout) -> None:
        # A DVC experiment runs in a copy of the study, and logs to the store of the original.
        self._root = Path(os.environ.get("DVC_ROOT") or layout.root).resolve()
        self._layout = layout
        self._lock = filelock.FileLock(Layout(self._root).work / "mlflow.lock")
        # Creating the database is a long migration, which two processes cannot share.
        with self._lock:
            self._client, artifacts = _connect(self._root)
            self._experiment = _experiment(self._client, artifacts)

    def parent(self, record: RunRecord) -> Mirror:
        return self._run(record, record.name, record.identity, {"seeds": list(record.seeds)}, {})

    def child(self, record: RunRecord, parent: Mirror, seed: int) -> Mirror:
        name, identity = agent_name(record.name, seed), f"{parent.run_id}/{seed}"
        tags = {"mlflow.parentRunId": parent.run_id}
        return self._run(record, name, identity, {"seed": seed}, tags)

    def _run(
        self,
        record: RunRecord,
        name: str,
        identity: str,
        params: dict[str, Any],
        tags: dict[str, str],
    ) -> Mirror:
        with self._lock:
            found = self._client.search_runs(
                [self._experiment], f"tags.`{_IDENTITY}` = '{identity}'"
            )
            # Each DVC experiment shows all its runs. Outside one, any copy of the run will do.
            trial = os.environ.get("DVC_EXP_NAME")
            run = next((r for r in found if trial in (None, r.data.tags.get(_DVC_TAG))), None)
            if run is None:
                tags = {_IDENTITY: identity, **tags, **_provenance(record, self._layout)}
                title = f"{name} ({trial})" if trial else name
                run = self._client.create_run(self._experiment, tags=tags, run_name=title)
        mirror = Mirror(self._client, run)
        described = {"run": record.name, "game": record.game_key, **record.settings, **params}
        flat = flattened(described) | flattened(record.game, "game.")
        mirror.log_params({key: str(value) for key, value in flat.items()})
        return mirror


def _connect(root: Path) -> tuple["MlflowClient", str | None]:
    """The client, and a place for artifacts unless a server chooses it."""
    # By default a server that is down holds the first call for over four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    from mlflow import MlflowClient

    named = os.environ.get("MLFLOW_TRACKING_URI")
    client = MlflowClient(named or f"sqlite:///{root / 'mlflow.db'}")
    is_database = not named or named.startswith("sqlite:")
    return client, (root / "mlartifacts").as_uri() if is_database else None


def _experiment(client: "MlflowClient", artifacts: str | None) -> str:
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or _EXPERIMENT
    found = client.get_experiment_by_name(name)
    if found is None:
        # The kind makes the UI open on training runs, and not on traces.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return client.create_experiment(name, artifacts, kind)
    if found.lifecycle_stage != "active":
        raise TrackingError(
            f"the MLflow experiment {name} is deleted; restore it, or set MLFLOW_EXPERIMENT_NAME"
        )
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
