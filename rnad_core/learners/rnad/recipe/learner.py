"""R-NaD with any of the recipe's changes. With none, it is the published learner."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rnad_core.agents.base import Agent
from rnad_core.agents.baselines.catalog import uniform_policy
from rnad_core.batch import Batch
from rnad_core.games.base import AnyGame
from rnad_core.games.tree.game import TreeGame
from rnad_core.learners.parts.averaging import averaged
from rnad_core.learners.parts.critic import Critic, CriticState
from rnad_core.learners.parts.optimizers import OPTIMIZERS
from rnad_core.learners.rnad import neurd, vtrace
from rnad_core.learners.rnad.learner import Published
from rnad_core.learners.rnad.recipe import force, returns
from rnad_core.learners.rnad.recipe.exact import Levels
from rnad_core.learners.rnad.regularisation import Regularised, log_ratio
from rnad_core.learners.rnad.settings import RnadSettings
from rnad_core.networks.prediction import Frozen, Prediction
from rnad_core.types import Metrics, Weights


class RecipeState(NamedTuple):
    update: Int[Array, ""]
    online: Weights
    target: Weights
    anchor: Frozen
    old_anchor: Frozen
    adam: optax.OptState
    average: Weights | None
    critic: CriticState | None
    reach: Float[Array, " S"] | None
    """The running mean of each view's weight."""


class Targets(NamedTuple):
    value: Float[Array, "T B"]
    td_error: Float[Array, "T B"]
    action_values: Float[Array, "T B A"]
    weight: Float[Array, "T B"]


class Rnad(Published):
    @classmethod
    def prepare(cls, settings: RnadSettings, game: AnyGame) -> Levels | None:
        """Only the exact estimator is given the tree."""
        if settings.estimator == "sampled" or not isinstance(game, TreeGame):
            return None
        return Levels.of(game.exact.tree, game.info.reward_scale if settings.scale_rewards else 1)

    def init(self, weights: Weights, key: PRNGKeyArray) -> RecipeState:
        settings, signature = self.settings, self.game.signature
        is_balanced = settings.estimator == "sampled" and settings.balance
        return RecipeState(
            **super().init(weights, key)._asdict(),
            average=weights if settings.export == "average" else None,
            critic=self.critic.init(key, signature) if settings.has_critic else None,
            reach=jnp.zeros(signature.slots) if is_balanced else None,
        )

    def behaviour(self, state: RecipeState) -> Agent:
        return self.exploring(self.agent(state.online), self.settings.exploration)

    def update(self, state: RecipeState, batch: Batch) -> tuple[RecipeState, Metrics]:
        settings = self.settings
        if settings.estimator == "exact":
            gradient, metrics = jax.grad(self._exact_loss, has_aux=True)(state.online, state)
        elif any(settings.changes()):
            batch = batch.scaled() if settings.scale_rewards else batch
            state, gradient, metrics = self._sampled(state, batch)
        else:
            return super().update(state, batch)
        after = self.step(state, gradient)
        if state.average is not None:
            average = averaged(state.average, after.online, settings.average_rate, state.update)
            after = after._replace(average=average)
        return after, metrics | {"gradient_norm": optax.tree.norm(gradient)}

    def targets(self, batch: Batch, game: Regularised, baseline: Array) -> Targets:
        """`baseline` is a critic's `[T, B, A]` action values, or else the `[T, B, 1]` value."""
        s, value, taken = self.settings, baseline[..., 0], baseline[..., 0]
        if s.has_critic:
            value, taken = jnp.sum(game.policy * baseline, -1), batch.taken(baseline)
        steps, end = vtrace.Steps.of(batch, game, value), batch.bootstrap(value)
        if s.returns == "one_pass":
            target, td_error = returns.one_pass(steps, end, s.trace_lambda, taken)
        else:
            target, td_error = vtrace.vtrace(steps, end, s.trace_lambda, s.c_bar, s.rho_bar)
        q = vtrace.action_values(batch, baseline, game.penalties, td_error)
        weight = neurd.weights(batch) * (returns.opponent_ratio(steps) if s.exploration else 1)
        return Targets(target, td_error, q, weight)

    def penalties(self, update: Array, *policies: Prediction) -> Array:
        """A decaying `η·L(a)`, plus a weak pull towards the uniform policy that never fades."""
        s, (online, anchor, old_anchor) = self.settings, policies
        ratio = log_ratio(online, anchor, old_anchor, self.phase(update)[0])
        penalties = self.decayed(s.eta, s.eta_decay, update) * ratio
        if not s.uniform_penalty:
            return penalties
        log_uniform = jnp.log(jnp.where(online.legal, uniform_policy(online.legal), 1.0))
        pull = self.decayed(s.uniform_penalty, s.uniform_penalty_decay, update)
        return penalties + pull * (online.log_policy - log_uniform)

    def adam(self) -> optax.GradientTransformation:
        return OPTIMIZERS[self.settings.optimizer](**vars(self.settings.adam))

    def descent(self, update: Array, steps: Weights) -> Weights:
        s = self.settings
        if s.learns_value and isinstance(steps, dict) and "value" in steps:
            steps = steps | {"value": optax.tree.scale(s.value_rate, steps["value"])}
        return optax.tree.scale(-self._decayed(s.learning_rate, update), steps)

    @property
    def critic(self) -> Critic:
        return Critic(self.settings)

    def _sampled(self, state: RecipeState, batch: Batch) -> tuple[RecipeState, Weights, Metrics]:
        """The policy's gradient, and the state with its critic and its reach moved on."""
        s, anchors = self.settings, self.anchors(state, batch)
        if state.critic is None:
            baseline = batch.forward(self.network, state.target).value[..., None]
        else:
            baseline = self.critic.action_values(state.critic, batch)

        def loss(online: Prediction) -> tuple[Array, tuple[Metrics, Array, Any]]:
            fixed = jax.lax.stop_gradient(online)
            game = fixed.per_view(partial(self.regularise, state.update), *anchors)
            targets = self.targets(batch, game, baseline)
            weight, reach = targets.weight, state.reach
            if reach is not None:
                weight, reach = returns.balanced(batch, weight, reach, state.update, s.balance)
            advantage = neurd.advantages(targets.action_values, fixed.policy, s.advantage_clip)
            policy_loss = batch.sum(weight * force.policy_loss(online, advantage, s))
            value_loss = batch.mean(targets.td_error**2)
            if s.learns_value:
                value_loss = batch.sum(targets.weight * (online.value - targets.value) ** 2)
            metrics = {"policy_loss": policy_loss, "value_loss": value_loss}
            metrics |= self.measures(batch, fixed, anchors[0])
            return policy_loss + value_loss, (metrics, targets.td_error, reach)

        gradient, (metrics, td_error, reach) = batch.gradient(self.network, state.online, loss)
        critic = state.critic
        if critic is not None:
            rate = self._decayed(s.critic_rate, state.update)
            critic = self.critic.learn(critic, batch, td_error, rate)
        return state._replace(critic=critic, reach=reach), gradient, metrics

    def _exact_loss(self, weights: Weights, state: RecipeState) -> tuple[Array, Metrics]:
        """The policy loss on all of the game's views, with each game counted at its probability."""
        s, views = self.settings, self.table
        assert views is not None
        online = Prediction.of(self.network.apply(weights, views), views.legal)
        fixed = jax.lax.stop_gradient(online)
        anchors = [
            Prediction(self.network.apply(frozen.weights, views), frozen.log_policy, views.legal)
            for frozen in (state.anchor, state.old_anchor)
            if frozen.log_policy is not None
        ]
        penalties = self.penalties(state.update, fixed, *anchors)
        behaviour = (1 - s.exploration) * fixed.policy + s.exploration * uniform_policy(views.legal)
        penalty = jnp.sum(fixed.policy * penalties, -1)
        q, reach = self.prepared.expectation(fixed.policy, behaviour, penalty)
        advantage = neurd.advantages(q - penalties, fixed.policy, s.advantage_clip)
        weight = reach ** (1 - s.balance)
        loss = 2 * jnp.average(force.policy_loss(online, advantage, s), weights=weight)
        measures = {"entropy": fixed.entropy, "kl_to_anchor": fixed.kl(anchors[0])}
        means = {name: jnp.average(x, weights=reach) for name, x in measures.items()}
        return loss, means | {"policy_loss": loss}

    def _decayed(self, rate: float, update: Array) -> Array:
        return self.decayed(rate, self.settings.learning_rate_decay, update)
