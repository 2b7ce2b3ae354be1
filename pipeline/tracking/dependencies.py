"""What a stored model needs on another machine: code to carry, and packages to install."""

import ast
import importlib.metadata
import importlib.util
import sys
from pathlib import Path
from typing import NamedTuple

import rnad_core
from pipeline.artifacts.code import imports_in
from pipeline.artifacts.keys import distributions
from rnad_core import extensions

CORE_REQUIREMENTS = (
    *("flax", "jax", "jaxlib", "jaxtyping", "mctx", "numba", "numpy", "open_spiel", "optax"),
    *("safetensors", "scipy"),
)
"""The distributions that `rnad_core` imports."""


class Dependencies(NamedTuple):
    code: list[Path]
    requirements: list[str]


def file_of_network(kind: str) -> Path | None:
    """The user's module that lists this network, or None for one of ours."""
    files = extensions.loaded()
    for module in reversed(list(sys.modules.values()) if files else []):
        names = getattr(module, "__dict__", {})
        if names.get("__file__") in files and kind in names.get("NETWORKS", ()):
            return Path(names["__file__"])
    return None


def dependencies_of(network_file: Path | None) -> Dependencies:
    """Follows the file's imports. What pip installed is required, and the rest is carried."""
    code, required = [Path(rnad_core.__file__).parent], set(CORE_REQUIREMENTS)
    unread = [network_file] if network_file else []
    known = {*sys.stdlib_module_names, "__main__", "rnad_core"}
    while unread:
        for name in sorted(imported_by(unread.pop()) - known):
            known.add(name)
            if installed := set(distributions().get(name, ())) - {"rnad-pipeline"}:
                required |= installed
            elif path := _source_of(name):
                code.append(path)
                unread += sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return Dependencies(code, sorted(map(_pinned, required)))


def imported_by(file: Path) -> set[str]:
    """The top-level packages and modules that a file names, wherever in it."""
    imports = imports_in(ast.parse(file.read_bytes())).values()
    return {name.partition(".")[0] for names in imports for name in names} - {""}


def _source_of(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _pinned(distribution: str) -> str:
    """Without a local label such as +cuda, which PyPI does not have."""
    return f"{distribution}=={importlib.metadata.version(distribution).partition('+')[0]}"
