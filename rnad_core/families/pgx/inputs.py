"""An agent that reads pgx's own observation, in a poker game that shows the information state."""

import dataclasses

import jax

from rnad_core.agents.network import NetworkAgent, Wrapped
from rnad_core.family import Family
from rnad_core.types import GameInfo, Signature, View


@dataclasses.dataclass(frozen=True)
class RecallFamily(Family):
    observed: Signature
    """Of the game that shows only the observation, with which the information state begins."""

    def adapt(self, agent: NetworkAgent, game: GameInfo) -> Wrapped | None:
        return _OnObservation(agent) if agent.signature == self.observed else None


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class _OnObservation(Wrapped):
    agent: NetworkAgent

    def shown(self, view: View) -> View:
        (size,) = self.agent.signature.observation_shape
        return view._replace(observation=view.observation[..., :size])
