"""An agent that reads pgx's own observation, in a poker game that shows the information state."""

import dataclasses

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.agents.base import Reactive
from rnad_core.agents.network import NetworkAgent
from rnad_core.family import Family
from rnad_core.types import GameInfo, Memory, Signature, View


@dataclasses.dataclass(frozen=True)
class RecallFamily(Family):
    observed: Signature
    """Of the game that shows only the observation, with which the information state begins."""

    def adapt(self, agent: NetworkAgent, game: GameInfo) -> Reactive | None:
        return _OnObservation(agent) if agent.signature == self.observed else None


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
