"""One turn across a batch of games: each mover's agent thinks, and an action is drawn."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.agents.base import Agent, is_cheap, is_reactive, shown_to
from rnad_core.chunks import Chunks, representatives
from rnad_core.rollout.base import Lineup
from rnad_core.sums import running_total, total
from rnad_core.types import Memory, View, select, take

_CHUNK = 64
_MANY_ACTIONS, _BLOCK = 256, 32


class Asked(NamedTuple):
    memories: tuple[Memory, ...]
    view: View
    mover: Int[Array, " B"]


class Thought(NamedTuple):
    policy: Float[Array, "B A"]
    memories: tuple[Memory, ...]


def initial_memories(agents: Lineup, players: int, games: int) -> tuple[Memory, ...]:
    """One memory for each seat, even when a single agent takes them all."""
    return tuple(agents[seat % len(agents)].initial_memory(games) for seat in range(players))


def think(
    agents: Lineup,
    asked: Asked,
    key: PRNGKeyArray,
    live: Bool[Array, " B"] | bool = True,
    slots: int | None = None,
) -> Thought:
    """Each mover's policy. Only the mover's memory advances, and only in the live games.

    Given the game's number of `slots`, a costly agent is asked only where it is to move, and only
    once for each distinct view if it has no memory. Otherwise all are asked about every game.
    """
    answers, view = [], asked.view.built()
    for seat, agent in enumerate(agents):
        wanted, memory = live & (asked.mover % len(agents) == seat), asked.memories[seat]
        if len(agents) == 1:
            memory = select(asked.mover == 0, memory, asked.memories[-1])
        if slots is None or is_cheap(agent):
            answers.append(agent.act(shown_to(agent, view, wanted), memory, key))
        else:
            answers.append(_ask_where(agent, asked.view, memory, wanted, key, slots))
    return _joined(answers, asked, live)


def think_in_halves(
    live: Bool[Array, " B"], agents: Lineup, asked: Asked, key: PRNGKeyArray
) -> tuple[Thought, Bool[Array, " B"]]:
    """`think` in fixed shapes for a GPU. It also returns the games that it served.

    Each of two agents takes up to half of the batch, and its other games wait. That puts them out
    of step with the rest, so from then on the agents have about half each.
    """
    if len(agents) == 1 or all(map(is_cheap, agents)):
        return think(agents, asked, key, live), live
    answers, served, half = [], jnp.zeros_like(live), -(-len(live) // 2)
    for seat, agent in enumerate(agents):
        wanted = live & (asked.mover == seat)
        place, own = jnp.cumsum(wanted) - 1, jnp.argsort(~wanted)[:half]
        view, memory = take((asked.view, asked.memories[seat]), own)
        answer = agent.act(shown_to(agent, view.built(), wanted[own]), memory, key)
        answers.append(take(answer, place.clip(0, half - 1)))
        served |= wanted & (place < half)
    return _joined(answers, asked, served), served


def _joined(answers: list[tuple[Array, Memory]], asked: Asked, live: Array | bool) -> Thought:
    advanced = tuple(
        select(live & (asked.mover == seat), answers[seat % len(answers)][1], memory)
        for seat, memory in enumerate(asked.memories)
    )
    return Thought(select(asked.mover == 0, answers[0][0], answers[-1][0]), advanced)


def _ask_where(
    agent: Agent, view: View, memory: Memory, wanted: Array, key: PRNGKeyArray, slots: int
) -> tuple[Float[Array, "B A"], Memory]:
    first = games = jnp.arange(len(wanted))
    if is_reactive(agent) and view.slot is not None:
        first = representatives(view.slot, wanted, slots)

    def act(chunk: tuple[View, Memory, Array]) -> tuple[Array, Memory]:
        return agent.act(chunk[0].built(), chunk[1], jax.random.fold_in(key, chunk[2][0]))

    chunks = Chunks.of(wanted & (first == games), getattr(agent, "chunk", _CHUNK))
    policy, memory = chunks.map(act, (view, memory, games))
    return policy[first], memory


def sample(
    policy: Float[Array, "B A"], legal: Bool[Array, "B A"], draws: Float[Array, " B"]
) -> Int[Array, " B"]:
    """Inverts the cumulative distribution. The action is legal even if the policy is NaN."""
    possible = legal & ~(policy <= 0)
    if policy.shape[-1] < _MANY_ACTIONS:
        return _reached(policy, possible, draws * total(policy))[0]
    # A long cumulative sum is slow, so find the block of actions first.
    padding, games = ((0, 0), (0, -policy.shape[-1] % _BLOCK)), jnp.arange(len(policy))
    policy, possible = (jnp.pad(x, padding).reshape(len(x), -1, _BLOCK) for x in (policy, possible))
    block, rest = _reached(policy.sum(-1), possible.any(-1), draws * policy.sum((-2, -1)))
    return _BLOCK * block + _reached(policy[games, block], possible[games, block], rest)[0]


def _reached(
    mass: Float[Array, "B A"], possible: Bool[Array, "B A"], level: Float[Array, " B"]
) -> tuple[Int[Array, " B"], Float[Array, " B"]]:
    """The last possible entry that begins at or below `level`, and how far below."""
    before = running_total(mass) - mass
    reached = possible & ~(before > level[:, None])
    entry = jnp.max(jnp.where(reached, jnp.arange(mass.shape[-1]), 0), -1)
    return entry, level - jnp.max(jnp.where(reached, before, 0.0), -1)
