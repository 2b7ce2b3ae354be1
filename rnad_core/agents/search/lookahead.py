"""Search with hidden information: the step that training would have made, from far more samples.

This is the update equivalence of Sokota et al. (2023, arXiv 2304.13138), for clear gains only.
Shape letters: `K` candidate moves, `M` sampled states.

Each candidate move is played in the same sampled states, with the same random numbers. The policy
goes on in both seats, each of which sees only its own view of the sample.
"""

import dataclasses
import functools
import math
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.agents.base import Follower, OnHost
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.search.critics import Critics
from rnad_core.games.base import Game, HostGame, HostSampler, Model, State, Turn
from rnad_core.types import Deals, GameInfo, Memory, View, pytree_dataclass, select, static, take

_LARGEST_STEP, _CAUTION = 200.0, 0.1
_STANDARD_ERRORS, _LEAST_MARGIN = 4.5, 2 / 3
_MOST_CANDIDATES, _MOST_PLIES = 16, 40
_FEWEST_VALUES, _FEWEST_RESULTS = 8, 16
"""Fewer samples would often agree by chance. Games' results do so more than a critic's values."""
_LEAST_PRIOR = 1e-4
"""Lets a search choose a move that a rounded or greedy policy never makes."""
_ROLLOUTS_AT_ONCE = 64


@dataclasses.dataclass(frozen=True)
class Rollouts:
    """How a move's simulations are spent."""

    candidates: int
    samples: int
    plies: int

    @classmethod
    def of(cls, simulations: int, game: GameInfo, *, has_critic: bool) -> Self:
        """A short game is played to its end, since a result has no bias."""
        root = max(2, math.isqrt(simulations))
        is_cut = has_critic and game.longest > _MOST_PLIES
        plies = min(max(2, root // 2), _MOST_PLIES) if is_cut else game.longest
        fewest = _FEWEST_VALUES if is_cut else _FEWEST_RESULTS
        affordable = max(2, simulations // fewest)
        candidates = min(root, affordable, game.signature.actions, _MOST_CANDIDATES)
        return cls(candidates, max(fewest, simulations // candidates), plies)

    def likeliest(self, prior: Float[Array, "B A"], legal: Bool[Array, "B A"]) -> Int[Array, "B K"]:
        """With too few legal moves, the likeliest of them is repeated."""
        ranks, moves = jax.lax.top_k(jnp.where(legal, prior, -1.0), self.candidates)
        return jnp.where(ranks >= 0, moves, moves[:, :1])


@jax.jit
@jax.vmap
def improved(
    prior: Float[Array, " A"], moves: Int[Array, " K"], returns: Float[Array, "K M"]
) -> Float[Array, " A"]:
    """`π' ∝ π·exp(η·q)`, where `q` is a move's gain over the policy, moved a margin towards zero.

    The margin grows, and `η` shrinks, with the gain's spread over the samples, however many they
    are. A gain that depends on what is hidden is one that the opponent can turn into a loss: to
    follow it, even if it is exact, unbalances the policy's bluffs.
    """
    is_new = (moves != moves[0]).at[0].set(True)
    prior = prior.at[moves].max(_LEAST_PRIOR)
    gains = returns - jnp.average(returns, 0, is_new * prior[moves])
    mean, spread = gains.mean(-1), gains.std(-1, ddof=1)
    margin = spread * jnp.clip(_STANDARD_ERRORS / math.sqrt(gains.shape[-1]), _LEAST_MARGIN, 1.0)
    clear = mean - jnp.clip(mean, -margin, margin)
    step = 1 / (1 / _LARGEST_STEP + _CAUTION * spread**2)
    return jax.nn.softmax(jnp.log(prior).at[moves].add(is_new * step * clear))


class _Playing(NamedTuple):
    state: State
    going: Bool[Array, " N"]
    earned: Float[Array, " N"]
    ply: Int[Array, ""]


@pytree_dataclass
class Lookahead:
    agent: Any
    critics: Critics
    game: Game
    sampler: Any
    rollouts: Rollouts = static()

    @property
    def chunk(self) -> int:
        """The games to search at once."""
        return max(1, _ROLLOUTS_AT_ONCE // (self.rollouts.candidates * self.rollouts.samples))

    def initial_memory(self, games: int) -> Memory:
        blank = self.sampler.blank() if hasattr(self.sampler, "blank") else None
        return jax.tree.map(lambda x: jnp.broadcast_to(x, (games, *jnp.shape(x))), blank)

    def act(self, view: View, memory: Memory, key: PRNGKeyArray) -> tuple[Array, Memory]:
        if memory is not None:
            memory = jax.vmap(self.sampler.note)(memory, view)
        prior = self.agent.policy(view)
        keys = jax.random.split(key, 1 + len(prior))
        moves = self.rollouts.likeliest(prior, view.legal)
        model = Model(self.agent.policy, self.critics.learned)

        def draw(view: View, record: Memory, key: PRNGKeyArray) -> tuple[State, Array]:
            return self.sampler.draw(view, record, model, key, self.rollouts.samples)

        states, fits = jax.vmap(draw)(view, memory, keys[1:])
        fits &= view.legal.sum(-1) > 1
        returns = self._returns(states, fits, moves, keys[0])
        return select(fits, improved(prior, moves, returns), prior), memory

    def _returns(
        self, samples: State, fits: Bool[Array, " B"], moves: Int[Array, "B K"], key: PRNGKeyArray
    ) -> Float[Array, "B K M"]:
        game, shape = self.game, (*moves.shape, self.rollouts.samples)

        def for_each_move(x: Array) -> Array:
            return jnp.broadcast_to(x[:, None], (*shape, *x.shape[2:])).reshape(-1, *x.shape[2:])

        starts = jax.tree.map(for_each_move, samples)
        searcher = jax.vmap(game.mover)(starts)

        def step(now: _Playing, action: Int[Array, " N"]) -> _Playing:
            keys = jax.random.split(jax.random.fold_in(key, 2 * now.ply), shape[::2])
            state, paid = jax.vmap(game.step)(now.state, action, for_each_move(keys))
            own = jnp.take_along_axis(paid, searcher[:, None], -1)[:, 0] / game.info.reward_scale
            going = now.going & ~jax.vmap(game.ended)(state)
            earned = now.earned + jnp.where(now.going, own, 0.0)
            return _Playing(select(now.going, state, now.state), going, earned, now.ply + 1)

        def follow(now: _Playing) -> _Playing:
            # A race of exponential clocks, so that like positions mostly draw the same action.
            policy = self.agent.policy(jax.vmap(game.view)(now.state))
            noise_key, size = jax.random.fold_in(key, 2 * now.ply + 1), policy.shape[-1]
            clocks = jax.random.exponential(noise_key, (*shape[::2], size)) + 1e-30
            return step(now, jnp.argmax(policy / for_each_move(clocks), -1))

        going = jnp.repeat(fits, shape[1] * shape[2])
        first = _Playing(starts, going, jnp.zeros(going.shape), jnp.int32(0))
        end = jax.lax.while_loop(
            lambda now: now.going.any() & (now.ply < self.rollouts.plies),
            follow,
            step(first, jnp.repeat(moves, shape[2])),
        )
        if self.rollouts.plies == game.info.longest:
            return end.earned.reshape(shape)
        side = jnp.where(jax.vmap(game.mover)(end.state) == searcher, 1.0, -1.0)
        value = side * self.critics.value(self.agent, game, end.state)
        return (end.earned + jnp.where(end.going, value, 0.0)).reshape(shape)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class HostLookahead(OnHost):
    agent: NetworkAgent
    game: HostGame
    sampler: HostSampler
    rollouts: Rollouts
    unit: float
    """The payoff that a value of one stands for."""
    name = "a search"

    def follow(self, deals: Deals, key: PRNGKeyArray) -> Follower:
        rng = np.random.default_rng([*np.asarray(jax.random.key_data(key)), 1])
        batch = self.game.deal(np.asarray(deals))
        return Follower(batch, functools.partial(self.policy, batch, rng=rng))

    def policy_at(self, position: Any, seed: int) -> Float[np.ndarray, " A"]:
        batch = position.batch()
        return self.policy(batch, batch.turn(), 0, np.random.default_rng(seed))

    def policy(self, batch: Any, turn: Turn, row: int, rng: np.random.Generator) -> Any:
        """In one of the turn's games."""
        view, samples = take(turn.view, [row]), self.rollouts.samples
        prior, _ = _judge(self.agent, view)
        if view.legal.sum() == 1:
            return np.asarray(prior)[0]
        moves = np.asarray(self.rollouts.likeliest(prior, view.legal))[0]
        tried, place = np.unique(moves, return_inverse=True)
        worlds = self.sampler(batch, turn.games[row], samples, len(tried), rng)
        returns = self._returns(worlds, np.repeat(tried, samples), turn.mover[row], rng)
        by_move = returns.reshape(-1, samples)[place]
        return np.asarray(improved(prior, moves[None], by_move[None]))[0]

    def _returns(self, worlds: Any, moves: np.ndarray, seat: int, rng: np.random.Generator) -> Any:
        rollouts, info = self.rollouts, self.game.info
        worlds.turn()
        earned = worlds.step(moves)[:, seat].astype(float)
        for ply in range(1, rollouts.plies + 1):
            if (turn := worlds.turn()) is None:
                break
            # Every call has one size, so that one program serves.
            rows = np.arange(rollouts.candidates * rollouts.samples) % len(turn.games)
            judged = jax.device_get(_judge(self.agent, take(turn.view, rows)))
            policy, value = take(judged, slice(len(turn.games)))
            if ply == rollouts.plies:
                earned[turn.games] += self.unit * np.where(turn.mover == seat, value, -value)
                break
            noise = rng.gumbel(size=(rollouts.samples, policy.shape[-1]))
            actions = np.argmax(policy * np.exp(noise[turn.games % rollouts.samples]), -1)
            earned[turn.games] += worlds.step(actions)[:, seat]
        return earned / info.reward_scale


@jax.jit
def _judge(agent: NetworkAgent, view: View) -> tuple[Float[Array, "B A"], Float[Array, " B"]]:
    return agent.policy(view), agent.network.apply(agent.weights, view).value
