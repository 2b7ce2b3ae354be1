"""R-NaD with any of the recipe's changes. With none, it is the published learner."""

from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rnad_core import devices
from rnad_core.agents.base import Agent
from rnad_core.agents.search.critics import Critics
from rnad_core.agents.uniform import uniform_policy
from rnad_core.batch import Batch
from rnad_core.families.armies import deployment
from rnad_core.families.armies.layout_critic import LayoutCritic
from rnad_core.games.base import AnyGame, State
from rnad_core.games.tree.game import TreeGame
from rnad_core.learners.parts.averaging import averaged
from rnad_core.learners.parts.belief import first_belief, learn_belief
from rnad_core.learners.parts.critic import Critic, CriticState
from rnad_core.learners.parts.optimizers import OPTIMIZERS
from rnad_core.learners.rnad import neurd, vtrace
from rnad_core.learners.rnad.learner import Published
from rnad_core.learners.rnad.recipe import force, returns
from rnad_core.learners.rnad.recipe.exact import Levels
from rnad_core.learners.rnad.regularisation import Regularised, log_ratio, regularised
from rnad_core.learners.rnad.settings import RnadSettings
from rnad_core.networks.prediction import Frozen, Prediction
from rnad_core.networks.squares import SquareNet
from rnad_core.sums import total
from rnad_core.types import Metrics, Weights

_FORGETTING = 4
"""A game's weight in the layout critic falls by a factor of e, this many times in a run."""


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
    layout_critic: LayoutCritic | None
    belief: CriticState | None


class Targets(NamedTuple):
    value: Float[Array, "T B"]
    td_error: Float[Array, "T B"]
    critic_error: Float[Array, "T B"]
    action_values: Float[Array, "T B A"]
    weight: Float[Array, "T B"]


class Rnad(Published):
    @classmethod
    def prepare(cls, settings: RnadSettings, game: AnyGame) -> Levels | AnyGame | None:
        """Only the exact estimator is given the tree. Deployment needs the rules."""
        if settings.estimator == "sampled" or not isinstance(game, TreeGame):
            return game if settings.deployment_games else None
        return Levels.of(game.exact.tree, game.info.reward_scale if settings.scale_rewards else 1)

    def init(self, weights: Weights, key: PRNGKeyArray) -> RecipeState:
        settings, signature = self.settings, self.game.signature
        is_balanced = settings.estimator == "sampled" and settings.balance
        deploys = settings.estimator == "sampled" and settings.deployment_games
        return RecipeState(
            **super().init(weights, key)._asdict(),
            average=weights if settings.export == "average" else None,
            critic=self.critic.init(key) if settings.has_critic else None,
            reach=jnp.zeros(signature.slots) if is_balanced else None,
            layout_critic=LayoutCritic.blank(self._deployment) if deploys else None,
            belief=first_belief(self.game, key)
            if settings.has_critic and settings.belief_rate
            else None,
        )

    def behaviour(self, state: RecipeState) -> Agent:
        return self.exploring(self.agent(state.online), self.settings.exploration)

    def starts(self, state: RecipeState, key: PRNGKeyArray) -> State | None:
        if not (games := self.settings.deployment_games):
            return None
        exploration = self.settings.deployment_exploration
        layouts = deployment.draw(self._square_net, state.online, games, key, exploration)
        return deployment.deployed(self.prepared, layouts, key)

    def update(self, state: RecipeState, batch: Batch) -> tuple[RecipeState, Metrics]:
        settings = self.settings
        if settings.estimator == "exact":
            gradient, metrics = jax.grad(self._exact_loss, has_aux=True)(state.online, state)
        elif any(settings.changes()):
            batch = batch.scaled() if settings.scale_rewards else batch
            state, gradient, metrics = self._sampled(state, batch)
            if settings.deployment_games:
                state, gradient, entropy = self._with_deployment(state, batch, gradient)
                metrics["deployment_entropy"] = entropy
            if state.belief is not None:
                rate = self._decayed(settings.belief_rate, state.update)
                belief, metrics["belief_loss"] = learn_belief(self.game, state.belief, batch, rate)
                state = state._replace(belief=belief)
        else:
            return super().update(state, batch)
        after = self.step(state, gradient)
        if state.average is not None:
            average = averaged(state.average, after.online, settings.average_rate, state.update)
            after = after._replace(average=average)
        return after, metrics | {"gradient_norm": optax.tree.norm(gradient)}

    def targets(
        self, batch: Batch, game: Regularised, baseline: Array, bonus: Array | float = 0.0
    ) -> Targets:
        """`baseline` is a critic's `[T, B, A]` action values, or else the `[T, B, 1]` value.

        `bonus` adds to the value of each action taken, and to no return.
        """
        s, value, taken = self.settings, baseline[..., 0], baseline[..., 0]
        if s.has_critic:
            value, taken = total(game.policy * baseline), batch.taken(baseline)
        steps, end = vtrace.Steps.of(batch, game, value), batch.bootstrap(value)
        if s.returns == "one_pass":
            target, td_error = returns.one_pass(
                steps, end, batch.traces(s.trace_lambda), taken, s.discount
            )
        else:
            target, td_error = vtrace.vtrace(steps, end, s.trace_lambda, s.c_bar, s.rho_bar)
        critic_error = td_error
        if s.has_critic and s.critic_lambda is not None:
            critic_error = returns.one_pass(
                steps, end, batch.traces(s.critic_lambda), taken, s.discount
            )[1]
        q = vtrace.action_values(batch, baseline, game.penalties, td_error + bonus)
        weight = neurd.weights(batch) * (returns.opponent_ratio(steps) if s.exploration else 1)
        return Targets(target, td_error, critic_error, q, weight)

    def penalties(self, update: Array, *policies: Prediction) -> Array:
        """A decaying `η·L(a)`, plus a weak pull towards the uniform policy that never fades."""
        s, (online, anchor, old_anchor) = self.settings, policies
        ratio = log_ratio(online, anchor, old_anchor, self.phase(update)[0])
        penalties = self.decayed(s.eta, s.eta_decay, update) * ratio
        if not s.uniform_penalty:
            return penalties
        pull = self.decayed(s.uniform_penalty, s.uniform_penalty_decay, update)
        return penalties + pull * _log_ratio_to_uniform(online)

    def adam(self) -> optax.GradientTransformation:
        return OPTIMIZERS[self.settings.optimizer](**vars(self.settings.adam))

    def descent(self, update: Array, steps: Weights) -> Weights:
        s = self.settings
        if s.learns_value and isinstance(steps, dict) and "value" in steps:
            steps = steps | {"value": optax.tree.scale(s.value_rate, steps["value"])}
        return optax.tree.scale(-self._decayed(s.learning_rate, update), steps)

    @property
    def critic(self) -> Critic:
        return Critic(self.settings, self.game, self.settings.scale_rewards)

    def saved_for_search(self, state: RecipeState) -> Critics:
        is_sampled = self.settings.estimator == "sampled"
        return self.critic.for_search(state.critic, state.belief) if is_sampled else Critics()

    def _sampled(self, state: RecipeState, batch: Batch) -> tuple[RecipeState, Weights, Metrics]:
        """The policy's gradient, and the state with its critic and its reach moved on."""
        s, whole, played = self.settings, batch, None
        draw_error: Array | float = 0.0
        if state.critic is None:
            baseline = batch.forward(self.network, state.target).value[..., None]
        else:
            baseline, draws = self.critic.assess(state.critic, batch)
            if s.draw_penalty and draws is not None:
                draw_error = returns.draw_error(batch, draws, s.trace_lambda)
        bonus = -s.draw_penalty * draw_error
        if s.advantage_share < 1:
            # The returns are those of the policy that played, so only the kept views are run again.
            policy = whole.behaviour_policy
            unpenalised = regularised(policy, jnp.zeros_like(policy))
            played = self.targets(whole, unpenalised, baseline, bonus)
            size = whole.own * jnp.abs(played.td_error + bonus)
            batch, kept = whole.largest(size, s.advantage_share, played)
        anchors = self.anchors(state, batch)

        def loss(online: Prediction) -> tuple[Array, tuple[Metrics, Array, Any]]:
            fixed = jax.lax.stop_gradient(online)
            game = self.transformed(state.update, batch, fixed, anchors)
            if played:
                targets = kept._replace(action_values=kept.action_values - game.penalties)
            else:
                targets = self.targets(batch, game, baseline, bonus)
            weight, reach = targets.weight, state.reach
            if reach is not None:
                weight, reach = returns.balanced(
                    batch, batch.own * weight, reach, state.update, s.balance
                )
            advantage = neurd.advantages(targets.action_values, fixed.policy, s.advantage_clip)
            policy_loss = batch.sum(weight * force.policy_loss(online, advantage, s))
            value_loss = whole.mean((played or targets).td_error ** 2)
            if s.learns_value:
                value_loss = batch.sum(targets.weight * (online.value - targets.value) ** 2)
            metrics = {"policy_loss": policy_loss, "value_loss": value_loss}
            metrics |= self.measures(batch, fixed, anchors[0])
            return policy_loss + value_loss, (metrics, (played or targets).critic_error, reach)

        gradient, (metrics, td_error, reach) = batch.gradient(self.network, state.online, loss)
        critic = state.critic
        if critic is not None:
            rate = self._decayed(s.critic_rate, state.update)
            critic = self.critic.learn(critic, whole, td_error, rate, draw_error)
        return state._replace(critic=critic, reach=reach), gradient, metrics

    def _with_deployment(
        self, state: RecipeState, batch: Batch, gradient: Weights
    ) -> tuple[RecipeState, Weights, Array]:
        """With the deployment network's own gradient, and the entropy of a whole layout."""
        s, network, critic = self.settings, self._square_net, state.layout_critic
        assert critic
        critic = critic.learn(self.game.family.squares, batch, min(1.0, _FORGETTING / s.updates))
        layouts = deployment.draw(network, state.online, s.deployment_games, batch.key)
        worth = critic.worth(self._deployment, layouts.whole(self._deployment.order))
        anchor = layouts.predict(network, state.anchor.weights)
        eta = self.decayed(s.eta, s.eta_decay, state.update)
        pull = s.deployment_penalty * layouts.penalty_weights()

        def loss(weights: Weights) -> tuple[Array, Array]:
            online = layouts.predict(network, weights)
            penalties = eta * (online.log_policy - anchor.log_policy)
            penalties += pull * _log_ratio_to_uniform(online)
            return deployment.loss(online, layouts, worth, penalties), online.entropy.sum(0).mean()

        own, entropy = jax.grad(loss, has_aux=True)(state.online)
        gradient = gradient | {"deployment": devices.mean(own["deployment"])}
        return state._replace(layout_critic=critic), gradient, entropy

    @property
    def _square_net(self) -> SquareNet:
        return cast(SquareNet, self.network)

    @property
    def _deployment(self) -> Any:
        return self.game.family.squares.home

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


def _log_ratio_to_uniform(online: Prediction) -> Float[Array, "... A"]:
    return online.log_policy - jnp.log(jnp.where(online.legal, uniform_policy(online.legal), 1.0))
