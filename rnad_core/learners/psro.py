"""Policy-space response oracles (Lanctot et al., 2017, arXiv 1711.00832), with a Nash meta-solver.

An iteration learns a response to the population's equilibrium mixture, plays it against each
member, and adds it. A checkpoint holds one network, so another one imitates the mixture.
"""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from rnad_core.batch import Batch
from rnad_core.devices import lazy_cond
from rnad_core.errors import RnadError
from rnad_core.learners.parts.optimizers import Trained
from rnad_core.learners.parts.replay import Replay
from rnad_core.learners.parts.responding import Responding, RespondingSettings
from rnad_core.settings import Range
from rnad_core.solvers.metagame import nash_mixture
from rnad_core.types import GameInfo

_DRAWS = 4
"""The members that one batch meets. Each costs a pass through the network."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class PsroSettings(RespondingSettings):
    population: Annotated[int, Range(2, 256)] = 64
    """Once it is full, a new member replaces the one with the least share."""
    response_updates: Annotated[int, Range(1, 10**6)]
    match_updates: Annotated[int, Range(1, 10**6)]
    """For each pair in the table of payoffs."""

    @classmethod
    def defaults(cls, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        updates = min(given["updates"], 10**7)
        own = {
            "response_updates": max(20, updates // 80),
            "match_updates": max(1, updates // 1_600),
        }
        return super().defaults(given, game) | own

    def check_against(self, game: GameInfo) -> None:
        super().check_against(game)
        if self.unroll:
            raise RnadError("unroll: a payoff is a mean over whole games; remove this key")


class Population(NamedTuple):
    members: Any
    """Their weights, stacked."""
    size: jax.Array
    payoffs: jax.Array
    """What each member earns from each other, over both seats."""
    mixture: jax.Array

    def member(self, number: jax.Array) -> Any:
        return jax.tree.map(lambda stacked: stacked[number], self.members)

    def joined_by(self, weights: Any, earned: jax.Array) -> "Population":
        place = jnp.where(self.size < len(earned), self.size, self.mixture.argmin())
        size, earned = jnp.minimum(self.size + 1, len(earned)), earned.at[place].set(0.0)
        members = jax.tree.map(lambda x, new: x.at[place].set(new), self.members, weights)
        payoffs = self.payoffs.at[place].set(earned).at[:, place].set(-earned)
        return Population(members, size, payoffs, nash_mixture(payoffs, size))


class PsroState(NamedTuple):
    update: jax.Array
    clock: jax.Array
    """The updates made in this iteration."""
    response: Trained
    earned: jax.Array
    """By the response, from each member."""
    population: Population
    average: Trained
    replay: Replay


class Psro(Responding):
    Settings = PsroSettings
    settings: PsroSettings

    def init(self, weights: Any, key: jax.Array) -> PsroState:
        most, zero, fresh = self.settings.population, jnp.int32(0), Trained.of(weights)
        members = jax.tree.map(lambda x: jnp.broadcast_to(x, (most, *x.shape)), weights)
        alone = Population(members, zero + 1, jnp.zeros((most, most)), jax.nn.one_hot(0, most))
        return PsroState(zero, zero, fresh, jnp.zeros(most), alone, fresh, self.empty_replay())

    def behaviour(self, state: PsroState) -> Any:
        epsilon = self.settings.epsilon * (self._rival(state.clock) < 0)
        return self.exploring(self.agent(state.response.weights, greedy=True), epsilon)

    def opponent(self, state: PsroState, key: jax.Array) -> Any:
        population, rival = state.population, self._rival(state.clock)
        drawn = jax.random.choice(key, len(state.earned), (_DRAWS,), p=population.mixture)
        members = map(population.member, jnp.where(rival < 0, drawn, rival))
        agents = [self.agent(weights, greedy=True) for weights in members]
        return self.mixture(agents, jnp.full(_DRAWS, 1 / _DRAWS))

    def update(self, state: PsroState, batch: Batch) -> tuple[PsroState, dict[str, Any]]:
        rival, population = self._rival(state.clock), state.population
        response, metrics = self.respond(state.response, batch)
        response = optax.tree.where(rival < 0, response, state.response)

        records = batch.map_views(self.stored), batch.behaviour_policy
        replay = state.replay.add(records, batch.opposing & (rival < 0))
        average, of_average = self.imitate(state.average, replay, batch.key, state.update)

        share = _mean_return(batch) / self.settings.match_updates
        earned = state.earned + share * jax.nn.one_hot(rival, len(state.earned))
        is_over = self._rival(state.clock + 1) == population.size
        population = lazy_cond(
            is_over, lambda: state.population.joined_by(response.weights, earned), population
        )
        clock, earned = (state.clock + 1) * ~is_over, earned * ~is_over
        after = PsroState(state.update + 1, clock, response, earned, population, average, replay)
        sizes = {"population": population.size, "support": jnp.sum(population.mixture > 0)}
        return after, metrics | of_average | sizes

    def _rival(self, clock: jax.Array) -> jax.Array:
        """The member that the response is measured against. Negative while it still learns."""
        return (clock - self.settings.response_updates) // self.settings.match_updates


def _mean_return(batch: Batch) -> jax.Array:
    """The learner's, which has the first seat in the even columns."""
    columns = jnp.arange(len(batch.truncated))
    total = batch.sum(batch.reward[:, columns, columns % 2], batch.valid)
    return total / batch.sum(1.0, jnp.ones_like(batch.truncated))
