"""A game and a network of one's own. `modules: [own_game.py]` in params.yaml brings them in."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from rnad_core import GameInfo, Output, Signature, View

MATCH = {"text": "|", "colour": "orange", "name": "match"}


@dataclass(frozen=True)
class Matches:
    """The players take one, two or three matches in turn, and whoever takes the last one wins.

    The state is the number left, and the mover. The field is a parameter: `matches(pile=9)`.
    """

    pile: int = 10

    @property
    def info(self) -> GameInfo:
        signature = Signature(f"matches(pile={self.pile})", "observation", (self.pile + 1,), 3)
        return GameInfo(signature, 2, self.pile, typical_length=self.pile / 2, hides_nothing=True)

    def start(self, key: jax.Array) -> Any:
        return jnp.int32(self.pile), jnp.int32(0)

    def step(self, state: Any, action: jax.Array, key: jax.Array) -> tuple[Any, jax.Array]:
        left, mover = state[0] - action - 1, state[1]
        return (left, 1 - mover), (left == 0) * jnp.where(jnp.arange(2) == mover, 1.0, -1.0)

    def view(self, state: Any) -> View:
        return View(self.observe(state, state[1]), legal=jnp.arange(3) < state[0])

    def observe(self, state: Any, player: jax.Array) -> jax.Array:
        return jax.nn.one_hot(state[0], self.pile + 1)

    def mover(self, state: Any) -> jax.Array:
        return state[1]

    def ended(self, state: Any) -> jax.Array:
        return state[0] <= 0

    def observation_string(self, state: Any, player: int) -> str:
        """This and `action_to_string` are optional. They give `rnad play` its words."""
        return f"Matches left: {state[0]}"

    def action_to_string(self, action: int) -> str:
        return f"take-{action + 1}"

    def scene(self, state: Any, player: int | None) -> dict[str, Any]:
        """Also optional: the board for the browser. A click takes that match and those after it."""
        left = int(state[0])
        rule = "a move takes one, two or three matches, from the end of the row"
        cells = [
            {"key": f"take-{left - x}", "x": x, "y": 0, "piece": MATCH, "refusal": rule}
            for x in range(left)
        ]
        cells += [
            {"key": str(x + 1), "x": x, "y": 0, "refusal": rule} for x in range(left, self.pile)
        ]
        return {
            "title": "Matches",
            "goal": "Take the last match.",
            "rules": ["Take one, two or three matches in turn. Whoever takes the last one wins."],
            "cells": cells,
            "words": {f"take-{count}": f"take {count}" for count in (1, 2, 3)},
            "notes": [f"The game began with {self.pile} matches."],
            "ending": "" if left else f"{_name(1 - state[1], player)} took the last match.",
        }

    def event(self, state: Any, action: int, after: Any, player: int | None) -> dict[str, Any]:
        """Also optional: a move, as far as that player may know of it. The text alone would do."""
        return {
            "text": f"{_name(state[1], player)} took {action + 1}, and left {after[0]}.",
            "taken": [{"cell": str(x + 1), "piece": MATCH} for x in range(after[0], state[0])],
        }


def _name(seat: int, player: int | None) -> str:
    """The player is None in the view of a replay that shows everything."""
    if player is None:
        return ("The first seat", "The second seat")[seat]
    return "You" if seat == player else "The opponent"


@dataclass(frozen=True)
class Linear:
    """Its fields are the keys under `network`."""

    kind: str = "linear"
    gain: float = 5.0

    def init(self, key: jax.Array, signature: Signature) -> Any:
        inputs = math.prod(signature.observation_shape)
        return {"policy": jnp.zeros((inputs, signature.actions)), "value": jnp.zeros(inputs)}

    def apply(self, weights: Any, view: View) -> Output:
        features = self.gain * view.observation.reshape(len(view.legal), -1)
        return Output(logits=features @ weights["policy"], value=features @ weights["value"])


GAMES = {"matches": Matches}
NETWORKS = {"linear": Linear}
