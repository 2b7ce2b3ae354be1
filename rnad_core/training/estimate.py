"""A seed's time and memory, by arithmetic. Nothing is compiled or run.

The CPU's rates are fitted to the presets' measured times. The GPU's are NVIDIA's figures for an
H100, times a guess at the share that is reached.
"""

import dataclasses
from typing import NamedTuple

from rnad_core.learners.settings import RunSettings
from rnad_core.networks.base import remembers
from rnad_core.networks.cost import cost_of
from rnad_core.training.assembly import batch_steps
from rnad_core.types import GameInfo

_DISTINCT_VIEWS = 1_000
"""In a batch of a tabulated game. The true number is known only once the tree is built."""


class Machine(NamedTuple):
    name: str
    start: float
    """Seconds of compiling."""
    process: int
    """Bytes that are taken before any training."""
    flops: float
    """A second, in float32."""
    bfloat16_gain: float
    activation: float
    """Seconds to write one number and read it back, where that is not counted in `flops`."""
    step: float
    view_byte: float
    """Seconds for a step of one game, and more for each byte of its view."""
    launch: float
    """Seconds for a step of the whole batch, however small."""


CPU = Machine("one core", 10, 2**30, 30e9, 1, 0, 2e-7, 1e-9, 0)
H100 = Machine("an H100", 120, 2**30, 494e12 / 4, 2, 12 / 3.35e12, 2e-9, 4 / 3.35e12, 5e-4)


class Estimate(NamedTuple):
    seconds: float
    """Without the time that a game on the host takes."""
    memory: int
    """Bytes on each device, beyond the process's own."""


def estimate(settings: RunSettings, game: GameInfo, machine: Machine) -> Estimate:
    signature = dataclasses.replace(game.signature, slots=game.signature.slots or _DISTINCT_VIEWS)
    cost = cost_of(settings.network, signature)
    steps = batch_steps(settings, game) / settings.devices
    length = settings.unroll or min(settings.max_decisions, game.typical_length)
    decisions = settings.games * length / settings.devices
    # A GPU cannot skip the steps that follow a game's end.
    views = worked = decisions if machine is CPU or game.backend == "host" else steps
    shares_views = machine is CPU and game.tabulated and not remembers(settings.network)
    if shares_views or not settings.games:
        views = min(decisions or _DISTINCT_VIEWS, _DISTINCT_VIEWS)

    is_narrow = getattr(settings.network, "precision", None) == "bfloat16"
    flops = machine.flops * (machine.bfloat16_gain if is_narrow else 1)
    one_pass = cost.flops / flops + cost.activations * machine.activation
    one_step = worked * (machine.step + signature.view_bytes * machine.view_byte)
    in_turn = machine.launch * worked * settings.devices / max(1, settings.games)
    update = views * settings.passes(max(1, decisions)) * one_pass
    update += settings.steps_per_decision * (one_step + in_turn)

    at_once = views if remembers(settings.network) else min(views, settings.micro_batch or views)
    stored = signature.view_bytes if game.backend == "host" else 5 * signature.actions + 24
    memory = (
        48 * cost.weights  # a dozen copies, with the anchors' and the optimiser's
        + 3 * settings.replayed_views * signature.view_bytes
        + 4 * (decisions if game.backend == "host" else steps) * stored
        + at_once * (signature.view_bytes + (8 if is_narrow else 16) * cost.activations)
    )
    updates = settings.updates * settings.budget[1] / settings.length
    return Estimate(machine.start + updates * update, int(memory))
