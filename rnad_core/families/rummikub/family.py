"""What Rummikub brings."""

import dataclasses

import jax
from jaxtyping import Array, Float

from rnad_core.agents.base import Reactive
from rnad_core.family import Family
from rnad_core.types import View


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _MostTiles(Reactive):
    """The second candidate lays the most tiles. The first is the draw."""

    def policy(self, view: View) -> Float[Array, "B A"]:
        return jax.nn.one_hot(view.legal[:, 1].astype(int), view.legal.shape[-1])


BASELINES = {"greedy": _MostTiles}


class RummikubFamily(Family):
    baselines = BASELINES
