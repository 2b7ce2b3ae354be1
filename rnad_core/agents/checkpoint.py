"""A trained agent on disk: its weights, and a manifest with all that is needed to play them."""

import dataclasses
import os
from pathlib import Path

import jax
import numpy as np

from rnad_core import storage
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.rounding import Rounding
from rnad_core.agents.shipped import folder_named
from rnad_core.errors import Blame, RnadError
from rnad_core.networks.catalog import AnyNetwork
from rnad_core.settings import Seed, Whole, parse, plain
from rnad_core.types import Signature

FORMAT = storage.Format("checkpoint", 1)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Manifest(Signature):
    network: AnyNetwork
    greedy: bool = False
    rounding: Rounding
    """How to round the policy, for whoever asks for that."""
    learner: str
    variant: str
    weights: str
    """Which of the learner's sets of weights these are."""
    seed: Seed
    update: Whole

    @property
    def signature(self) -> Signature:
        return Signature(*(getattr(self, field.name) for field in dataclasses.fields(Signature)))


def save_checkpoint(folder: Path, agent: NetworkAgent, manifest: Manifest) -> None:
    weights = storage.flatten(agent.weights)
    storage.write_bundle(folder, FORMAT, plain(manifest), {"weights": weights})


def read_manifest(path: str | os.PathLike[str]) -> Manifest:
    return _open(folder_named(path))[1]


def load_agent(path: str | os.PathLike[str], *, rounded: bool = False) -> NetworkAgent:
    """The agent in a checkpoint's folder. It plays its raw policy unless `rounded`."""
    bundle, manifest = _open(folder_named(path))
    arrays = bundle.arrays("weights")
    template = jax.eval_shape(lambda: manifest.network.init(jax.random.key(0), manifest.signature))
    with Blame(str(path)):
        weights = jax.device_put(storage.unflatten(template, arrays))
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise RnadError("some weights are not finite; use an earlier checkpoint")
    rounding = manifest.rounding if rounded else None
    return NetworkAgent(weights, manifest.network, manifest.signature, rounding, manifest.greedy)


def _open(folder: Path) -> tuple[storage.Bundle, Manifest]:
    bundle = storage.open_bundle(folder, FORMAT)
    with Blame(str(folder / storage.MANIFEST)):
        return bundle, parse(Manifest, bundle.fields)
