"""R-NaD's sets of weights, and how one update moves them."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rnad_core.agents.base import Agent
from rnad_core.agents.network import Exploring, NetworkAgent
from rnad_core.games.base import AnyGame
from rnad_core.games.tree.game import TreeGame
from rnad_core.learners import micro_batches
from rnad_core.learners.base import decayed
from rnad_core.learners.parts.optimizers import OPTIMIZERS
from rnad_core.learners.rnad.critic import Critic, CriticState
from rnad_core.learners.rnad.exact import Levels
from rnad_core.learners.rnad.loss import Findings, Fixed, exact_loss, rnad_loss
from rnad_core.learners.rnad.schedule import Phase, phase
from rnad_core.learners.rnad.settings import RnadSettings
from rnad_core.networks.base import Output, log_policy
from rnad_core.types import GameInfo, Metrics, Trajectory, View, Weights, static


class Anchor(NamedTuple):
    weights: Weights
    log_policy: Float[Array, "N A"] | None
    """On the game's table of views, if it has one, so that an anchor runs only when it changes."""


class RnadState(NamedTuple):
    update: Int[Array, ""]
    online: Weights
    target: Weights
    average: Weights | None
    anchor: Anchor
    old_anchor: Anchor
    adam: optax.OptState
    critic: CriticState | None = None
    reach: Float[Array, " S"] | None = None


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Rnad:
    settings: RnadSettings = static()
    game: GameInfo = static()
    table: View | None = None
    tree: Levels | None = None
    """For the exact estimator alone."""

    def init(self, weights: Weights, key: PRNGKeyArray) -> RnadState:
        anchor = self._anchor(weights)
        average = weights if self.settings.export == "average" else None
        adam = self._adam().init(weights)
        critic = self._critic.init(key, self.game.signature) if self.settings.two_sided else None
        is_counted = self.settings.balance and not self.tree
        reach = jnp.zeros(self.game.signature.slots) if is_counted else None
        return RnadState(
            jnp.int32(0), weights, weights, average, anchor, anchor, adam, critic, reach
        )

    def behaviour(self, state: RnadState) -> Agent:
        agent, share = self._agent(state.online), self.settings.exploration
        return Exploring(agent, share) if share else agent

    def export(self, state: RnadState) -> NetworkAgent:
        return self._agent(getattr(state, self.settings.export))

    def update(self, state: RnadState, trajectory: Trajectory) -> tuple[RnadState, Metrics]:
        settings = self.settings
        gradient, found = self._expected(state) if self.tree else self._sampled(state, trajectory)
        critic = state.critic
        if critic is not None and found.surprise is not None:
            rate = decayed(
                settings.critic_rate, settings.learning_rate_decay, state.update, settings.updates
            )
            critic = self._critic.learn(critic, trajectory, found.surprise, rate)
        online, adam = self._step(state, gradient)
        target = optax.incremental_update(online, state.target, settings.tau)
        average = state.average and optax.incremental_update(
            online, state.average, settings.average_rate
        )
        anchor, old_anchor = jax.lax.cond(
            self._phase(state).swap,
            lambda: (self._anchor(target), state.anchor),
            lambda: (state.anchor, state.old_anchor),
        )
        after = RnadState(
            state.update + 1, online, target, average, anchor, old_anchor, adam, critic, found.reach
        )
        return after, found.metrics | {"gradient_norm": optax.tree.norm(gradient)}

    def _expected(self, state: RnadState) -> tuple[Weights, Findings]:
        views, tree = self.table, self.tree
        assert views is not None and tree is not None
        fixed = Fixed(jnp.zeros(len(views.legal)), *self._anchor_policies(state, views, True))

        def loss(weights: Weights) -> tuple[Array, Findings]:
            online = self.settings.network.apply(weights, views)
            return exact_loss(online, fixed, views.legal, tree, state.update, self.settings)

        return jax.grad(loss, has_aux=True)(state.online)

    def _sampled(self, state: RnadState, trajectory: Trajectory) -> tuple[Weights, Findings]:
        settings, network = self.settings, self.settings.network
        if settings.scale_rewards:
            scaled = trajectory.reward / self.game.reward_scale
            trajectory = dataclasses.replace(trajectory, reward=scaled)

        critic = state.critic and self._critic.action_values(state.critic, trajectory)

        def run(weights: Weights, views: View) -> tuple[Output, Fixed]:
            anchors = self._anchor_policies(state, views, trajectory.tabular)
            online = network.apply(weights, views)
            if critic is not None:
                unused = jnp.zeros_like(online.value)
                return online._replace(value=unused), Fixed(unused, *anchors)
            return online, Fixed(network.apply(state.target, views).value, *anchors)

        def loss(online: Output, fixed: Fixed) -> tuple[Array, Findings]:
            return rnad_loss(online, fixed, trajectory, state.update, settings, critic, state.reach)

        return micro_batches.gradient(run, loss, state.online, trajectory, settings)

    def _anchor_policies(self, state: RnadState, views: View, tabular: bool) -> tuple[Array, Array]:
        new, old = state.anchor, state.old_anchor
        if tabular and new.log_policy is not None and old.log_policy is not None:
            return new.log_policy[views.slot], old.log_policy[views.slot]
        of_new = self._log_policy(new.weights, views)
        # For half of each iteration the old anchor has no weight.
        is_faded = self._phase(state).alpha == 1
        return of_new, jax.lax.cond(
            is_faded, lambda: of_new, lambda: self._log_policy(old.weights, views)
        )

    @property
    def _critic(self) -> Critic:
        return Critic(
            self.settings.critic_hidden, self.settings.optimizer, self.settings.micro_batch
        )

    def _phase(self, state: RnadState) -> Phase:
        return phase(state.update, self.settings.iteration_sizes, self.settings.iteration_repeats)

    def _step(self, state: RnadState, gradient: Weights) -> tuple[Weights, optax.OptState]:
        settings, limit = self.settings, self.settings.gradient_clip
        # The clip comes first: Adam's steps are near one in size, whatever the gradient.
        clipped = jax.tree.map(lambda part: jnp.clip(part, -limit, limit), gradient)
        steps, adam = self._adam().update(clipped, state.adam)
        steps["value"] = optax.tree.scale(settings.value_rate, steps["value"])
        rate = decayed(
            settings.learning_rate, settings.learning_rate_decay, state.update, settings.updates
        )
        return optax.tree.add_scale(state.online, -rate, steps), adam

    def _adam(self) -> optax.GradientTransformation:
        return OPTIMIZERS[self.settings.optimizer](**vars(self.settings.adam))

    def _anchor(self, weights: Weights) -> Anchor:
        return Anchor(weights, self.table and self._log_policy(weights, self.table))

    def _log_policy(self, weights: Weights, views: View) -> Float[Array, "N A"]:
        return log_policy(self.settings.network.apply(weights, views).logits, views.legal)

    def _agent(self, weights: Weights) -> NetworkAgent:
        return NetworkAgent(weights, self.settings.network, self.game.signature)


def build_rnad(settings: RnadSettings, game: AnyGame, table: View | None) -> Rnad:
    """Only the exact estimator is given the tree."""
    tree = None
    if settings.estimator == "exact" and isinstance(game, TreeGame):
        tree = Levels.of(game.exact.tree, game.info.reward_scale if settings.scale_rewards else 1)
    return Rnad(settings, game.info, table, tree)
