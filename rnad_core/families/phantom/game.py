"""The phantom games in JAX, with OpenSpiel's actions and tensors. An action is a cell."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.families.phantom.board import Board
from rnad_core.families.phantom.sampler import PhantomSampler
from rnad_core.types import GameInfo, View, static_dataclass

MOST_CELLS = 16
"""A win is looked up in a table of every set of cells."""

UNTRIED = -1

_HEX_CODES, _HEX_EMPTY = 9, 4
"""OpenSpiel's codes for a hex cell run from the second player's winning stone to the first's."""


class State(NamedTuple):
    order: Int[Array, "P cells"]
    """How many tries a player had made before trying each cell, or `UNTRIED`."""
    stones: Int[Array, " P"]
    mover: Int[Array, ""]
    won: Bool[Array, " P"]


@static_dataclass
class PhantomGame:
    board: Board
    info: GameInfo

    @property
    def sampler(self) -> PhantomSampler | None:
        """It replays the mover's tries, so it needs their order."""
        return PhantomSampler(self) if self.info.signature.input == "information_state" else None

    def start(self, key: PRNGKeyArray) -> State:
        order = jnp.full((2, self.board.cells), UNTRIED, jnp.int8)
        return State(order, jnp.zeros(2, jnp.int32), jnp.int32(0), jnp.zeros(2, bool))

    def step(
        self, state: State, action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " P"]]:
        board, moving = self.board, jnp.arange(2) == state.mover
        cell = jnp.int32(1) << action.astype(jnp.int32)
        placed = (state.stones[0] | state.stones[1]) & cell == 0
        stones = jnp.where(moving & placed, state.stones | cell, state.stones)
        tried = moving[:, None] & (jnp.arange(board.cells) == action)
        order = jnp.where(tried, state.order.max(-1, keepdims=True) + 1, state.order)
        won = jnp.asarray(board.wins)[jnp.arange(2), stones]
        mover = jnp.where(placed | board.abrupt, 1 - state.mover, state.mover)
        return State(order, stones, mover, won), won.astype(jnp.float32) - won[::-1]

    def view(self, state: State) -> View:
        return self._view_of(state, state.mover)

    def observe(self, state: State, player: Int[Array, ""]) -> Float[Array, " O"]:
        return self._view_of(state, player).observation

    def mover(self, state: State) -> Int[Array, ""]:
        return state.mover

    def ended(self, state: State) -> Bool[Array, ""]:
        return state.won.any() | (state.stones[0] | state.stones[1] == self.board.full)

    def private_view(
        self,
        player: Int[Array, ""],
        order: Int[Array, " cells"],
        stones: Int[Array, ""],
        won: Bool[Array, ""] | bool = False,
    ) -> View:
        """One player's tries as a view: the cells as they know them, the tries in order, the seat.

        With `input: observation` the order is left out.
        """
        cells, legal = np.arange(self.board.cells, dtype=np.int8), order == UNTRIED
        is_first = (stones >> cells & 1) != player
        if self.board.kind == "ttt":
            known = jnp.where(legal, 0, 1 + is_first) == np.arange(3)[:, None]
        else:
            distance = jnp.where(won & (order == order.max()), _HEX_EMPTY, 1)
            codes = _HEX_EMPTY + jnp.where(legal, 0, jnp.where(is_first, distance, -distance))
            known = codes[:, None] == np.arange(_HEX_CODES)
        tries = [order == cells[:, None]] * (self.info.signature.input == "information_state")
        parts = [known, *tries, jnp.arange(2) == player]
        return View(jnp.concatenate([part.ravel() for part in parts]).astype(jnp.float32), legal)

    def read_view(
        self, observation: Float[Array, " O"]
    ) -> tuple[Int[Array, ""], Bool[Array, "tries cells"], Bool[Array, " cells"]]:
        """Undoes `private_view`: the player, each try's cell, and the opponent's known stones."""
        cells, bits = self.board.cells, observation > 0
        known, tries = jnp.split(bits[:-2], [len(bits) - 2 - cells * cells])
        if self.board.kind == "ttt":
            second, first = known.reshape(3, cells)[1:]
        else:
            second, _, first = known.reshape(cells, _HEX_CODES).T[_HEX_EMPTY - 1 : _HEX_EMPTY + 2]
        player = bits[-1].astype(jnp.int32)
        return player, tries.reshape(cells, cells), jnp.where(player, first, second)

    def _view_of(self, state: State, player: Int[Array, ""]) -> View:
        own = (jnp.where(player, x[1], x[0]) for x in (state.order, state.stones, state.won))
        return self.private_view(player, *own)
