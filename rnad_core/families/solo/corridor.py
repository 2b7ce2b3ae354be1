"""A slippery corridor with a goal in the middle, small enough to evaluate exactly."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.agents.base import Reactive
from rnad_core.families.solo.base import Solo
from rnad_core.family import Family
from rnad_core.types import GameInfo, Signature, View, static_dataclass

REACH = 5
"""The cells run from `-REACH` to `REACH`. The state is the cell, and the goal is 0."""
_CELLS: np.ndarray = np.arange(-REACH, REACH + 1)
_SLIP, _STEP_COST, _HORIZON, _DISCOUNT = 0.1, 0.02, 20, 0.95
_STARTS = {"": np.array([-3, -2, -1, 1, 2, 3]), "far_": np.array([-5, -4, 4, 5])}
"""Episodes begin at the first set. The far starts are for evaluation alone."""


@static_dataclass
class _WalkToTheGoal(Reactive):
    def policy(self, view: View) -> Float[Array, "B A"]:
        return jax.nn.one_hot(1 - jnp.sign(view.observation.argmax(-1) - REACH), 3)


BASELINES = {"heuristic": _WalkToTheGoal}


class _Family(Family):
    baselines = BASELINES


@static_dataclass
class Corridor(Solo):
    action_names: ClassVar[tuple[str, ...]] = ("left", "stay", "right")

    @property
    def info(self) -> GameInfo:
        return GameInfo(
            signature=Signature("corridor", "observation", (len(_CELLS),), 3, slots=len(_CELLS)),
            players=1,
            longest=_HORIZON,
            typical_length=11.0,
            hides_nothing=True,
            discount=_DISCOUNT,
            family=_Family(),
        )

    @property
    def views(self) -> View:
        return jax.vmap(self.view)(jnp.asarray(_CELLS))

    def start(self, key: PRNGKeyArray) -> Int[Array, ""]:
        return jax.random.choice(key, _STARTS[""])

    def step(
        self, state: Int[Array, ""], action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[Int[Array, ""], Float[Array, " 1"]]:
        moved = jnp.clip(state + action - 1, -REACH, REACH)
        cell = jnp.where(jax.random.bernoulli(key, _SLIP), state, moved)
        return cell, jnp.where(cell == 0, 1.0, -_STEP_COST)[None]

    def view(self, state: Int[Array, ""]) -> View:
        return View((state == _CELLS).astype(jnp.float32), jnp.ones(3, bool), state + REACH)

    def ended(self, state: Int[Array, ""]) -> Bool[Array, ""]:
        return state == 0

    def show(self, state: Any) -> str:
        return " ".join("@" if cell == state else "." if cell else "G" for cell in _CELLS)

    def expected_returns(self, policy: Float[np.ndarray, "N A"]) -> dict[str, float]:
        """By dynamic programming, for each set of starts."""
        targets = np.clip(_CELLS[:, None] + np.arange(-1, 2), -REACH, REACH) + REACH
        values = np.zeros(len(_CELLS))
        for _ in range(_HORIZON):
            arriving = np.where(_CELLS == 0, 1.0, _DISCOUNT * values - _STEP_COST)
            values = _SLIP * arriving + (1 - _SLIP) * np.sum(policy * arriving[targets], -1)
        return {name: float(values[cells + REACH].mean()) for name, cells in _STARTS.items()}
