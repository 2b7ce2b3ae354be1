"""Where the MLflow store is, and what to say in one line when it cannot be reached."""

import contextlib
import dataclasses
import os
import re
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import url2pathname

import filelock

from pipeline.artifacts.paths import Layout
from rnad_core.errors import RnadError

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
if TYPE_CHECKING:
    from mlflow import MlflowClient
    from sqlalchemy import Engine

_ARTIFACTS = "mlartifacts"
_DATABASES = ("mssql", "mysql", "postgresql", "sqlite")
_ARTIFACT_COLUMNS = {
    "experiments": ("artifact_location",),
    "runs": ("artifact_uri",),
    "logged_models": ("artifact_location",),
    "model_versions": ("source", "storage_location"),
}


class TrackingError(RnadError):
    """The store could not be reached or written."""


@contextlib.contextmanager
def reaching_the_store(address: object) -> Iterator[None]:
    """`address` names the store in the message."""
    unrelated = sys.exception()
    try:
        yield
    except RnadError:
        raise
    except Exception as error:
        message = _explain(_first_cause(error, unrelated), address)
        # A URI may hold a password, and these lines end up in the logs of jobs.
        raise TrackingError(re.sub(r"://[^/\s]*@", "://", message)) from None


def _first_cause(error: BaseException, unrelated: BaseException | None) -> BaseException:
    """The innermost error says what happened. Those round it add only SQL and retry counts."""
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    return error if cause is None or cause is unrelated else _first_cause(cause, unrelated)


def _explain(error: BaseException, address: object) -> str:
    if isinstance(error, sqlite3.Error) and _is_damage(error):
        return (
            f"MLflow's database {address} is damaged ({error}); move it aside, and `rnad track` "
            "fills a new one from the study's files"
        )
    reason = " ".join(str(error).split())[:300] or type(error).__name__
    return (
        f"MLflow's store failed ({address}: {reason}); the files are safe, and `rnad track` adds "
        "them once it works"
    )


def _is_damage(error: sqlite3.Error) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return primary_code in _DAMAGE or bool(re.search(r"no such|already exists", str(error)))


@dataclasses.dataclass(frozen=True)
class Location:
    root: Path
    """The study's folder."""
    uri: str
    file: Path | None = None
    """The database, if it is SQLite's."""

    @classmethod
    def of(cls, layout: Layout) -> "Location":
        # A DVC experiment runs in a copy of the study, and logs to the store of the original.
        original = os.environ.get("DVC_ROOT")
        root = Path(original or layout.root).resolve()
        named = os.environ.get("MLFLOW_TRACKING_URI")
        if named and _dialect(named) != "sqlite":
            return cls(root, named)
        file = Path(original or ".", _sqlite_file(named)) if named else root / "mlflow.db"
        file = file.parent.resolve() / file.name
        return cls(root, _with_file(named or "sqlite://", file), file)

    def __str__(self) -> str:
        return str(self.file or self.uri)

    @property
    def artifacts(self) -> str | None:
        """Where a new experiment keeps its files. A tracking server chooses that itself."""
        if _dialect(self.uri) not in _DATABASES:
            return None
        home = self.file.parent if self.file and not self._is_in_study else self.root
        return (home / _ARTIFACTS).as_uri()

    def lock(self) -> filelock.FileLock:
        """Held while the database or a run is created, which two processes cannot share."""
        return filelock.FileLock(f"{self.file or Layout(self.root).work / 'mlflow'}.lock")

    def connect(self) -> "MlflowClient":
        from mlflow import MlflowClient

        if self.file and not self.file.exists():
            # A migration that is interrupted leaves a database that MLflow can never open.
            staged = self.file.with_name(f"{self.file.name}.partial")
            staged.unlink(missing_ok=True)
            MlflowClient(_with_file(self.uri, staged))
            staged.rename(self.file)
        elif self.artifacts:
            # MLflow would try a database that is down ten times, for a hundred seconds.
            self._engine().connect().close()
        return MlflowClient(self.uri)

    def follow_move(self, experiment: str, recorded: str) -> None:
        """Points the database at today's `mlartifacts`, if the experiment has `recorded` another.

        MLflow stores absolute locations, and its API cannot change them.
        """
        was_ours = recorded.startswith("file:") and recorded.endswith(f"/{_ARTIFACTS}")
        if not (was_ours and self.artifacts) or recorded == self.artifacts:
            return
        folder = Path(url2pathname(urlsplit(recorded).path))
        if self._is_in_study or (self.file and not folder.exists()):
            self._replace_prefix(recorded, self.artifacts)
        elif not folder.exists():
            # The folder may be in use on another machine, so the record is not ours to change.
            raise TrackingError(
                f"the MLflow experiment {experiment} keeps its files in {folder}, which is not "
                "here; bring that folder back, or set MLFLOW_EXPERIMENT_NAME to start another"
            )

    @property
    def _is_in_study(self) -> bool:
        return bool(self.file and self.file.is_relative_to(self.root))

    def _engine(self) -> "Engine":
        from mlflow.store.db.utils import create_sqlalchemy_engine

        return create_sqlalchemy_engine(self.uri)

    def _replace_prefix(self, old: str, new: str) -> None:
        from sqlalchemy import text

        with self._engine().begin() as database:
            for table, columns in _ARTIFACT_COLUMNS.items():
                for column in columns:
                    statement = (
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE instr({column} || '/', :old || '/') = 1"
                    )
                    database.execute(text(statement), {"old": old, "new": new})


def _dialect(uri: str) -> str:
    return uri.partition(":")[0].partition("+")[0]


def _sqlite_file(uri: str) -> str:
    from sqlalchemy import make_url

    file = make_url(uri).database if ":///" in uri else None
    if not file or file == ":memory:":
        raise TrackingError(f"MLFLOW_TRACKING_URI names no file; write sqlite:///FILE, not {uri}")
    return file


def _with_file(uri: str, file: Path) -> str:
    """SQLAlchemy quotes the path's characters that have a meaning in a URI, such as ? and %."""
    from sqlalchemy import make_url

    return make_url(uri).set(database=str(file)).render_as_string()
