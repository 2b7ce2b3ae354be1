"""Neural fictitious self-play (Heinrich and Silver, 2016, arXiv 1603.01121)."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp

from rnad_core.batch import Batch
from rnad_core.learners.parts.optimizers import Trained
from rnad_core.learners.parts.replay import Replay
from rnad_core.learners.parts.responding import Responding, RespondingSettings
from rnad_core.settings import Range
from rnad_core.types import GameInfo


@dataclasses.dataclass(frozen=True, kw_only=True)
class NfspSettings(RespondingSettings):
    anticipation: Annotated[float, Range(0, 1)] = 0.1
    """The share of games in which the opponent plays the best response, and not the average."""

    @classmethod
    def defaults(cls, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        """The response must keep up with the average, so it takes many small steps."""
        return super().defaults(given, game) | {"batch_size": 64, "minibatch": 128}


class NfspState(NamedTuple):
    update: jax.Array
    response: Trained
    average: Trained
    reservoir: Replay


class Nfsp(Responding):
    Settings = NfspSettings
    settings: NfspSettings

    def init(self, weights: Any, key: jax.Array) -> NfspState:
        fresh = Trained.of(weights)
        return NfspState(jnp.int32(0), fresh, fresh, self.empty_replay())

    def behaviour(self, state: NfspState) -> Any:
        response = self.agent(state.response.weights, greedy=True)
        return self.exploring(response, self.settings.epsilon)

    def opponent(self, state: NfspState, key: jax.Array) -> Any:
        response = self.agent(state.response.weights, greedy=True)
        share = self.settings.anticipation
        return self.mixture([response, self.export(state)], jnp.array([share, 1 - share]))

    def update(self, state: NfspState, batch: Batch) -> tuple[NfspState, dict[str, Any]]:
        keep_key, sample_key = jax.random.split(batch.key)
        # The average is of the responses themselves, without their random moves.
        greedy = jax.nn.one_hot(batch.behaviour_policy.argmax(-1), self.game.signature.actions)
        records = batch.map_views(self.stored), greedy
        reservoir = state.reservoir.add_to_reservoir(records, batch.own, keep_key)
        response, of_response = self.respond(state.response, batch)
        average, of_average = self.imitate(state.average, reservoir, sample_key, state.update)
        return NfspState(state.update + 1, response, average, reservoir), of_response | of_average
