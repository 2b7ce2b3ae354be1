"""Turns whatever MLflow's database, HTTP client or artifact store raises into one line."""

import contextlib
import re
import sqlite3
import sys
from collections.abc import Iterator

from rnad_core.errors import RnadError

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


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
