"""Auxiliaries: what a game trains beside any learner, on that learner's own batches."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from rnad_core.agents.base import Agent
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.search.critics import Critics
from rnad_core.batch import Batch
from rnad_core.games.base import Game, State
from rnad_core.learners.base import Learner, LearnerState, checked_update
from rnad_core.learners.settings import RunSettings, Unused, unless
from rnad_core.rollout.base import RolloutOptions
from rnad_core.settings import keys_of
from rnad_core.types import GameInfo, Metrics, Weights


@dataclasses.dataclass(frozen=True)
class Auxiliary:
    """Its methods are pure, and run under `jit`. Its batches offer `privileged`."""

    Settings: ClassVar[type]
    """A frozen dataclass, whose fields join the run's keys. At zero, the first turns it off."""

    learner: Learner
    game: Game

    @classmethod
    def defaults(cls, run: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        """Of its own keys, from the run's other keys."""
        return {}

    @classmethod
    def check(cls, settings: Any, game: GameInfo) -> None:
        """Refuses a run that it cannot serve. The message begins with the key."""

    @classmethod
    def is_on(cls, settings: RunSettings) -> bool:
        return bool(getattr(settings, keys_of(cls.Settings)[0]))

    def init(self, weights: Weights, key: PRNGKeyArray) -> Any:
        """Its first state, from the network's first weights."""
        raise NotImplementedError

    def update(self, state: Any, batch: Batch, update: Int[Array, ""]) -> tuple[Any, Metrics]:
        raise NotImplementedError

    def starts(self, state: Any, key: PRNGKeyArray) -> State | None:
        """As a learner's."""

    def export(self, state: Any) -> dict[str, Weights]:
        """The top-level weights of the network that it trains in the learner's place."""
        return {}

    def saved_for_search(self, state: Any) -> Weights | None:
        """Weights for checkpoints to keep, which the game's sampler is given."""

    def flops(self, state: Any, decisions: float) -> float:
        """As a learner's."""
        return 0


@functools.cache
def with_keys_of(kind: Any, *auxiliaries: Any) -> type[RunSettings]:
    """A learner's settings, with those of the auxiliaries."""
    bases: list[Any] = [kind, *(x.Settings for x in auxiliaries)]

    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Settings(*bases):  # type: ignore[misc]
        @property
        def auxiliaries(self) -> list[str]:
            return [keys_of(x.Settings)[0] for x in auxiliaries if x.is_on(self)]

        @property
        def rollout_options(self) -> RolloutOptions:
            options = super().rollout_options
            return options._replace(privileged=True) if self.auxiliaries else options

        def unused(self, game: GameInfo) -> Unused:
            unused = super().unused(game)
            for auxiliary in auxiliaries:
                switch, *others = keys_of(auxiliary.Settings)
                unused |= unless(auxiliary.is_on(self), switch, *others)
            return unused

        def check_against(self, game: GameInfo) -> None:
            super().check_against(game)
            for auxiliary in (x for x in auxiliaries if x.is_on(self)):
                auxiliary.check(self, game)

    return Settings if auxiliaries else kind


class States(NamedTuple):
    update: Int[Array, ""]
    learner: LearnerState
    auxiliaries: dict[str, Any]


class WithAuxiliaries(Learner):
    """To the training loop it is one learner. `prepared` is the real one, and the game."""

    @property
    def inner(self) -> Learner:
        return dataclasses.replace(self.prepared[0], spent=self.spent)

    @property
    def auxiliaries(self) -> dict[str, Auxiliary]:
        kinds, game = self.game.family.auxiliaries, self.prepared[1]
        return {name: x(self.inner, game) for name, x in kinds.items() if x.is_on(self.settings)}

    def init(self, weights: Weights, key: PRNGKeyArray) -> States:
        own = {name: x.init(weights, key) for name, x in self.auxiliaries.items()}
        return States(jnp.int32(0), self.inner.init(weights, key), own)

    def update(self, state: States, batch: Batch) -> tuple[States, Metrics]:
        state, metrics = self.update_learner(state, batch)
        state, more = self.update_auxiliaries(state, batch)
        return state, metrics | more

    def update_learner(self, state: States, batch: Batch) -> tuple[States, Metrics]:
        learned, metrics = checked_update(self.inner, state.learner, batch)
        return state._replace(learner=learned), metrics

    def update_auxiliaries(self, state: States, batch: Batch) -> tuple[States, Metrics]:
        own, metrics = {}, Metrics()
        for name, auxiliary in self.auxiliaries.items():
            own[name], more = auxiliary.update(state.auxiliaries[name], batch, state.update)
            metrics |= more
        return States(state.update + 1, state.learner, own), metrics

    def behaviour(self, state: States) -> Agent:
        return self.inner.behaviour(state.learner)

    def starts(self, state: States, key: PRNGKeyArray) -> State | None:
        offered = (x.starts(state.auxiliaries[name], key) for name, x in self.auxiliaries.items())
        return next((x for x in offered if x is not None), None)

    def export(self, state: States) -> NetworkAgent:
        agent = self.inner.export(state.learner)
        for name, auxiliary in self.auxiliaries.items():
            if own := auxiliary.export(state.auxiliaries[name]):
                agent = dataclasses.replace(agent, weights=agent.weights | own)
        return agent

    def saved_for_search(self, state: States) -> Critics:
        saved = {x: y.saved_for_search(state.auxiliaries[x]) for x, y in self.auxiliaries.items()}
        learned = {name: weights for name, weights in saved.items() if weights is not None}
        return dataclasses.replace(self.inner.saved_for_search(state.learner), learned=learned)

    def flops(self, state: States, decisions: float) -> float:
        own = (x.flops(state.auxiliaries[name], decisions) for name, x in self.auxiliaries.items())
        return self.inner.flops(state.learner, decisions) + sum(own)


class _LearnerStep(WithAuxiliaries):
    update = WithAuxiliaries.update_learner


class _AuxiliaryStep(WithAuxiliaries):
    update = WithAuxiliaries.update_auxiliaries


def steps_of(learner: Learner) -> list[Learner]:
    """Their updates, one after another, are the learner's. A core can compile each apart."""
    if not isinstance(learner, WithAuxiliaries):
        return [learner]
    return [kind(**vars(learner)) for kind in (_LearnerStep, _AuxiliaryStep)]
