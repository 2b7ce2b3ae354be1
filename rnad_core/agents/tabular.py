"""Policies as tables, with a row for each information state of a compiled game."""

import dataclasses
from collections.abc import Callable
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rnad_core.agents.base import Agent, Reactive, policy_of
from rnad_core.errors import RnadError
from rnad_core.games.base import MOST_HISTORIES, AnyGame, Game, GameSettings
from rnad_core.games.catalog import build_game
from rnad_core.games.tree_game import TreeGame
from rnad_core.types import Signature, View


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class TabularAgent(Reactive):
    table: Float[Array, "S A"]

    def policy(self, view: View) -> Float[Array, "B A"]:
        if view.information_state is None:
            raise ValueError("a tabular agent needs the views of a compiled game")
        return self.table[view.information_state]


def tabulate(game: TreeGame, agent: Agent) -> Float[np.ndarray, "S A"]:
    """An agent's policy in every information state, in double precision."""
    if isinstance(agent, TabularAgent):
        table = np.asarray(agent.table, np.float64)
    elif isinstance(agent, Reactive):
        table = np.asarray(policy_of(agent, game.views), np.float64)[game.exact.tree.slot]
    else:
        raise RnadError("an agent with memory or search has no table; play sampled games instead")
    return table / table.sum(-1, keepdims=True)


def solvable(game: AnyGame, purpose: str) -> TreeGame:
    """The game itself, if best responses on it can be computed exactly."""
    if isinstance(game, TreeGame) and game.info.solvable:
        return game
    raise RnadError(
        f"{purpose} needs a compiled game with perfect recall, and {game.info.name} is not one; "
        f"games compile up to max_histories, {GameSettings.max_histories:,} by default"
    )


def slot_finder(signature: Signature) -> Callable[[View], View]:
    """Gives views that were made outside the compiled game their slots in it."""
    game = build_game(GameSettings(signature.game, "auto", signature.input, MOST_HISTORIES))
    listed = jax.device_get(cast(Game, game).views)

    def contents(observations: Any, legal: Any) -> list[bytes]:
        return [a.tobytes() + b.tobytes() for a, b in zip(observations, legal, strict=True)]

    slots = {view: slot for slot, view in enumerate(contents(listed.observation, listed.legal))}

    def complete(view: View) -> View:
        found: Any = [slots.get(row) for row in contents(view.observation, view.legal)]
        if None in found:
            raise RnadError(f"a table knows only the views that {signature.game} can reach")
        return view._replace(slot=jnp.array(found))

    return complete
