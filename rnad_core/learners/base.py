"""What a learner is."""

import dataclasses
import inspect
from collections.abc import Sequence
from typing import Any, ClassVar, TypeAlias

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rnad_core.agents.base import Agent
from rnad_core.agents.network import Exploring, NetworkAgent
from rnad_core.agents.pool import Mixture
from rnad_core.agents.search.critics import Critics, CriticShape
from rnad_core.batch import Batch
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame, State
from rnad_core.learners.settings import RunSettings
from rnad_core.networks.base import Network, blank_view, log_policy
from rnad_core.networks.cost import cost_of
from rnad_core.networks.prediction import Frozen
from rnad_core.types import GameInfo, Metrics, View, Weights, as_pytree, static, take

LearnerState: TypeAlias = Any
"""A `NamedTuple` of arrays and of pytrees of them. It is all that a resumed run needs."""


@dataclasses.dataclass(frozen=True, eq=False)
class Learner:
    """A subclass names its `Settings`, and defines `init` and `update`.

    Its methods are pure, and run under `jit`.
    """

    Settings: ClassVar[type[RunSettings]] = RunSettings
    learns_value: ClassVar[bool] = True
    """Whether the exported network's value is trained, on the rewards of `batch.scaled()`."""

    settings: Any = static()
    game: GameInfo = static()
    table: View | None = None
    """All of the game's views, if `freeze` is to keep a policy for them."""
    prepared: Any = None
    spent: Float[Array, ""] | None = None
    """In an update of a run with a budget of decisions, the share of it used so far."""

    def __init_subclass__(cls) -> None:
        """As a pytree, a learner's arrays enter `jit` as arguments, and not as constants."""
        as_pytree(cls)

    @classmethod
    def prepare(cls, settings: Any, game: AnyGame) -> Any:
        """Any pytree that the learner needs of the game's rules. It becomes `self.prepared`."""

    def init(self, weights: Weights, key: PRNGKeyArray) -> LearnerState:
        """The state before the first update, from the network's first weights."""
        raise NotImplementedError

    def update(self, state: LearnerState, batch: Batch) -> tuple[LearnerState, Metrics]:
        """The next state, and scalars to log. Older weights, or a teacher, may have played."""
        raise NotImplementedError

    def behaviour(self, state: LearnerState) -> Agent:
        """The agent that plays the next batch."""
        return self.agent(state.online)

    def opponent(self, state: LearnerState, key: PRNGKeyArray) -> Agent | None:
        """For a learner that picks its own: the agent in the other seat of the next batch."""

    def starts(self, state: LearnerState, key: PRNGKeyArray) -> State | None:
        """In a game that runs in JAX: a stack of states for the batch's new games to begin from.

        `key` is the batch's, or with `actor_lag` an earlier one's. With `unroll`, a run's
        very first games begin as the rules say.
        """

    def export(self, state: LearnerState) -> NetworkAgent:
        """The agent to evaluate and to keep."""
        return self.agent(getattr(state, self.settings.export))

    def saved_for_search(self, state: LearnerState) -> Critics:
        """What checkpoints keep for search. With no value, it plays its rollouts to the end."""
        return Critics(CriticShape("value") if self.learns_value else None)

    def flops(self, state: LearnerState, decisions: float) -> float:
        """The arithmetic that an update of that many decisions needs, for `rnad bench`."""
        passes = decisions * self.settings.passes(decisions)
        return passes * cost_of(self.network, self.game.signature).flops

    @property
    def network(self) -> Network:
        return self.settings.network

    def agent(self, weights: Weights, *, greedy: bool = False) -> NetworkAgent:
        """It draws from the network's policy, or if `greedy` takes the largest logit."""
        return NetworkAgent(weights, self.network, self.game.signature, greedy=greedy)

    def exploring(self, agent: NetworkAgent, share: float | Float[Array, ""]) -> Agent:
        """With a `share` of its decisions made uniformly at random."""
        return agent if isinstance(share, int | float) and not share else Exploring(agent, share)

    def mixture(self, agents: Sequence[Agent], shares: Float[Array, " K"]) -> Agent:
        """Each game draws one of the agents, who plays all of it."""
        return Mixture(tuple(agents), shares)

    def stored(self, views: View | None = None) -> View:
        """The parts of views that the network reads, for a `Replay`. By default, of a blank one."""
        view = take(blank_view(self.game.signature), 0) if views is None else views
        slot = view.slot if self.network.needs_slots else None
        return View(view.observation, view.legal, slot, action_features=view.action_features)

    def decayed(self, start: float, decay: float, update: Int[Array, ""]) -> Float[Array, ""]:
        """Falls geometrically from `start` to `start * decay` over the run's length, and stays."""
        if decay == 1:
            # A schedule that never reads the length lets a finished run go on.
            return jnp.asarray(start, jnp.float32)
        spent = update / self.settings.updates if self.spent is None else self.spent
        return start * jnp.power(decay, jnp.minimum(spent, 1))

    def freeze(self, weights: Weights) -> Frozen:
        """For weights that seldom change: on a small game, `Batch.forward` then costs nothing."""
        if self.table is None:
            return Frozen(weights, None)
        logits = self.network.apply(weights, self.table).logits
        return Frozen(weights, log_policy(logits, self.table.legal))


def checked_update(learner: Learner, state: Any, batch: Batch) -> tuple[LearnerState, Metrics]:
    result = learner.update(state, batch)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise RnadError("update must return the next state and a dict of metrics; return both")
    return result


def require_learner(name: str, kind: Any) -> None:
    """Refuses what cannot stand in the catalogue."""
    if not (inspect.isclass(kind) and issubclass(kind, Learner)):
        raise RnadError(f"{name} must be a subclass of rnad_core.Learner; make it one")
    for method in ("init", "update"):
        if getattr(kind, method) is getattr(Learner, method):
            raise RnadError(f"{name} has no `{method}`; add it")
    if kind.__init__ is not Learner.__init__:
        raise RnadError(
            f"{name} must not be a dataclass or define __init__; put its keys in `Settings`, and "
            "build the rest in a property"
        )
    if "settings" in vars(kind):
        raise RnadError(f"{name} sets `settings`, which holds a run's; write `Settings = ...`")
    keys = kind.Settings
    is_subclass = inspect.isclass(keys) and issubclass(keys, RunSettings)
    has_fields = is_subclass and inspect.get_annotations(keys)
    if not is_subclass or (has_fields and "__dataclass_fields__" not in vars(keys)):
        raise RnadError(
            f"{name}.Settings must be a subclass of rnad_core.RunSettings, under "
            "@dataclass(frozen=True, kw_only=True); make it so"
        )
