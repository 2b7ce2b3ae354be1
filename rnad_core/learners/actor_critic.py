"""An advantage actor-critic: one step of the policy gradient on each batch, with memory."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import jax
from jaxtyping import Array

from rnad_core.learners import micro_batches
from rnad_core.learners.parts.policy_gradient import PolicyGradient, PolicyGradientState
from rnad_core.networks.base import Output
from rnad_core.types import GameInfo, Metrics, Trajectory, View, Weights, mean_where

_FEWEST_DECISIONS = 64


def actor_critic_defaults(given: Mapping[str, Any], game: GameInfo, key: str) -> dict[str, Any]:
    return {
        "network": {"kind": "lstm"},
        "batch_size": max(16, 2 * math.ceil(_FEWEST_DECISIONS / game.typical_length)),
        "learning_rate": 3e-4,
        "average_rate": min(1.0, 7.5 / given["updates"]),
        "discount": min(game.discount, 0.99),
        "gae_lambda": 0.0,
        "entropy_bonus": 0.02,
        "exploration": 0.05,
    }


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class ActorCritic(PolicyGradient):
    def update(
        self, state: PolicyGradientState, trajectory: Trajectory
    ) -> tuple[PolicyGradientState, Metrics]:
        def run(weights: Weights, views: View) -> tuple[Output, None]:
            return self.settings.network.apply(weights, views), None

        def loss(output: Output, _: None) -> tuple[Array, Metrics]:
            goal = self.targets(output, trajectory)
            total, metrics = self.loss(output, trajectory, goal, state.update, clip=1.0)
            # The surrogate's own value is always zero here. This has the same gradient.
            gain = goal.correction * goal.advantage * goal.log_chance
            return total, metrics | {"policy_loss": -mean_where(gain, trajectory.own)}

        dropout = jax.random.fold_in(jax.random.wrap_key_data(state.seed), state.update)
        found = micro_batches.gradient(run, loss, state.online, trajectory, self.settings, dropout)
        state, metrics = self.descend(state, *found)
        return self.finish(state), metrics
