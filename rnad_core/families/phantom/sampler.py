"""The posterior over the opponent's tries, under a policy, by importance sampling.

Particles replay the mover's tries. The opponent follows its policy among the cells that agree with
what the mover has seen, and a particle's weight is the policy's mass on those cells.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from rnad_core.games.base import Model, State
from rnad_core.types import View, select, static_dataclass, take

_LEAST_PARTICLES, _TREMBLE = 256, 1e-4


@static_dataclass
class PhantomSampler:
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
