"""What the one-player games share: their fixed parts, and a `Position` for a person to play."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rnad_core.games.base import State
from rnad_core.games.text.jax_position import JaxPosition
from rnad_core.games.text.position import play_line
from rnad_core.types import View


class Solo:
    """The base of a one-player `Game` in which every action is always legal."""

    action_names: ClassVar[tuple[str, ...]]

    def observe(self, state: State, player: Int[Array, ""]) -> Float[Array, " O"]:
        return self.view(state).observation

    def mover(self, state: State) -> Int[Array, ""]:
        return jnp.int32(0)

    def action_to_string(self, action: int) -> str:
        return self.action_names[action]

    def position(self: Any, text: str | None) -> Any:
        return play_line(SoloPosition(self), text or "")

    def view(self, state: State) -> View:
        raise NotImplementedError


class SoloPosition(JaxPosition):
    # A saved episode replays as it was played only with these numbers.
    deals, first_step = 100, 1

    def show(self, player: int) -> str:
        earned = float(np.sum(self.earned))
        return f"{self.game.show(self.state)}\nStep {len(self.path)}, return {earned:.4g}."
