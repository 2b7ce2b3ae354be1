"""The phantom games in JAX, with OpenSpiel's actions and tensors. An action is a cell."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.families.phantom.board import Board
from rnad_core.games.base import Model
from rnad_core.types import GameInfo, View, select, static_dataclass, take

MOST_CELLS = 16
"""A win is looked up in a table of every set of cells."""

UNTRIED = -1

_HEX_CODES, _HEX_EMPTY = 9, 4
"""OpenSpiel's codes for a hex cell run from the second player's winning stone to the first's."""
_LEAST_PARTICLES, _TREMBLE = 256, 1e-4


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
    def sampler(self) -> "PhantomSampler | None":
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


@static_dataclass
class PhantomSampler:
    """Particles replay the mover's tries. The opponent follows its policy among the cells that
    agree with what the mover has seen, and a particle's weight is the policy's mass on those
    cells."""

    game: Any
    """The `PhantomGame`."""

    def draw(
        self, view: View, record: None, model: Model, key: PRNGKeyArray, count: int
    ) -> tuple[State, Bool[Array, ""]]:
        game, particles = self.game, max(_LEAST_PARTICLES, 2 * count)
        player, tries, theirs = game.read_view(view.observation)

        def advance(carry: Any, key: PRNGKeyArray) -> tuple[Any, None]:
            states, log_weight = carry
            is_own, made = states.mover == player, states.order[:, player].max(-1) + 1
            allowed = jax.vmap(lambda state: self._allowed(state, player, tries, theirs))(states)
            shares = allowed * (model.policy(jax.vmap(game.view)(states)) + _TREMBLE)
            drawn = jax.random.categorical(key, jnp.log(shares))
            cell = jnp.where(is_own, tries.argmax(-1)[made], drawn)
            after = jax.vmap(game.step, (0, 0, None))(states, cell, key)[0]
            log_weight += jnp.where(is_own, 0.0, jnp.log(shares.sum(-1)))
            return (select(is_own & (made == tries.sum()), states, after), log_weight), None

        starts = jax.vmap(game.start)(jax.random.split(key, particles))
        keys = jax.random.split(key, 2 * game.board.cells)
        (states, log_weight), _ = jax.lax.scan(advance, (starts, jnp.zeros(particles)), keys[1:])
        fits = (jax.vmap(game.view)(states).observation == view.observation).all(-1)
        fits &= (log_weight > -jnp.inf) & ~jax.vmap(game.ended)(states)
        weights = jax.nn.softmax(log_weight, where=fits)
        return take(states, jax.random.choice(keys[0], particles, (count,), p=weights)), fits.any()

    def _allowed(
        self,
        state: State,
        player: Int[Array, ""],
        tries: Bool[Array, "tries cells"],
        theirs: Bool[Array, " cells"],
    ) -> Bool[Array, " cells"]:
        """The cells that the opponent can try, and still lead to the mover's view."""
        board, other = self.game.board, 1 - player
        bits = 1 << np.arange(board.cells)
        to_come = tries & (state.order[player] < 0)
        owed = to_come & theirs & (state.stones[other] & bits == 0)
        # Each of the mover's failed tries needs a stone there first, and the opponent has only so
        # many turns until then.
        yields = (to_come & (board.abrupt | ~theirs)).any(-1)
        turns, due = 1 + jnp.cumsum(yields) - yields, jnp.cumsum(owed, 0) > 0
        is_tight = owed.any(-1) & (due.sum(-1) >= turns)
        in_time = ~is_tight.any() | due[is_tight.argmax()]
        would_win = jnp.asarray(board.wins)[other, state.stones[other] | theirs @ bits | bits]
        places = in_time & ~would_win & ~(to_come & ~theirs).any(0)
        collides = state.stones[player] & bits != 0
        return (state.order[other] < 0) & jnp.where(collides, in_time | (not board.abrupt), places)
