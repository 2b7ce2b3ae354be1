"""Numba's compiler, with a disk cache that cannot go stale.

Numba checks only the file that defines a function, though it compiles in the functions and
constants that it uses. So the cache's folder is named after all of the source.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def compiler(*sources: Path) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, for functions that depend only on the Python files in these folders.

    Where the cache cannot be written, each process compiles for itself.
    """
    files = [file for source in sources for file in sorted(source.glob("*.py"))]
    folder = _cache_folder(hashlib.sha256(b"\0".join(map(Path.read_bytes, files))).hexdigest())

    def compile_lazily(function: Callable[..., Any]) -> Any:
        # Numba reads this setting as it decorates. Other packages' functions keep the user's.
        users, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            return numba.njit(function, cache=folder is not None, nogil=True)
        finally:
            numba.config.CACHE_DIR = users

    return compile_lazily


def _cache_folder(digest: str) -> Path | None:
    try:
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        folder = Path(numba.config.CACHE_DIR or caches / "rnad-pipeline" / "numba") / digest[:16]
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        return None
    return folder
