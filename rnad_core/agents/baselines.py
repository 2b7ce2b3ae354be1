"""Agents that need no training, by name."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rnad_core.agents.base import Agent, Reactive
from rnad_core.agents.cfr import cfr_plus
from rnad_core.agents.heuristic import HEURISTICS
from rnad_core.agents.tabular import TabularAgent, solvable
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame
from rnad_core.games.catalog import own_game
from rnad_core.games.spec import short_name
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


def _heuristic(game: AnyGame, **_: Any) -> Agent:
    if (build := HEURISTICS.get(short_name(game.info.name))) is None:
        raise unsuited("heuristic", game.info)
    return build(own_game(game.info.name))


class Baseline(NamedTuple):
    build: Callable[..., Agent]
    """Takes the game and every baseline's options, and ignores those that are not its own."""
    suits: Callable[[GameInfo], bool]
    needs_tree: bool = False


BASELINES = {
    "uniform": Baseline(_uniform, lambda game: True),
    "cfr": Baseline(_cfr, lambda game: game.solvable, needs_tree=True),
    "heuristic": Baseline(_heuristic, lambda game: short_name(game.name) in HEURISTICS),
}


def baselines_for(game: GameInfo) -> list[str]:
    return [name for name, baseline in BASELINES.items() if baseline.suits(game)]


def unsuited(name: str, game: GameInfo) -> RnadError:
    return RnadError(
        f"{name} cannot play {game.name}; choose from {', '.join(baselines_for(game))}"
    )
