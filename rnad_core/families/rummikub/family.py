"""What Rummikub brings."""

from collections.abc import Mapping
from typing import Any

import jax
from jaxtyping import Array, Float

from rnad_core.agents.base import Reactive
from rnad_core.family import Family
from rnad_core.types import GameInfo, View, static_dataclass


@static_dataclass
class _MostTiles(Reactive):
    """The second candidate lays the most tiles. The first is the draw."""

    def policy(self, view: View) -> Float[Array, "B A"]:
        return jax.nn.one_hot(view.legal[:, 1].astype(int), view.legal.shape[-1])


BASELINES = {"greedy": _MostTiles}


class RummikubFamily(Family):
    baselines = BASELINES

    def defaults(self, learner: str, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        """One network scores every action, so R-NaD's spring on the widest gap would narrow all.

        With no spring, a floor drives the gaps so wide that a mistaken one is never unlearned.
        """
        tuned = {
            "network": {"kind": "mlp", "hidden": [32, 16]},
            "force_floor": 0.0,
            "spring": 0.0,
            "batch_size": 16,
            "learning_rate_decay": 0.5,
            "trace_lambda": 0.9,
            "discount": 0.99,
            "eta": 0.02,
            "uniform_penalty": 0.002,
        }
        return tuned if learner == "rnad" else {}
