"""Hashes of what a result depends on: settings, code and library versions."""

import functools
import hashlib
import importlib.metadata
import json
from pathlib import Path
from typing import Any

import rnad_core
from rnad_core import extensions
from rnad_core.storage import MANIFEST, read_json

_PIPELINE = Path(__file__).parents[1]
_CORE = Path(rnad_core.__file__).parent
_NUMERIC_LIBRARIES = ("flax", "jax", "jaxlib", "mctx", "numpy", "open_spiel", "optax", "scipy")
_TRAINING_MODULES = (
    "collect",
    "artifacts/collected",
    "study/loading",
    "study/schema",
    "artifacts/seed_run",
    "artifacts/sources",
    "study/__init__",
    "results/tables",
    "train",
    "artifacts/trained",
)


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def folder_digest(folder: Path) -> str:
    return digest(
        {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files_in(folder)}
    )


def checkpoint_digest(folder: Path) -> str:
    """The manifest holds the weights' checksum."""
    return digest(read_json(folder / MANIFEST))


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_file())


def training_code() -> dict[str, Any]:
    """All that can change the bytes of collect and train. Report and tracking code cannot."""
    ours, modules = _our_training_code(), sorted(extensions.loaded().values())
    return ours | {"code": digest([ours["code"], modules])} if modules else ours


@functools.cache
def _our_training_code() -> dict[str, Any]:
    sources = _sources(_CORE)
    sources |= {name: _text(_PIPELINE / f"{name}.py") for name in _TRAINING_MODULES}
    return {"code": digest(sources), "versions": versions(*_NUMERIC_LIBRARIES)}


def reporting_code() -> dict[str, Any]:
    code = digest([training_code(), _sources(_PIPELINE)])
    return {"code": code, "versions": versions("matplotlib", "pandas")}


def versions(*libraries: str) -> dict[str, str]:
    found = {}
    for library in libraries:
        try:
            found[library] = importlib.metadata.version(library)
        except importlib.metadata.PackageNotFoundError:
            found[library] = "not installed"
    return found


def _sources(package: Path) -> dict[str, str]:
    files = [*package.rglob("*.py"), *package.rglob("*.jinja")]
    return {file.relative_to(package).as_posix(): _text(file) for file in files}


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8")
