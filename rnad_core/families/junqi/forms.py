"""An agent of one form of Junqi, playing the other. The two forms show the same planes."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.agents.base import Reactive
from rnad_core.families.armies.observation import Planes, join, split
from rnad_core.families.armies.rules import NOBODY, Pieces
from rnad_core.families.junqi.boards import HOLDING, PICKED, Board
from rnad_core.families.junqi.railways import legal_moves
from rnad_core.types import Memory, View, pytree_dataclass, select, static


def in_form(agent: Reactive, game: Any) -> Reactive:
    """For this Junqi, from an agent of the other form."""
    return (_AsWhole if game.moves == "whole" else _AsSplit)(agent, game.facts)


@dataclasses.dataclass(frozen=True, eq=False)
class _Adapter(Reactive):
    agent: Reactive
    board: Board = static()

    def initial_memory(self, games: int) -> Memory:
        return self.agent.initial_memory(games)

    @property
    def _ends(self) -> Int[np.ndarray, "2 A"]:
        return self.board.ends.T

    def _by_square(self, values: Array, end: int) -> Float[Array, "B S"]:
        """Summed over the whole actions with each origin, or each target."""
        return values @ np.eye(self.board.squares, dtype=np.float32)[self._ends[end]]

    def _seen(self, view: View) -> Planes[Array]:
        return jax.vmap(lambda x: split(self.board, x))(view.observation)

    def _holding(self, seen: Planes[Array], picked: Bool[Array, "B S"]) -> Array:
        """The observations, with that piece picked up, or with none."""
        extra = seen.extra.at[..., HOLDING].set(picked.any(-1, keepdims=True))
        changed = seen._replace(extra=extra.at[..., PICKED].set(picked))
        return jax.vmap(lambda x: join(self.board, x))(changed)


@pytree_dataclass
class _AsWhole(_Adapter):
    """A move's probability is its origin's, times its target's once that piece is picked up."""

    def policy(self, view: View) -> Float[Array, "B A"]:
        """Asks the agent once for each square."""
        (origin, target), first = self._ends, self.agent.policy(self._first(view))

        def given(square: Array) -> Array:
            return self.agent.policy(self._second(view, jnp.full(len(first), square)))

        second = jax.lax.map(given, jnp.arange(first.shape[-1]))[origin, :, target].T
        return view.legal * first[:, origin] * jnp.where(origin == target, 1.0, second)

    def act(self, view: View, memory: Memory, key: PRNGKeyArray) -> tuple[Array, Memory]:
        """Draws the origin itself, and so asks only twice. On average this is `policy`."""
        (origin, target), keys = self._ends, jax.random.split(key, 3)
        first, lifted = self.agent.act(self._first(view), memory, keys[0])
        square = jax.random.categorical(keys[1], jnp.log(first))
        second, moved = self.agent.act(self._second(view, square), lifted, keys[2])
        moves = (origin == square[:, None]) * second[:, target]
        policy = view.legal * jnp.where(origin == target, first[:, origin], moves)
        return policy, select((view.legal & (origin == target)).any(-1), lifted, moved)

    def _first(self, view: View) -> View:
        return View(view.observation, self._by_square(view.legal, 0) > 0)

    def _second(self, view: View, square: Int[Array, " B"]) -> View:
        picked = square[:, None] == np.arange(self.board.squares)
        legal = self._by_square(view.legal & (self._ends[0] == square[:, None]), 1) > 0
        return View(self._holding(self._seen(view), picked), legal)


@pytree_dataclass
class _AsSplit(_Adapter):
    """An origin's probability is the sum over its moves, and a target's is its share of that."""

    def policy(self, view: View) -> Float[Array, "B S"]:
        return self._halved(self.agent.policy(self._whole(view)), view)

    def act(self, view: View, memory: Memory, key: PRNGKeyArray) -> tuple[Array, Memory]:
        """Both halves of a move are read from the same memory, which moves on after the second."""
        whole, after = self.agent.act(self._whole(view), memory, key)
        seen = self._seen(view)
        deploying, holding = seen.phase[:, 0, 1] > 0, seen.extra[:, 0, HOLDING] > 0
        return self._halved(whole, view), select(deploying | holding, after, memory)

    def _whole(self, view: View) -> View:
        seen, board = self._seen(view), self.board
        owner = jnp.where(seen.own.any(-1), 0, jnp.where(seen.enemy[..., 0] > 0, 1, NOBODY))
        unread: Any = [None] * 3
        pieces = Pieces(owner, seen.own.argmax(-1), *unread)
        moves = jax.vmap(lambda x: legal_moves(board, x, jnp.int32(0)))(pieces)
        deploying = seen.phase[:, :1, 1] > 0
        legal = jnp.concatenate(
            [view.legal[:, board.home_squares] & deploying, moves & ~deploying], -1
        )
        return View(self._holding(seen, jnp.zeros_like(view.legal)), legal)

    def _halved(self, whole: Float[Array, "B A"], view: View) -> Float[Array, "B S"]:
        picked = self._seen(view).extra[..., PICKED]
        targets = self._by_square(whole * picked[:, self._ends[0]], 1)
        shares = jnp.where(picked.any(-1, keepdims=True), targets, self._by_square(whole, 0))
        # A piece that the agent never picks up still needs a policy, for a table of all views.
        shares = jnp.where(shares.any(-1, keepdims=True), shares, view.legal)
        return shares / jnp.maximum(shares.sum(-1, keepdims=True), 1e-37)
