"""A checkpoint as an ONNX model, through jax2onnx, with a description of how to call it.

Importing jax2onnx changes functions of JAX for good, so this is for a process that then ends.
"""

import dataclasses
import importlib.util
import json
import logging
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.extend
import numpy as np

from rnad_core import storage
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.search.critics import CriticShape
from rnad_core.catalog.checkpoint import load_agent, load_critics, read_manifest
from rnad_core.catalog.games import action_names, describe
from rnad_core.errors import RnadError
from rnad_core.games.base import GameSettings
from rnad_core.networks.base import blank_view, remembers
from rnad_core.types import View

FORMAT = storage.Format("ONNX description", 1)
_OPSET = 21
_MEANINGS = {
    "observation": "The mover's {input} tensor of {game}.",
    "legal": "True for each legal action. Every row needs at least one.",
    "action_features": "What each action would do.",
    "policy": "The probability of each action. Zero on illegal ones.",
    "value": "The mover's expected return, in the game's own units.",
    "memory": "Zeros at a seat's first turn, and then the matching next_memory of its last turn.",
    "next_memory": "For this seat's next turn.",
}


def export_onnx(checkpoint: str, path: Path, *, rounded: bool = False) -> Path:
    """Returns the path of the description. The model's metadata holds it too."""
    agent, manifest = load_agent(checkpoint, rounded=rounded), read_manifest(checkpoint)
    if path.suffix.lower() != ".onnx":
        raise RnadError(f"{path} does not end in .onnx; name such a file")
    described = path.with_name(f"{path.name}.json")
    if agent.network.needs_slots:
        raise RnadError("a table has no network to export; `rnad policy --csv` writes its rows")
    if not importlib.util.find_spec("jax2onnx"):
        raise RnadError("jax2onnx is not installed; install this package with its extra, `.[onnx]`")
    actions, critic = action_names(agent.signature), load_critics(checkpoint).shape
    # Any other critic reads the opponent's observation too, which a player does not have.
    own_value = critic if critic and critic.kind == "value" else None
    model, inputs, outputs = _converted(agent, own_value)

    def listed(arrays: dict[str, Any]) -> dict[str, Any]:
        return {
            name: {
                "shape": ["batch", *x.shape[1:]],
                "type": str(x.dtype),
                "meaning": _MEANINGS[name.rstrip("_0123456789")].format(**vars(agent.signature)),
            }
            for name, x in arrays.items()
        }

    description = {
        **{key: getattr(manifest, key) for key in ("game", "learner", "weights", "seed", "update")},
        "inputs": listed(inputs),
        "outputs": listed(outputs),
        "actions": actions,
    }
    model.metadata_props.add(key="rnad", value=json.dumps(FORMAT.header | description))
    storage.write_file(path, model.SerializeToString())
    storage.write_versioned(described, FORMAT, description)
    return described


def _converted(
    agent: NetworkAgent, value: CriticShape | None
) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The model, and an example of its inputs and of its outputs. It computes in float32."""
    network: Any = agent.network
    game = describe(GameSettings(agent.signature.game, input=agent.signature.input))
    if hasattr(network, "precision"):
        network = dataclasses.replace(network, precision="float32").fitted_to(game)
    blank, weights = blank_view(agent.signature)._asdict(), jax.device_get(agent.weights)
    shown = {
        x: blank[x] for x in ("observation", "legal", "action_features") if blank[x] is not None
    }
    memories, structure = jax.tree.flatten(agent.initial_memory(1))
    inputs = shown | {f"memory_{i}": np.asarray(x) for i, x in enumerate(memories)}

    def answer(*arrays: Any) -> tuple[Any, ...]:
        view, memory = View(**dict(zip(shown, arrays, strict=False))), None
        if remembers(network):
            output, memory = network.step(
                weights, view, jax.tree.unflatten(structure, arrays[len(shown) :])
            )
        else:
            output = network.apply(weights, view)
        values = [game.even_payoff + value.unit(game) * output.value] if value else []
        return agent.distribution(output.logits, view), *values, *jax.tree.leaves(memory)

    def for_one_row(*arrays: Any) -> list[Any]:
        """A network may take the length of its batch as a plain number, which ONNX's is not."""
        return [x[0] for x in answer(*(x[None] for x in arrays))]

    names = ["policy", "value"] if value else ["policy"]
    names += [f"next_memory_{i}" for i in range(len(memories))]
    outputs = dict(zip(names, jax.eval_shape(answer, *inputs.values()), strict=True))
    (batch,) = jax.export.symbolic_shape("batch")
    shapes = [jax.ShapeDtypeStruct((batch, *x.shape[1:]), x.dtype) for x in inputs.values()]
    # The converter replaces Flax's layers while it traces, so it gets the primitives alone,
    # with the kernel that suits any device.
    with mock.patch("jax.lax.platform_dependent", lambda *x, default, **_: default(*x)):
        traced = jax.make_jaxpr(jax.vmap(for_one_row))(*shapes)
    from jax2onnx import to_onnx

    for library in ("jax2onnx", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    model = to_onnx(
        jax.extend.core.jaxpr_as_fun(traced),
        shapes,
        model_name="rnad",
        opset=_OPSET,
        input_names=list(inputs),
        output_names=names,
    )
    return model, inputs, outputs
