"""Logs a checkpoint as an MLflow model, with a signature and the code that it needs."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import mlflow.pyfunc
import numpy as np
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model, ModelSignature
from mlflow.types import Schema, TensorSpec

from pipeline.tracking.dependencies import dependencies_of, file_of_network
from rnad_core import serving
from rnad_core.catalog.checkpoint import read_manifest
from rnad_core.networks.base import remembers
from rnad_core.serving import PolicyModel

_NAME = "model"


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
