"""Rummikub as a `HostGame`, and the parts that it brings. Numba loads only once a game is dealt."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import jax
import numpy as np
from jaxtyping import Array, Float

from rnad_core.agents.base import Reactive
from rnad_core.families.rummikub import counts
from rnad_core.families.rummikub.tiles import KINDS
from rnad_core.family import Family
from rnad_core.games.base import HostBatch, HostSampler
from rnad_core.games.text.spec import parameters, spell
from rnad_core.settings import Range
from rnad_core.types import GameInfo, Signature, View, static_dataclass

_LONGEST = 78 + 2 * 106 + 2
"""Every draw, each tile laid alone with a pass between, and the two last passes."""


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


@dataclasses.dataclass(frozen=True)
class Rummikub:
    slots: Annotated[int, Range(2, 256)] = 32
    """The most candidates, the draw among them."""
    shaping: Annotated[float, Range(0, 1)] = 0.0
    features: Literal["tiles", "counts"] = "counts"

    @property
    def info(self) -> GameInfo:
        changed = {key: x for key, x in vars(self).items() if x != getattr(Rummikub, key)}
        state, action = 2 * KINDS + 8, KINDS + 4
        if self.features == "counts":
            state, action = counts.OF_STATE, counts.OF_ACTION
        # The name always says which features, since stored names without them mean `tiles`.
        name = spell("rummikub", changed | {"features": self.features})
        return GameInfo(
            signature=Signature(name, "observation", (state,), self.slots, 0, action),
            players=2,
            longest=_LONGEST,
            typical_length=80.0,
            backend="host",
            family=RummikubFamily(),
        )

    @property
    def sampler(self) -> HostSampler:
        from rnad_core.families.rummikub.batch import RummikubBatch

        return RummikubBatch.redealt

    @staticmethod
    def upgraded_name(stored: str) -> str:
        """For a file from when the default features were `tiles`."""
        return spell("rummikub", {"features": "tiles"} | parameters(stored))

    def deal(self, deals: np.ndarray) -> HostBatch:
        from rnad_core.families.rummikub.batch import Games, RummikubBatch

        return RummikubBatch(Games.dealt(deals), self.slots, self.shaping, self.features)

    def position(self, text: str | None) -> Any:
        from rnad_core.families.rummikub.notation import read
        from rnad_core.families.rummikub.position import RummikubPosition

        games = read(text) if text and text.strip() else None
        return RummikubPosition(self.slots, games, self.features)
