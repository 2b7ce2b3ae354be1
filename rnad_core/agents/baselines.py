"""Agents that need no training, by name."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rnad_core.agents.base import Agent, Reactive
from rnad_core.agents.cfr import cfr_plus
from rnad_core.agents.tabular import TabularAgent, solvable
from rnad_core.games.base import AnyGame
from rnad_core.types import GameInfo, View

CFR_ITERATIONS = 1_000


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Uniform(Reactive):
    def policy(self, view: View) -> Float[Array, "B A"]:
        return uniform_policy(view.legal)


def uniform_policy(legal: Bool[Array, "... A"]) -> Float[Array, "... A"]:
    return legal / jnp.maximum(legal.sum(-1, keepdims=True), 1)


def _uniform(game: AnyGame, **_: Any) -> Agent:
    return Uniform()


def _cfr(game: AnyGame, *, cfr_iterations: int = CFR_ITERATIONS, **_: Any) -> Agent:
    return TabularAgent(jnp.asarray(cfr_plus(solvable(game, "cfr").exact, cfr_iterations)))


class Baseline(NamedTuple):
    build: Callable[..., Agent]
    """Takes the game and every baseline's options, and ignores those that are not its own."""
    needs_tree: bool

    def suits(self, game: GameInfo) -> bool:
        return game.solvable or not self.needs_tree


BASELINES = {
    "uniform": Baseline(_uniform, needs_tree=False),
    "cfr": Baseline(_cfr, needs_tree=True),
}
