"""A checkpoint as a stored model: observations and legal actions in, probabilities out.

Logged MLflow models name this module as their loader, and carry a copy of this package. It needs
neither MLflow nor the game.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float

from rnad_core import storage
from rnad_core.agents.base import Agent, policy_of
from rnad_core.catalog.checkpoint import Slots, hashes_of, listed_views, load_agent, read_manifest
from rnad_core.errors import RnadError
from rnad_core.extensions import load_module
from rnad_core.networks.base import remembers
from rnad_core.runtime import in_32_bits
from rnad_core.types import Signature, View

FORMAT = storage.Format("model", 2)
"""Since version 2, an agent with memory takes that as an input, and returns the next."""
_CHECKPOINT, _NETWORK = "checkpoint", "network.py"


def _input_shapes(signature: Signature) -> dict[str, tuple[int, ...]]:
    """Gives the shape of one row of each input."""
    shapes = {"observation": signature.observation_shape, "legal": (signature.actions,)}
    if signature.action_features:
        shapes["action_features"] = (signature.actions, signature.action_features)
    return shapes


@in_32_bits
def save_model(folder: Path, checkpoint: Path, network_file: Path | None) -> storage.Arrays:
    """Returns an example of the model's input, with one row.

    `network_file` is the user's module that has the network, if it is not one of ours.
    """
    manifest, tables = read_manifest(checkpoint), {}
    example = {
        name: np.ones((1, *shape), bool) if name == "legal" else np.zeros((1, *shape), np.float32)
        for name, shape in _input_shapes(manifest.signature).items()
    }
    if manifest.network.needs_slots:
        views = listed_views(manifest.signature)
        tables["slots"] = {"hashes": hashes_of(views)}
        example = {name: getattr(views, name)[:1] for name in example}
    if remembers(manifest.network):
        first = ravel_pytree(manifest.network.initial_memory(1))[0]
        example["memory"] = np.asarray(first, np.float32)[None]
    storage.write_bundle(folder, FORMAT, {"own_network": bool(network_file)}, tables)
    shutil.copytree(checkpoint, folder / _CHECKPOINT)
    if network_file:
        shutil.copyfile(network_file, folder / _NETWORK)
    return example


def _load_pyfunc(data_path: str) -> "PolicyModel":
    """MLflow calls this by name, on a folder that `save_model` wrote."""
    bundle = storage.open_bundle(Path(data_path), FORMAT)
    if bundle.fields.get("own_network"):
        load_module(bundle.folder / _NETWORK)
    hashes = bundle.arrays("slots")["hashes"] if "slots" in bundle.checksums else None
    return PolicyModel(bundle.folder / _CHECKPOINT, hashes)


class PolicyModel:
    @in_32_bits
    def __init__(self, checkpoint: str | Path, slot_hashes: np.ndarray | None = None) -> None:
        """A table of weights finds its rows by `slot_hashes`, or else by building its game."""
        self._agent = agent = load_agent(checkpoint)
        self._slots = Slots(agent.signature, slot_hashes) if agent.network.needs_slots else None

    @in_32_bits
    def predict(self, model_input: Mapping[str, Any], params: object = None) -> Any:
        """Takes a dict or a data frame of the inputs, one row or many.

        Returns the policy, or with `memory` a dict of `policy` and `next_memory`. The signature
        of an agent with memory requires that input, except in models of version 1.
        """
        shapes = _input_shapes(self._agent.signature)
        if remembers(self._agent.network) and "memory" in model_input:
            shapes["memory"] = ravel_pytree(self._agent.initial_memory(1))[0].shape
        rows = {name: _rows(model_input, name, shape) for name, shape in shapes.items()}
        if len(set(map(len, rows.values()))) > 1 or not rows["legal"].any(-1).all():
            raise RnadError(
                "each observation needs a row of every input, with a legal action in it"
            )
        memory = rows.pop("memory", None)
        view = View(**rows | {"legal": rows["legal"] != 0})
        if self._slots:
            view = self._slots.added_to(view)
        if memory is None:
            return np.asarray(policy_of(self._agent, view))
        policy, memory = _step(self._agent, view, memory)
        return {"policy": np.asarray(policy), "next_memory": np.asarray(memory, np.float32)}


@jax.jit
def _step(agent: Agent, view: View, memory: Float[Array, "N M"]) -> tuple[Array, Array]:
    """`agent.act`, with each game's memory as one row of numbers."""
    first, unravel = ravel_pytree(jax.tree.map(lambda x: x[0], agent.initial_memory(1)))
    policy, after = agent.act(
        view, jax.vmap(unravel)(memory.astype(first.dtype)), jax.random.key(0)
    )
    return policy, jax.vmap(lambda game: ravel_pytree(game)[0])(after)


def _rows(given: Mapping[str, Any], name: str, shape: tuple[int, ...]) -> Any:
    try:
        rows = np.array(list(given[name]), np.float32)
    except (LookupError, TypeError, ValueError):
        rows = np.zeros((), np.float32)
    if shape not in (rows.shape, rows.shape[1:]):
        raise RnadError(f"the input needs '{name}', with rows of shape {list(shape)}")
    return rows.reshape(-1, *shape)
