"""How the `rnad` command sets up its process, and tells of a GPU plugin that does not start.

The processes that it starts inherit its variables.

JAX raises an error if a plugin cannot open the card. If the plugin cannot even load, JAX only
logs a traceback and goes on with the CPU.
"""

import atexit
import contextlib
import gc
import logging
import os
import re
import sys
from pathlib import Path

from rnad_core.errors import warn
from rnad_core.runtime import GPU_REMEDY, cores

DVC_STAGE = "DVC_STAGE"
"""DVC sets this variable for each stage."""
_REMEDY = f"update the driver, {GPU_REMEDY}, or set JAX_PLATFORMS=cpu"
_PATIENCE = "10"
"""Seconds of silence after which a server counts as down. MLflow would wait for many minutes."""
_DEFAULTS = {
    # Otherwise each process, even one that only draws, takes three quarters of a GPU's memory.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # SOAP's matrices are small, and idle BLAS threads spin on the cores that the seeds need.
    "OPENBLAS_NUM_THREADS": "1",
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": _PATIENCE,
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "PGCONNECT_TIMEOUT": _PATIENCE,
    # Its errors reach the user as a `TrackingError`, and its log would repeat them as tracebacks.
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # A uv project around the study would be copied into each model, in place of its requirements.
    "MLFLOW_UV_AUTO_DETECT": "false",
}


def explain(error: RuntimeError) -> str | None:
    """None, unless this is the error of a plugin."""
    found = re.match(
        r"Unable to initialize backend '(\w+)': (.*) \(.*JAX_PLATFORMS", str(error), re.S
    )
    return found and f"JAX cannot start {found[1]} ({' '.join(found[2].split())}); {_REMEDY}"


def may_share_imports() -> bool:
    """Whether this is a stage of DVC's, on a system where it is safe to fork after importing."""
    return sys.platform == "linux" and DVC_STAGE in os.environ


def shorten_log() -> None:
    logging.getLogger("jax._src.xla_bridge").filters[:] = [_Shortening()]


class _Shortening(logging.Filter):
    has_warned = False

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and "plugin configuration error" in record.getMessage():
            reason = " ".join(str(record.exc_info[1]).split())
            warn(f"JAX cannot load its GPU plugin ({reason}), so it has only the CPU", _REMEDY)
            self.has_warned = True
            return False
        # JAX goes on to say that no plugin is installed.
        return not (self.has_warned and "jaxlib is not installed" in record.getMessage())


def prepare() -> None:
    """Libraries read these as they are imported, so this comes first."""
    # Imports and tracing make a million lasting objects, which the collector would search again
    # and again, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ["JAX_ENABLE_X64"] = "false"
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    shorten_log()
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        # Without a home folder that can be written, there is no cache.
        with contextlib.suppress(OSError, RuntimeError):
            _share_compiled_programs()


def _share_compiled_programs() -> None:
    """Stages are processes of their own, and many would compile the same programs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rnad-pipeline"
    # XLA fits a program to the number of cores, and that can change a result's last bits.
    cache /= f"{cores()}-cores"
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.access(cache, os.W_OK):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache)
        # With a size limit, JAX locks the cache and deletes its oldest entries.
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**30))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
        _drop_cut_off_entries(cache)


def _drop_cut_off_entries(cache: Path) -> None:
    """JAX writes a program, and then the time of its last use.

    A program with no time may be cut short. JAX never replaces it, and 0.10 adds no other.
    """

    def cut_off() -> list[Path]:
        timed = {file.name.removesuffix("-atime") for file in cache.glob("*-atime")}
        return [x for x in cache.glob("*-cache") if x.name.removesuffix("-cache") not in timed]

    if cut_off():
        import filelock

        # JAX holds this lock while it writes an entry.
        with filelock.FileLock(cache / ".lockfile", timeout=10):
            for file in cut_off():
                file.unlink()
