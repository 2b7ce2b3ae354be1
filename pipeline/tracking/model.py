"""A checkpoint as an MLflow model: observations and legal actions in, probabilities out."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.artifacts.keys import versions
from rnad_core.agents.base import policy_of
from rnad_core.agents.checkpoint import load_agent
from rnad_core.agents.tabular import slot_finder
from rnad_core.errors import RnadError
from rnad_core.types import View


def package(checkpoint: Path, upload: Callable[[Path], object]) -> None:
    """The model names this module as its loader, so it holds no code and no pickle."""
    import mlflow.pyfunc

    requirements = [f"{name}=={version}" for name, version in versions("rnad-pipeline").items()]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "model"
        mlflow.pyfunc.save_model(
            folder, loader_module=__name__, data_path=checkpoint, pip_requirements=requirements
        )
        upload(folder)


class PolicyModel:
    def __init__(self, checkpoint: str) -> None:
        self._agent = agent = load_agent(checkpoint)
        self._complete = slot_finder(agent.signature) if agent.network.needs_slots else None

    def predict(self, model_input: Mapping[str, Any], params: object = None) -> np.ndarray:
        """Takes a dict or a data frame with `observation` and `legal`, one row or many.

        Rummikub also needs `action_features`. An agent with memory answers as at its first turn.
        """
        signature = self._agent.signature
        shapes = {"observation": signature.observation_shape, "legal": (signature.actions,)}
        observation, legal = (_rows(model_input, *column) for column in shapes.items())
        if len(observation) != len(legal) or not legal.any(-1).all():
            raise RnadError("each observation needs one row of 'legal', with a legal action in it")
        view = View(observation, legal != 0)
        if signature.action_features:
            shape = (signature.actions, signature.action_features)
            view = view._replace(action_features=_rows(model_input, "action_features", shape))
        return np.asarray(policy_of(self._agent, self._complete(view) if self._complete else view))


def _rows(given: Mapping[str, Any], name: str, shape: tuple[int, ...]) -> Any:
    try:
        rows = np.array(list(given[name]), np.float32)
    except (LookupError, TypeError, ValueError):
        rows = np.zeros((), np.float32)
    if shape not in (rows.shape, rows.shape[1:]):
        raise RnadError(f"the input needs '{name}', with rows of shape {list(shape)}")
    return rows.reshape(-1, *shape)


def _load_pyfunc(data_path: str) -> PolicyModel:
    """MLflow calls this by name."""
    return PolicyModel(data_path)
