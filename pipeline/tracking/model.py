"""Logs a checkpoint as an MLflow model, with a signature and the code that it needs."""

import ast
import importlib.metadata
import importlib.util
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import mlflow.pyfunc
import numpy as np
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model, ModelSignature
from mlflow.types import Schema, TensorSpec

import rnad_core
from pipeline.artifacts.code import imports_in
from pipeline.artifacts.keys import distributions
from rnad_core import extensions, serving
from rnad_core.catalog.checkpoint import read_manifest
from rnad_core.networks.base import remembers
from rnad_core.serving import PolicyModel

CORE_REQUIREMENTS = (
    *("flax", "jax", "jaxlib", "jaxtyping", "mctx", "numba", "numpy", "open_spiel", "optax"),
    *("safetensors", "scipy"),
)
"""The distributions that `rnad_core` imports."""
_NAME = "model"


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


def log_model(
    client: MlflowClient, experiment: str, run: str, checkpoint: Path, params: Mapping[str, str]
) -> str:
    """The id of the run's model, which is created or filled again if the store lacks it."""
    manifest = read_manifest(checkpoint)
    # A model that was logged without its memory plays wrongly, so a new one joins it.
    tags = {"rnad.memory": "input"} if remembers(manifest.network) else {}
    logged = client.search_logged_models(
        [experiment], f"source_run_id = '{run}' AND name = '{_NAME}'"
    )
    if found := [model for model in logged if model.tags.items() >= tags.items()]:
        model = found[0]
    else:
        model = client.create_logged_model(experiment, _NAME, run, tags, dict(params))
        client.log_outputs(run, [LoggedModelOutput(model.model_id, manifest.update)])
    stored = {file.path for file in client.list_logged_model_artifacts(model.model_id)}
    if model.status != "READY" or not stored >= {"MLmodel", "code", "data"}:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / _NAME
            ids = Model(run_id=run, model_id=model.model_id, model_uuid=model.model_id)
            save_model(folder, checkpoint, ids)
            client.log_model_artifacts(model.model_id, str(folder))
        client.finalize_logged_model(model.model_id, "READY")
    return model.model_id


def save_model(folder: Path, checkpoint: Path, ids: Model | None = None) -> None:
    """No index has this package, so the model carries its code. It holds no pickle."""
    manifest = read_manifest(checkpoint)
    network_file = file_of_network(manifest.network.kind)
    code, requirements = dependencies_of(network_file)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "policy"
        example = serving.save_model(data, checkpoint, network_file)
        mlflow.pyfunc.save_model(
            folder,
            loader_module=serving.__name__,
            data_path=data,
            code_paths=[str(path) for path in code],
            pip_requirements=requirements,
            signature=_signature(example),
            input_example=example,
            mlflow_model=ids,
            metadata={"game": manifest.game, "input": manifest.input},
        )


def _signature(example: Mapping[str, np.ndarray]) -> ModelSignature:
    inputs = [TensorSpec(rows.dtype, (-1, *rows.shape[1:]), name) for name, rows in example.items()]
    widths: dict[str | None, int] = {None: example["legal"].shape[1]}
    if "memory" in example:
        widths = {"policy": widths[None], "next_memory": example["memory"].shape[1]}
    outputs = [TensorSpec(np.dtype(np.float32), (-1, x), name) for name, x in widths.items()]
    return ModelSignature(Schema([*inputs]), Schema([*outputs]))


def _load_pyfunc(data_path: str) -> PolicyModel:
    """The loader that the models of release 0.1 name. Their data is a bare checkpoint."""
    return PolicyModel(data_path)
