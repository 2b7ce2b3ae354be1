"""The guide of the `mcts` baseline: no prior, and the result of one random game as the value."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rnad_core.games.base import Game, State
from rnad_core.games.hashing import scramble
from rnad_core.networks.base import Output
from rnad_core.types import View, select, static_dataclass


class _Playout(NamedTuple):
    state: State
    earned: Float[Array, "B P"]
    steps: Int[Array, ""]


@static_dataclass
class Playouts:
    def judge(self, game: Game, views: View, key: PRNGKeyArray) -> Output:
        """The logits are noise, which puts the moves in a random order."""
        games, actions = views.legal.shape
        seeds = jax.random.bits(key, (games, 2), jnp.uint32)
        logits = _draws(seeds[:, :1] + jnp.arange(actions, dtype=jnp.uint32))
        earned = random_returns(game, views.state, seeds)
        mover = jax.vmap(game.mover)(views.state)
        return Output(logits, earned[jnp.arange(games), mover] / game.info.reward_scale)


def random_returns(game: Game, state: State, seeds: Array) -> Float[Array, "B P"]:
    ended = jax.vmap(game.ended)

    def step(playout: _Playout) -> _Playout:
        keys, going = seeds + playout.steps.astype(jnp.uint32), ~ended(playout.state)
        after, reward = random_step(game, playout.state, keys)
        earned = playout.earned + game.info.discount**playout.steps * going[:, None] * reward
        return _Playout(select(going, after, playout.state), earned, playout.steps + 1)

    def going_on(playout: _Playout) -> Array:
        return ~ended(playout.state).all() & (playout.steps < game.info.longest)

    start = _Playout(state, jnp.zeros((len(seeds), game.info.players)), jnp.int32(0))
    return jax.lax.while_loop(going_on, step, start).earned


def opened(game: Game, state: State, seeds: Array, fewest: int, most: int) -> State:
    """After a random number of random moves. A move that would end a game is left out."""
    moves = fewest + scramble(seeds[:, 0] ^ seeds[:, 1]) % (most - fewest + 1)

    def step(ply: Array, state: State) -> State:
        after, _ = random_step(game, state, scramble(seeds) + ply.astype(jnp.uint32))
        return select((ply < moves) & ~jax.vmap(game.ended)(after), after, state)

    return jax.lax.fori_loop(0, most, step, state) if most else state


def random_step(game: Game, state: State, keys: Array) -> tuple[State, Float[Array, "B P"]]:
    """A uniform move in each game. One with many actions may bring a quicker `random_action`."""

    def from_the_mask(state: State, draw: Array) -> Array:
        ranks = jnp.cumsum(game.view(state).legal)
        return jnp.argmax(ranks > draw * ranks[-1])

    action = jax.vmap(getattr(game, "random_action", from_the_mask))(state, _draws(keys[:, 1]))
    return jax.vmap(game.step)(state, action, jax.random.wrap_key_data(keys))


def _draws(counters: Array) -> Float[Array, "..."]:
    return (scramble(counters) >> 9) / 2**23
