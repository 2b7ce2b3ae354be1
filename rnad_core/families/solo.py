"""Two one-player games whose best returns are known, for checking learners."""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.agents.base import Reactive
from rnad_core.family import Family
from rnad_core.games.base import State
from rnad_core.games.text.jax_position import JaxPosition
from rnad_core.games.text.position import play_line
from rnad_core.games.text.scene import Scene
from rnad_core.types import GameInfo, Signature, View, static_dataclass

REACH = 5
"""The cells run from `-REACH` to `REACH`. The state is the cell, and the goal is 0."""
_CELLS: np.ndarray = np.arange(-REACH, REACH + 1)
_SLIP, _STEP_COST, _HORIZON, _DISCOUNT = 0.1, 0.02, 20, 0.95
_STARTS = {"": np.array([-3, -2, -1, 1, 2, 3]), "far_": np.array([-5, -4, 4, 5])}
"""Episodes begin at the first set. The far starts are for evaluation alone."""
_GRAVITY, _CART_MASS, _POLE_MASS, _HALF_POLE, _PUSH, _TICK = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02
_TRACK_END, _FALLEN = 2.4, math.radians(12)
_GOALS_AND_ENDINGS = {
    "corridor": ("Walk from @ to G in few steps. One step in ten slips.", "The goal is reached."),
    "cartpole": (
        "Push the cart so that the pole stays up. Each step pays 1.",
        "The pole leans by more than 12°, or the cart has left the track.",
    ),
}

_State = Float[Array, " 4"]
"""The cart's place and speed, then the pole's angle and its rate."""


class Solo:
    """The base of a one-player `Game` in which every action is always legal."""

    action_names: ClassVar[tuple[str, ...]]

    def observe(self: Any, state: State, player: Int[Array, ""]) -> Float[Array, " O"]:
        return self.view(state).observation

    def mover(self, state: State) -> Int[Array, ""]:
        return jnp.int32(0)

    def action_to_string(self, action: int) -> str:
        return self.action_names[action]

    def position(self: Any, text: str | None) -> Any:
        return play_line(SoloPosition(self), text or "")


class SoloPosition(JaxPosition):
    # A saved episode replays as it was played only with these numbers.
    deals, first_step = 100, 1

    def show(self, player: int) -> str:
        earned = float(np.sum(self.earned))
        return f"{self.game.show(self.state)}\nStep {len(self.path)}, return {earned:.4g}."

    def scene(self, player: int | None) -> Scene:
        goal, ending = _GOALS_AND_ENDINGS[self.game.info.name]
        if not self.game.ended(self.state):
            ending = f"The episode reached its limit of {self.game.info.longest} steps."
        return Scene(goal=goal, ending=ending * (self.returns is not None))


@static_dataclass
class _WalkToTheGoal(Reactive):
    def policy(self, view: View) -> Float[Array, "B A"]:
        return jax.nn.one_hot(1 - jnp.sign(view.observation.argmax(-1) - REACH), 3)


@static_dataclass
class Corridor(Solo):
    """A slippery corridor with a goal in the middle, small enough to evaluate exactly."""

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


@static_dataclass
class _PushUnderThePole(Reactive):
    def policy(self, view: View) -> Float[Array, "B A"]:
        falling_right = view.observation @ jnp.array([0.05, 0.2, 3.0, 1.0]) > 0
        return jax.nn.one_hot(falling_right.astype(int), 2)


@static_dataclass
class CartPole(Solo):
    """The pole balancing of Barto, Sutton and Anderson (1983), as Gymnasium's `CartPole-v1`."""

    action_names: ClassVar[tuple[str, ...]] = ("left", "right")

    @property
    def info(self) -> GameInfo:
        return GameInfo(
            signature=Signature("cartpole", "observation", (4,), 2),
            players=1,
            longest=500,
            typical_length=22.0,
            largest_payoff=500.0,
            least_payoff=0.0,
            reward_unit=1.0,
            hides_nothing=True,
            family=_Family(),
        )

    def start(self, key: PRNGKeyArray) -> _State:
        return jax.random.uniform(key, (4,), minval=-0.05, maxval=0.05)

    def step(
        self, state: _State, action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[_State, Float[Array, " 1"]]:
        """One Euler step. Every step pays 1, the one that fails included."""
        _, speed, angle, spin = state
        sin, cos, mass = jnp.sin(angle), jnp.cos(angle), _CART_MASS + _POLE_MASS
        lever = _POLE_MASS * _HALF_POLE / mass
        drive = (2 * action - 1) * _PUSH / mass + lever * spin**2 * sin
        turning = (_GRAVITY * sin - drive * cos) / (4 / 3 * _HALF_POLE - lever * cos**2)
        rates = jnp.stack([speed, drive - lever * turning * cos, spin, turning])
        return state + _TICK * rates, jnp.ones(1)

    def view(self, state: _State) -> View:
        return View(state, jnp.ones(2, bool))

    def ended(self, state: _State) -> Bool[Array, ""]:
        return (jnp.abs(state[0]) > _TRACK_END) | (jnp.abs(state[2]) > _FALLEN)

    def show(self, state: Any) -> str:
        place, speed, angle, spin = state.tolist()
        return (
            f"The cart is at {place:+.2f} m, moving at {speed:+.2f} m/s. The pole leans "
            f"{math.degrees(angle):+.1f}°, turning at {math.degrees(spin):+.0f}°/s."
        )


BASELINES = {
    "heuristic": lambda game: _PushUnderThePole() if game == CartPole() else _WalkToTheGoal()
}


class _Family(Family):
    baselines = BASELINES
