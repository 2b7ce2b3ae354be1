"""An agent that reads pgx's own observation, in a poker game that shows the information state."""

import dataclasses

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.agents.base import Reactive
from rnad_core.agents.network import NetworkAgent
from rnad_core.catalog.games import own_game
from rnad_core.types import GameInfo, Memory, View


def from_observation(agent: NetworkAgent, info: GameInfo) -> Reactive | None:
    """The information state begins with the observation."""
    fits = agent.signature == own_game(info.name).info.signature != info.signature
    return _OnObservation(agent) if fits else None


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class _OnObservation(Reactive):
    agent: NetworkAgent

    def policy(self, view: View) -> Float[Array, "B A"]:
        return self.agent.policy(self._cut(view))

    def initial_memory(self, games: int) -> Memory:
        return self.agent.initial_memory(games)

    def act(self, view: View, memory: Memory, key: PRNGKeyArray) -> tuple[Array, Memory]:
        return self.agent.act(self._cut(view), memory, key)

    def _cut(self, view: View) -> View:
        (size,) = self.agent.signature.observation_shape
        return view._replace(observation=view.observation[..., :size])
