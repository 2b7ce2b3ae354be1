"""What the actor-critic and PPO share: their targets, their loss, and the step that follows."""

import dataclasses
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from rnad_core import devices
from rnad_core.agents.base import Agent
from rnad_core.agents.network import Exploring, NetworkAgent
from rnad_core.learners.base import RunSettings, decayed
from rnad_core.learners.parts.advantages import advantages
from rnad_core.learners.parts.optimizers import OPTIMIZERS
from rnad_core.networks.base import Output, entropy, log_policy
from rnad_core.settings import Amount, Bound, Rate, Share
from rnad_core.types import GameInfo, Metrics, Trajectory, View, Weights, mean_where, static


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


class Targets(NamedTuple):
    advantage: Float[Array, "T B"]
    value: Float[Array, "T B"]
    log_chance: Float[Array, "T B"]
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


@dataclasses.dataclass(frozen=True, eq=False)
class PolicyGradient:
    """A `Learner`, but for `update`."""

    settings: Any = static()
    game: GameInfo = static()
    table: View | None = None

    def init(self, weights: Weights, key: PRNGKeyArray) -> PolicyGradientState:
        average = weights if self.settings.export == "average" else None
        optimizer, seed = self._optimizer().init(weights), jax.random.key_data(key)
        return PolicyGradientState(jnp.int32(0), weights, average, None, optimizer, seed)

    def behaviour(self, state: PolicyGradientState) -> Agent:
        agent, share = self._agent(state.online), self.settings.exploration
        return Exploring(agent, share) if share else agent

    def export(self, state: PolicyGradientState) -> NetworkAgent:
        return self._agent(getattr(state, self.settings.export))

    def targets(self, output: Output, trajectory: Trajectory) -> Targets:
        settings, row, action = self.settings, trajectory.row, trajectory.action
        logits, values = jax.lax.stop_gradient(output)
        log_chance = log_policy(logits, trajectory.views.legal)[row, action]
        behaviour = jnp.maximum(trajectory.behaviour[row, action], 1e-30)
        ratio = jnp.where(trajectory.valid, jnp.exp(log_chance) / behaviour, 1.0)
        scaled = dataclasses.replace(trajectory, reward=trajectory.reward / self.game.reward_scale)
        advantage = advantages(
            scaled, values, ratio, discount=settings.discount, gae_lambda=settings.gae_lambda
        )
        value = values[row] + jnp.minimum(1, ratio) * advantage
        if settings.normalise_advantages:
            advantage = _normalised(advantage, trajectory.own)
        return Targets(advantage, value, log_chance, ratio)

    def loss(
        self, output: Output, games: Trajectory, goal: Targets, update: Array, clip: float
    ) -> tuple[Array, Metrics]:
        """PPO's clipped surrogate. At the weights that made `goal` it is the policy gradient."""
        settings, legal, own = self.settings, games.views.legal, games.own
        change = log_policy(output.logits, legal)[games.row, games.action] - goal.log_chance
        ratio = jnp.exp(jnp.where(own, change, 0.0))
        gain = jnp.minimum(
            *(x * goal.advantage for x in (ratio, jnp.clip(ratio, 1 - clip, 1 + clip)))
        )
        metrics = {
            "policy_loss": -mean_where(goal.correction * gain, own),
            "value_loss": mean_where((output.value[games.row] - goal.value) ** 2, own),
            "entropy": mean_where(entropy(output.logits, legal)[games.row], own),
        }
        bonus = decayed(settings.entropy_bonus, settings.entropy_decay, update, settings.updates)
        total = metrics["policy_loss"] + settings.value_weight * metrics["value_loss"]
        return total - bonus * metrics["entropy"], metrics

    def descend(
        self, state: PolicyGradientState, gradient: Weights, metrics: Metrics
    ) -> tuple[PolicyGradientState, Metrics]:
        settings = self.settings
        steps, optimizer = self._optimizer().update(gradient, state.optimizer)
        rate = decayed(
            settings.learning_rate, settings.learning_rate_decay, state.update, settings.updates
        )
        online = optax.tree.add_scale(state.online, -rate, steps)
        measured = metrics | {"gradient_norm": optax.tree.norm(gradient)}
        return state._replace(online=online, optimizer=optimizer), measured

    def finish(self, state: PolicyGradientState) -> PolicyGradientState:
        rate = self.settings.average_rate
        average = state.average and optax.incremental_update(state.online, state.average, rate)
        return state._replace(update=state.update + 1, average=average)

    def _optimizer(self) -> optax.GradientTransformation:
        clip = optax.clip_by_global_norm(self.settings.max_gradient_norm)
        return optax.chain(clip, OPTIMIZERS[self.settings.optimizer]())

    def _agent(self, weights: Weights) -> NetworkAgent:
        return NetworkAgent(weights, self.settings.network, self.game.signature)


def _normalised(values: Array, chosen: Bool[Array, "T B"]) -> Array:
    centred = values - devices.mean(mean_where(values, chosen))
    return centred / (jnp.sqrt(devices.mean(mean_where(centred**2, chosen))) + 1e-8)
