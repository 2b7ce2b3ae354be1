"""The search of `lookahead.py`, for a game on the host."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.agents.base import Follower, OnHost
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.search.lookahead import Rollouts, improved
from rnad_core.games.base import HostGame, HostSampler, Turn
from rnad_core.types import Deals, View, take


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
