"""What the actor-critic and PPO share: their targets, their loss, and the step that follows."""

import dataclasses
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from rnad_core.agents.base import Agent
from rnad_core.batch import Batch
from rnad_core.learners.base import Learner
from rnad_core.learners.parts.advantages import advantages, importance_ratio
from rnad_core.learners.parts.optimizers import OPTIMIZERS
from rnad_core.learners.parts.schedules import averaged, decayed
from rnad_core.learners.settings import RunSettings, Unused, unless
from rnad_core.networks.prediction import Prediction
from rnad_core.settings import Amount, Bound, Rate, Share
from rnad_core.types import GameInfo, Metrics, Weights


@dataclasses.dataclass(frozen=True, kw_only=True)
class PolicyGradientSettings(RunSettings):
    export: Literal["online", "average"] = "online"
    average_rate: Rate
    discount: Share
    gae_lambda: Share
    entropy_bonus: Amount
    value_weight: Amount = 0.5
    normalise_advantages: bool = True
    exploration: Share
    max_gradient_norm: Bound = 0.5
    optimizer: Literal["adam", "soap"] = "adam"
    learning_rate_decay: Rate = 1.0
    entropy_decay: Rate = 1.0

    def unused(self, game: GameInfo) -> Unused:
        is_averaged = self.export == "average"
        return super().unused(game) | unless(is_averaged, "export: average", "average_rate")


class Targets(NamedTuple):
    advantage: Float[Array, "T B"]
    value: Float[Array, "T B"]
    log_prob: Float[Array, "T B"]
    """Of the action taken, under the weights before the update."""
    correction: Float[Array, "T B"]
    """`π/μ`, for moves that another policy made, such as the random ones."""


class PolicyGradientState(NamedTuple):
    update: Int[Array, ""]
    online: Weights
    average: Weights | None
    magnet: Weights | None
    optimizer: optax.OptState
    seed: UInt32[Array, " 2"]

    @property
    def key(self) -> PRNGKeyArray:
        return jax.random.fold_in(jax.random.wrap_key_data(self.seed), self.update)


class PolicyGradient(Learner):
    settings: PolicyGradientSettings

    def init(self, weights: Weights, key: PRNGKeyArray) -> PolicyGradientState:
        average = weights if self.settings.export == "average" else None
        optimizer, seed = self._optimizer.init(weights), jax.random.key_data(key)
        return PolicyGradientState(jnp.int32(0), weights, average, None, optimizer, seed)

    def behaviour(self, state: PolicyGradientState) -> Agent:
        return self.exploring(self.agent(state.online), self.settings.exploration)

    def targets(self, batch: Batch, before: Prediction) -> Targets:
        settings, before = self.settings, jax.lax.stop_gradient(before)
        ratio = importance_ratio(batch, before.log_prob)
        advantage = advantages(
            batch.scaled(),
            before.value,
            ratio,
            discount=settings.discount,
            gae_lambda=settings.gae_lambda,
        )
        value = before.value + jnp.minimum(1, ratio) * advantage
        if settings.normalise_advantages:
            advantage -= batch.mean(advantage)
            advantage /= jnp.sqrt(batch.mean(advantage**2)) + 1e-8
        return Targets(advantage, value, before.log_prob, ratio)

    def loss(
        self, batch: Batch, online: Prediction, targets: Targets, update: Array, clip: float
    ) -> tuple[Array, Metrics]:
        """PPO's clipped surrogate. At the weights that made `targets` it is the policy gradient."""
        settings = self.settings
        ratio = jnp.exp(jnp.where(batch.own, online.log_prob - targets.log_prob, 0.0))
        clipped = jnp.clip(ratio, 1 - clip, 1 + clip)
        gain = jnp.minimum(ratio * targets.advantage, clipped * targets.advantage)
        metrics = {
            "policy_loss": -batch.mean(targets.correction * gain),
            "value_loss": batch.mean((online.value - targets.value) ** 2),
            "entropy": batch.mean(online.entropy),
        }
        bonus = decayed(settings.entropy_bonus, settings.entropy_decay, update, settings.updates)
        total = metrics["policy_loss"] + settings.value_weight * metrics["value_loss"]
        return total - bonus * metrics["entropy"], metrics

    def descend(
        self, state: PolicyGradientState, gradient: Weights, metrics: Metrics
    ) -> tuple[PolicyGradientState, Metrics]:
        settings = self.settings
        steps, optimizer = self._optimizer.update(gradient, state.optimizer)
        rate = decayed(
            settings.learning_rate, settings.learning_rate_decay, state.update, settings.updates
        )
        online = optax.tree.add_scale(state.online, -rate, steps)
        measured = metrics | {"gradient_norm": optax.tree.norm(gradient)}
        return state._replace(online=online, optimizer=optimizer), measured

    def finish(self, state: PolicyGradientState) -> PolicyGradientState:
        average = state.average
        if average is not None:
            average = averaged(average, state.online, self.settings.average_rate, state.update)
        return state._replace(update=state.update + 1, average=average)

    @property
    def _optimizer(self) -> optax.GradientTransformation:
        clip = optax.clip_by_global_norm(self.settings.max_gradient_norm)
        return optax.chain(clip, OPTIMIZERS[self.settings.optimizer]())
