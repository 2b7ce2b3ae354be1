"""The privileged critic: action values from both players' observations, for training alone.

An ordinary value cannot see the opponent's private information, which then reaches the policy as
noise. This baseline sees it, as in VR-MCCFR (Schmid et al., 2019, arXiv 1809.03057).
"""

import dataclasses
from typing import Literal, NamedTuple

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.agents.search.critics import Critics, CriticShape
from rnad_core.batch import Batch
from rnad_core.catalog.games import squares_of
from rnad_core.errors import RnadError
from rnad_core.learners.parts.optimizers import OPTIMIZERS
from rnad_core.learners.settings import RunSettings, Unused, unless
from rnad_core.networks.base import Network
from rnad_core.networks.mlp import Widths
from rnad_core.networks.prediction import Prediction
from rnad_core.rollout.base import RolloutOptions
from rnad_core.settings import Amount
from rnad_core.types import GameInfo, Weights


@dataclasses.dataclass(frozen=True, kw_only=True)
class CriticSettings(RunSettings):
    """Of a learner that may use the critic."""

    optimizer: Literal["adam", "soap"] = "adam"
    critic: Literal["two_sided", "armies", "none"] = "none"
    critic_hidden: Widths = (64, 64)
    critic_rate: Amount = 3e-3

    @property
    def has_critic(self) -> bool:
        return self.games > 0 and self.critic != "none"

    @property
    def rollout_options(self) -> RolloutOptions:
        return RolloutOptions(privileged=self.has_critic)

    def unused(self, game: GameInfo) -> Unused:
        own = unless(self.has_critic, "a critic", "critic_hidden", "critic_rate")
        return super().unused(game) | own

    def check_against(self, game: GameInfo) -> None:
        if self.has_critic and (self.offline_updates or game.players != 2):
            raise RnadError("critic: it needs two players and no offline_updates; set it to none")
        if self.has_critic and game.signature.action_features:
            raise RnadError(f"critic: it cannot read the actions of {game.name}; set it to none")
        if self.critic == "armies" and not getattr(squares_of(game.name), "armies", None):
            raise RnadError(f"critic: {game.name} does not describe its armies; use two_sided")


class CriticState(NamedTuple):
    weights: Weights
    adam: optax.OptState


class Assessment(NamedTuple):
    action_values: Float[Array, "T B A"]
    draw_chance: Float[Array, "T B"] | None


@dataclasses.dataclass(frozen=True)
class Critic:
    settings: CriticSettings
    game: GameInfo
    scaled: bool = True

    @property
    def shape(self) -> CriticShape:
        kind = self.settings.critic
        return CriticShape(
            "value" if kind == "none" else kind, self.settings.critic_hidden, self.scaled
        )

    @property
    def network(self) -> Network:
        return self.shape.network(self.game.name)

    @property
    def optimizer(self) -> optax.GradientTransformation:
        return OPTIMIZERS[self.settings.optimizer]()

    def init(self, key: PRNGKeyArray) -> CriticState:
        weights = self.shape.init(key, self.game.signature)
        return CriticState(weights, self.optimizer.init(weights))

    def for_search(self, state: CriticState | None, belief: CriticState | None = None) -> Critics:
        return Critics(self.shape, state and state.weights, belief and belief.weights)

    def assess(self, state: CriticState, batch: Batch) -> Assessment:
        critic = batch.privileged.forward(self.network, state.weights)
        if self.settings.critic != "armies":
            return Assessment(critic.logits, None)
        values = jnp.broadcast_to(critic.value[..., None], batch.legal.shape)
        return Assessment(values, critic.logits[..., 0])

    def learn(
        self,
        state: CriticState,
        batch: Batch,
        td_error: Float[Array, "T B"],
        rate: Array,
        draw_error: Float[Array, "T B"] | float = 0.0,
    ) -> CriticState:
        """One step on the mean squared TD errors of the actions that were taken."""

        def loss(critic: Prediction) -> tuple[Array, None]:
            # The square's gradient, with no need to run the network for the error again.
            if self.settings.critic == "armies":
                product = td_error * critic.value + draw_error * critic.logits[..., 0]
            else:
                product = td_error * critic.logit
            return -2 * batch.mean(product), None

        gradient, _ = batch.privileged.gradient(self.network, state.weights, loss)
        steps, adam = self.optimizer.update(gradient, state.adam)
        return CriticState(optax.tree.add_scale(state.weights, -rate, steps), adam)
