"""What judges a search's positions: a checkpoint's critics, or else one random game."""

import dataclasses
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rnad_core.agents.network import NetworkAgent
from rnad_core.games.base import Game, State
from rnad_core.games.hashing import scramble
from rnad_core.networks.base import Output, blank_view
from rnad_core.networks.critic import Critic
from rnad_core.networks.mlp import Widths
from rnad_core.types import (
    GameInfo,
    Memory,
    View,
    Weights,
    pytree_dataclass,
    select,
    static,
    static_dataclass,
)


@dataclasses.dataclass(frozen=True)
class CriticShape:
    kind: str
    """`value` is the policy network's own head. Any other names a `Critic`."""
    hidden: Widths = (64, 64)
    scaled: bool = True
    """Whether it learned from rewards that were divided by the game's `reward_scale`."""

    def unit(self, game: GameInfo) -> float:
        """The payoff that a value of one stands for."""
        return game.reward_scale if self.scaled else 1.0


@pytree_dataclass
class Critics:
    shape: CriticShape | None = static(default=None)
    """None if no value was trained."""
    network: Critic | None = static(default=None)
    critic: Weights | None = None
    learned: dict[str, Weights] = dataclasses.field(default_factory=dict)
    """What the game's auxiliaries saved, by their names."""

    @classmethod
    def own(cls, agent: NetworkAgent, scaled: bool = True) -> Self:
        """The network's own value, unless that is still the zero at which a head begins."""
        value = jax.jit(agent.network.apply)(agent.weights, blank_view(agent.signature)).value
        return cls(CriticShape("value", scaled=scaled) if value.any() else None)

    def value(self, agent: NetworkAgent, game: Game, states: State) -> Float[Array, " N"]:
        """The mover's, in units of the game's `reward_scale`."""
        assert self.shape
        views = jax.vmap(game.view)(states)
        both = None if self.shape.kind == "value" else both_observations(game, states)
        scale = self.shape.unit(game.info) / game.info.reward_scale
        return self.estimate(agent, views, both) * scale

    def estimate(
        self, agent: NetworkAgent, views: View, both: View | None, memory: Memory = None
    ) -> Float[Array, " N"]:
        """As it was learned: the critic's of `both` observations, or else the network's own."""
        if both is None:
            return agent.output(views, memory)[0].value
        assert self.network
        q = self.network.apply(self.critic, both).q
        return q[:, 0] if q.shape[-1] == 1 else jnp.sum(agent.policy(views) * q, -1)


@pytree_dataclass
class NetworkGuide:
    """For a tree search: the agent's priors, and its trained value or else a random playout's."""

    agent: NetworkAgent
    critics: Critics

    def judge(self, game: Game, views: View, key: PRNGKeyArray) -> Output:
        logits = self.agent.network.apply(self.agent.weights, views).logits
        if self.critics.shape:
            return Output(logits, self.critics.value(self.agent, game, views.state))
        return Output(logits, Playouts().judge(game, views, key).value)


def both_observations(game: Game, states: State) -> View:
    """What a privileged critic sees: the mover's observation, and then the other player's."""
    movers, observe = jax.vmap(game.mover)(states), jax.vmap(game.observe)
    both = jnp.concatenate([observe(states, movers), observe(states, 1 - movers)], -1)
    return View(both, jax.vmap(game.view)(states).legal)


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
