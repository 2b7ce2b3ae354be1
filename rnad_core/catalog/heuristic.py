"""The scripted player of each game that has one."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from rnad_core.agents.base import Agent, Reactive
from rnad_core.families.junqi.forms import in_form
from rnad_core.families.junqi.game import Junqi
from rnad_core.families.junqi.heuristic import JunqiHeuristic
from rnad_core.families.solo.corridor import REACH
from rnad_core.types import View


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _WalkToTheGoal(Reactive):
    def policy(self, view: View) -> Float[Array, "B A"]:
        return jax.nn.one_hot(1 - jnp.sign(view.observation.argmax(-1) - REACH), 3)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _PushUnderThePole(Reactive):
    def policy(self, view: View) -> Float[Array, "B A"]:
        falling_right = view.observation @ jnp.array([0.05, 0.2, 3.0, 1.0]) > 0
        return jax.nn.one_hot(falling_right.astype(int), 2)


def _junqi(game: Junqi) -> Agent:
    script = JunqiHeuristic(game.rules)
    return in_form(script, game.rules) if game.moves == "whole" else script


HEURISTICS: dict[str, Callable[[Any], Agent]] = {
    "junqi": _junqi,
    "corridor": lambda game: _WalkToTheGoal(),
    "cartpole": lambda game: _PushUnderThePole(),
}
