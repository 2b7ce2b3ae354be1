"""The value of a position and its chance of a draw, from where both armies really stand."""

import dataclasses
from typing import ClassVar, cast

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.families.armies import material
from rnad_core.families.armies.facts import ArmyFacts
from rnad_core.families.armies.squares import ArmySquares
from rnad_core.networks.base import blank_view
from rnad_core.networks.critic import Values
from rnad_core.networks.layers.mixing import Dense, along, as_board, twinned
from rnad_core.types import Signature, View, Weights

_WIDTH = 16
_FIRST_LEAD = nn.initializers.constant(1.5)


@dataclasses.dataclass(frozen=True)
class ArmyCritic:
    squares: ArmySquares
    hidden: tuple[int, ...]
    weighs_material: bool = False
    """It begins from the lead in material, and is told which pieces are in danger."""
    predicts_draws: ClassVar[bool] = True

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        return _Module(self).init(key, blank_view(signature).observation)["params"]

    def apply(self, weights: Weights, both: View) -> Values:
        return cast(Values, _Module(self).apply({"params": weights}, both.observation))


class _Module(nn.Module):
    """Each piece sees its square and its neighbours, and the pieces of each kind are summed."""

    settings: ArmyCritic

    @nn.compact
    def __call__(self, both: Array) -> Values:
        squares, half = self.settings.squares, both.shape[-1] // 2
        own, enemy, marks, numbers = jax.vmap(squares.armies)(both[..., :half], both[..., half:])
        pieces = as_board([own, enemy])
        place = twinned(self, "place", 0.3, squares.mirror, _WIDTH)
        around = [pieces, along(squares.links[0], pieces), as_board(marks)]
        counts, lead = pieces.sum(-1).T, None
        if self.settings.weighs_material:
            planes, lead = _material(squares.rules.facts, as_board([own]), as_board([enemy]))
            around, numbers = [*around, planes], jnp.concatenate([numbers, lead[:, None]], -1)
        board = nn.relu(3 * Dense(_WIDTH, name="stem")(jnp.concatenate(around)) + place.T[:, None])
        by_kind = jnp.einsum("kns,dns->nkd", pieces, board).reshape(len(both), -1)
        features = jnp.concatenate([by_kind / 4, counts / 2, numbers], -1)
        for depth, width in enumerate(self.settings.hidden):
            features = nn.relu(nn.Dense(width, name=f"hidden_{depth}")(features))
        joined = jnp.concatenate([features, counts], -1)
        heads = nn.Dense(2, kernel_init=nn.initializers.zeros, name="head")(joined)
        value = heads[:, 0] + (0 if lead is None else self.param("lead", _FIRST_LEAD, ()) * lead)
        return Values(jnp.tanh(value)[:, None], nn.sigmoid(heads[:, 1] - 2), lead)


def _material(facts: ArmyFacts, *armies: Float[Array, "K N S"]) -> tuple[Array, Array]:
    """For each piece: its worth, how much of that is at stake, and the worth of nearby prey."""
    removes = material.removes(facts)
    counts = [x.sum(-1) for x in armies]
    by_kind = (material.worth(facts, *x)[..., None] for x in (counts, counts[::-1]))
    worths = [x * y for x, y in zip(armies, by_kind, strict=True)]
    near = np.float32(0.6**facts.distance)
    planes = []
    for own, worth, enemy, prey in zip(armies, worths, armies[::-1], worths[::-1], strict=True):
        threat = jnp.tensordot(removes.T, enemy, 1)
        planes += [
            2 * sum(worth),
            4 * sum(worth * jnp.minimum(threat @ np.float32(facts.edges), 1)),
            4 * sum(own * (jnp.tensordot(removes, prey, 1) @ near)),
        ]
    return jnp.stack(planes), material.lead(facts, *counts)
