"""What the actor-critic and PPO share: their targets, their loss, and the step that follows."""

import dataclasses
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from rnad_core.agents.base import Agent
from rnad_core.agents.search.critics import Critics
from rnad_core.batch import Batch
from rnad_core.learners.base import Learner
from rnad_core.learners.parts.critic import CriticSettings, CriticTrainer
from rnad_core.learners.parts.optimizers import OPTIMIZERS, Trained, averaged, norm
from rnad_core.learners.parts.transitions import advantages, importance_ratio
from rnad_core.learners.settings import Unused, unless
from rnad_core.networks.prediction import Prediction
from rnad_core.settings import Amount, Bound, Rate, Share
from rnad_core.sums import total
from rnad_core.types import GameInfo, Metrics, Weights


@dataclasses.dataclass(frozen=True, kw_only=True)
class PolicyGradientSettings(CriticSettings):
    export: Literal["online", "average"] = "online"
    average_rate: Rate
    discount: Share
    gae_lambda: Share
    entropy_bonus: Amount
    value_weight: Amount = 0.5
    normalise_advantages: bool = True
    exploration: Share
    max_gradient_norm: Bound = 0.5
    learning_rate_decay: Rate = 1.0
    entropy_decay: Rate = 1.0

    def unused(self, game: GameInfo) -> Unused:
        return (
            super().unused(game)
            | unless(self.export == "average", "export: average", "average_rate")
            | unless(not self.has_critic, "critic: none", "value_weight")
        )


class Targets(NamedTuple):
    advantage: Float[Array, "T B"]
    value: Float[Array, "T B"]
    """What the network's value regresses to. With the privileged critic, that one's TD error."""
    log_prob: Float[Array, "T B"]
    """Of the action taken, under the weights before the update."""
    correction: Float[Array, "T B"]
    """`π/μ`, for moves that another policy made, such as the random ones."""
    draw_error: Float[Array, "T B"]


class PolicyGradientState(NamedTuple):
    update: Int[Array, ""]
    online: Weights
    average: Weights | None
    magnet: Weights | None
    optimizer: optax.OptState
    seed: UInt32[Array, " 2"]
    critic: Trained | None

    @property
    def key(self) -> PRNGKeyArray:
        return jax.random.fold_in(jax.random.wrap_key_data(self.seed), self.update)


class PolicyGradient(Learner):
    settings: PolicyGradientSettings

    def init(self, weights: Weights, key: PRNGKeyArray) -> PolicyGradientState:
        average = weights if self.settings.export == "average" else None
        optimizer, seed = self._optimizer.init(weights), jax.random.key_data(key)
        critic = self._critic.init(key)
        return PolicyGradientState(jnp.int32(0), weights, average, None, optimizer, seed, critic)

    def behaviour(self, state: PolicyGradientState) -> Agent:
        return self.exploring(self.agent(state.online), self.settings.exploration)

    def targets(self, state: PolicyGradientState, batch: Batch, before: Prediction) -> Targets:
        settings, before = self.settings, jax.lax.stop_gradient(before)
        ratio = importance_ratio(batch, before.log_prob)
        discount, gae_lambda, batch = settings.discount, settings.gae_lambda, batch.scaled()
        draw_error = jnp.zeros_like(ratio)
        if state.critic is None:
            advantage = advantages(
                batch, before.value, ratio, discount=discount, gae_lambda=gae_lambda
            )
            value = before.value + jnp.minimum(1, ratio) * advantage
        else:
            q, draw_error, bonus = self._critic.assess(state.critic, batch, gae_lambda)
            # A fixed opponent's policy is known only as the one that played.
            policy = jnp.where(batch.opposing[..., None], batch.behaviour_policy, before.policy)
            mean, taken = total(policy * q), batch.taken(jnp.broadcast_to(q, policy.shape))
            kept = gae_lambda * jnp.minimum(1, ratio)
            returns = batch.returns(mean, discount=discount, trace=kept, action_value=taken)
            advantage, value = returns - mean + bonus, returns - taken
        if settings.normalise_advantages:
            advantage -= batch.mean(advantage)
            advantage /= jnp.sqrt(batch.mean(advantage**2)) + 1e-8
        return Targets(advantage, value, before.log_prob, ratio, draw_error)

    def loss(
        self, batch: Batch, online: Prediction, targets: Targets, update: Array, clip: float
    ) -> tuple[Array, Metrics]:
        """PPO's clipped surrogate. At the weights that made `targets` it is the policy gradient."""
        settings = self.settings
        ratio = jnp.exp(jnp.where(batch.own, online.log_prob - targets.log_prob, 0.0))
        clipped = jnp.clip(ratio, 1 - clip, 1 + clip)
        gain = jnp.minimum(ratio * targets.advantage, clipped * targets.advantage)
        error = targets.value - (0.0 if settings.has_critic else online.value)
        metrics = {
            "policy_loss": -batch.mean(targets.correction * gain),
            "value_loss": batch.mean(error**2),
            "entropy": batch.mean(online.entropy),
        }
        bonus = self.decayed(settings.entropy_bonus, settings.entropy_decay, update)
        loss = metrics["policy_loss"]
        if not settings.has_critic:
            loss += settings.value_weight * metrics["value_loss"]
        return loss - bonus * metrics["entropy"], metrics

    def descend(
        self, state: PolicyGradientState, gradient: Weights, metrics: Metrics
    ) -> tuple[PolicyGradientState, Metrics]:
        settings = self.settings
        steps, optimizer = self._optimizer.update(gradient, state.optimizer)
        rate = self.decayed(settings.learning_rate, settings.learning_rate_decay, state.update)
        online = optax.tree.add_scale(state.online, -rate, steps)
        measured = metrics | {"gradient_norm": norm(gradient)}
        return state._replace(online=online, optimizer=optimizer), measured

    def finish(
        self, state: PolicyGradientState, batch: Batch, targets: Targets
    ) -> PolicyGradientState:
        """Moves the average and the critic on, once for each batch."""
        settings, average, critic = self.settings, state.average, state.critic
        if average is not None:
            average = averaged(average, state.online, settings.average_rate, state.update)
        if critic is not None:
            rate = self.decayed(settings.critic_rate, settings.learning_rate_decay, state.update)
            critic = self._critic.learn(critic, batch, targets.value, targets.draw_error, rate)
        return state._replace(update=state.update + 1, average=average, critic=critic)

    def saved_for_search(self, state: PolicyGradientState) -> Critics:
        return self._critic.saved(state.critic)

    def flops(self, state: PolicyGradientState, decisions: float) -> float:
        return super().flops(state, decisions) + self._critic.flops(state.critic, decisions)

    @property
    def _critic(self) -> CriticTrainer:
        return CriticTrainer(self.settings, self.game)

    @property
    def _optimizer(self) -> optax.GradientTransformation:
        clip = optax.clip_by_global_norm(self.settings.max_gradient_norm)
        return optax.chain(clip, OPTIMIZERS[self.settings.optimizer]())
