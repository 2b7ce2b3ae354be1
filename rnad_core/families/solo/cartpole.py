"""The pole balancing of Barto, Sutton and Anderson (1983), as Gymnasium's `CartPole-v1`."""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.agents.base import Reactive
from rnad_core.families.solo.base import Solo
from rnad_core.family import Family
from rnad_core.types import GameInfo, Signature, View, static_dataclass

_GRAVITY, _CART_MASS, _POLE_MASS, _HALF_POLE, _PUSH, _TICK = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02
_TRACK_END, _FALLEN = 2.4, math.radians(12)

_State = Float[Array, " 4"]
"""The cart's place and speed, then the pole's angle and its rate."""


@static_dataclass
class _PushUnderThePole(Reactive):
    def policy(self, view: View) -> Float[Array, "B A"]:
        falling_right = view.observation @ jnp.array([0.05, 0.2, 3.0, 1.0]) > 0
        return jax.nn.one_hot(falling_right.astype(int), 2)


BASELINES = {"heuristic": _PushUnderThePole}


class _Family(Family):
    baselines = BASELINES


@static_dataclass
class CartPole(Solo):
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
