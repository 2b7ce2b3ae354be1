"""Checks an agent against what matches and training assume of it, by letting it play a little."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from rnad_core.agents.base import Agent
from rnad_core.agents.uniform import Uniform
from rnad_core.catalog.agents import make_agent
from rnad_core.errors import RnadError, surfacing_agent_errors
from rnad_core.games.base import AnyGame
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout
from rnad_core.rollout.decisions import TRUNCATED, Decisions, from_trajectory

_MOST_DECISIONS = 200
"""Each game is cut after this many, which is well past the deployment of a large army."""


def check_agent(game: AnyGame, agent: Any, *, games: int = 8) -> None:
    """Raises an `RnadError` that says what is wrong with the agent, if anything is.

    `agent` is anything that `make_agent` takes. It plays `games` games against `uniform`, twice.
    """
    if faults := list(_faults(game, make_agent(agent, game), games)):
        name = agent if isinstance(agent, str) else "this agent"
        raise RnadError(f"{name} breaks the contract of an agent: {'; '.join(faults)}")


def _faults(game: AnyGame, agent: Agent, games: int) -> Iterator[str]:
    try:
        made, again = _play(game, agent, games), _play(game, agent, games)
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        yield (
            f"playing it raises {type(error).__name__} ({str(error).partition(chr(10))[0][:200]}); "
            "`act` runs under `jit`, and returns a policy [B, A] and a memory of the same shapes"
        )
        return
    if not np.array_equal(made.behaviour, again.behaviour, equal_nan=True):
        yield "the same seed gave other games, so take all chance from the seed"
    policy, legal = (
        np.asarray(x)[made.action != TRUNCATED] for x in (made.behaviour, made.view.legal)
    )
    if policy.shape != legal.shape:
        yield f"its policy must have one number for each of the {legal.shape[-1]:,} actions"
        return
    if not (np.all(policy >= 0) and np.allclose(policy.sum(-1), 1, atol=1e-3)):
        yield "its probabilities must be 0 or more, and sum to 1"
    if np.any(policy[~legal] > 0):
        yield "it must give illegal actions no probability"


@surfacing_agent_errors()
def _play(game: AnyGame, agent: Agent, games: int) -> Decisions:
    agents = (agent, Uniform())[: game.info.players]
    rollout = make_rollout(game, _MOST_DECISIONS, alternate=len(agents) == 2)
    deal_key, key = jax.random.split(jax.random.key(0))
    return from_trajectory(rollout.play(agents, draw_deals(deal_key, games), key))
