"""DQN (Mnih et al., 2015). The network's logits are the action values."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from rnad_core.agents.base import Agent
from rnad_core.agents.network import NetworkAgent
from rnad_core.batch import Batch
from rnad_core.errors import RnadError
from rnad_core.learners.base import Learner
from rnad_core.learners.parts.replay import Replay, sample_gradient
from rnad_core.learners.parts.transitions import next_decisions
from rnad_core.learners.settings import RunSettings
from rnad_core.networks.base import greedy_policy, remembers
from rnad_core.settings import Amount, Count, Range, Rate, Share
from rnad_core.types import GameInfo, Metrics, View, Weights

_USUAL_REPLAY_BYTES, _MOST_REPLAY_BYTES = 2**27, 2**32


@dataclasses.dataclass(frozen=True, kw_only=True)
class DqnSettings(RunSettings):
    """Here `batch_size` counts the transitions of one gradient step."""

    export: Literal["online", "target"] = "online"
    parallel_games: Annotated[int, Range(1, 1_000_000)]
    replay_size: Count
    replay_steps: Annotated[int, Range(1, 10_000)] = 1
    """Gradient steps for each update."""
    discount: Share
    tau: Rate = 0.005
    epsilon_start: Share = 1.0
    epsilon_end: Share = 0.05
    epsilon_rate: Amount = 0.001
    weight_decay: Amount = 0.01
    learning_rate_decay: Rate = 1.0
    double: bool = False
    loss: Literal["squared", "huber"] = "squared"

    @classmethod
    def defaults(cls, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        common = {
            "network": {"kind": "mlp", "hidden": [64, 128]},
            "batch_size": 128,
            "learning_rate": 1e-3,
            "replay_size": min(50_000, _transitions_within(_USUAL_REPLAY_BYTES, game)),
            "discount": min(game.discount, 0.999),
        }
        if game.players == 1:
            # Its return swings during a run, so the last weights may be far from the best.
            return common | {"parallel_games": 1, "unroll": 1, "keep": "best"}
        # A transition spans the opponent's turns, so each update plays several steps.
        return common | {
            "opponent": "uniform",
            "parallel_games": 32,
            "unroll": 32 if game.backend == "device" else None,
            "replay_steps": 4,
            "epsilon_rate": 5 / given["updates"],
            "learning_rate_decay": 0.1,
            "double": True,
        }

    @property
    def games(self) -> int:
        return self.parallel_games

    @property
    def shared_out(self) -> dict[str, int]:
        return {"parallel_games": self.parallel_games, "batch_size": self.batch_size}

    @property
    def replayed_views(self) -> int:
        return 2 * self.replay_size

    def passes(self, decisions: float) -> float:
        return 1 + (4 + self.double) * self.batch_size * self.replay_steps / decisions

    def check_against(self, game: GameInfo) -> None:
        if remembers(self.network):
            raise RnadError("network: dqn replays single steps, so no memory can learn; use mlp")
        if game.players == 2 and not self.opponent:
            raise RnadError("opponent: dqn needs a fixed one in a game for two; name one")
        if self.replay_size > (most := _transitions_within(_MOST_REPLAY_BYTES, game)):
            raise RnadError(
                f"replay_size: that would pass the limit of 4 GiB; ask for {most:,} at most"
            )


def _transitions_within(budget: int, game: GameInfo) -> int:
    return max(1, budget // (2 * game.signature.view_bytes))


class Transition(NamedTuple):
    view: View
    action: Int[Array, " D"]
    reward: Float[Array, " D"]
    next_view: View
    ended: Bool[Array, " D"]


class Networks(NamedTuple):
    online: Weights
    target: Weights
    adam: optax.OptState


class DqnState(NamedTuple):
    update: Int[Array, ""]
    networks: Networks
    replay: Replay
    seed: UInt32[Array, " 2"]


def td_targets(
    sample: Transition, chooser: Float[Array, "D A"], judge: Float[Array, "D A"], discount: float
) -> Float[Array, " D"]:
    """`r + γ·judge(a*)`, where `a*` is the legal next action that `chooser` values most."""
    ahead = jnp.sum(greedy_policy(chooser, sample.next_view.legal) * judge, -1)
    return sample.reward + jnp.where(sample.ended, 0.0, discount * ahead)


class Dqn(Learner):
    Settings = DqnSettings
    learns_value = False
    settings: DqnSettings

    def init(self, weights: Weights, key: PRNGKeyArray) -> DqnState:
        number, view = jnp.int32(0), self.stored()
        example = Transition(view, number, jnp.float32(0), view, jnp.bool_(False))
        networks = Networks(weights, weights, self._adamw().init(weights))
        replay = Replay.empty(example, self.settings.replay_size)
        return DqnState(number, networks, replay, jax.random.key_data(key))

    def behaviour(self, state: DqnState) -> Agent:
        return self.exploring(self.agent(state.networks.online, greedy=True), self._epsilon(state))

    def export(self, state: DqnState) -> NetworkAgent:
        return self.agent(getattr(state.networks, self.settings.export), greedy=True)

    def update(self, state: DqnState, batch: Batch) -> tuple[DqnState, Metrics]:
        settings, replay = self.settings, state.replay.add(*self._transitions(batch))
        rate = self.decayed(settings.learning_rate, settings.learning_rate_decay, state.update)
        # Until the replay holds one batch, the weights stand still.
        rate *= replay.filled >= min(settings.batch_size, settings.replay_size)

        def step(networks: Networks, key: PRNGKeyArray) -> tuple[Networks, Metrics]:
            return self._learn(networks, replay.sample(key, settings.batch_size), rate)

        key = jax.random.fold_in(jax.random.wrap_key_data(state.seed), state.update)
        networks, metrics = jax.lax.scan(
            step, state.networks, jax.random.split(key, settings.replay_steps)
        )
        metrics = jax.tree.map(jnp.mean, metrics) | {"epsilon": self._epsilon(state)}
        return DqnState(state.update + 1, networks, replay, state.seed), metrics

    def _transitions(self, batch: Batch) -> tuple[Transition, Bool[Array, "T B"]]:
        views, then = batch.map_views(self.stored), next_decisions(batch.scaled())
        next_views = jax.tree.map(then.of, views)
        made = Transition(views, batch.action, then.reward, next_views, then.ended)
        return made, then.known & batch.own

    def _learn(
        self, networks: Networks, sample: Transition, rate: Array
    ) -> tuple[Networks, Metrics]:
        settings = self.settings

        def values(weights: Weights, view: View) -> Float[Array, "D A"]:
            return self.network.apply(weights, view).logits

        judge = values(networks.target, sample.next_view)
        chooser = values(networks.online, sample.next_view) if settings.double else judge
        targets = td_targets(sample, chooser, judge, settings.discount)
        penalty = optax.huber_loss if settings.loss == "huber" else optax.squared_error

        def loss(weights: Weights) -> tuple[Array, Metrics]:
            taken = jnp.take_along_axis(values(weights, sample.view), sample.action[:, None], -1)
            error = penalty(taken[:, 0], targets).mean()
            return error, {"value_loss": error, "action_value": taken.mean()}

        gradient, metrics = sample_gradient(loss, networks.online)
        steps, adam = self._adamw().update(gradient, networks.adam, networks.online)
        online = optax.tree.add_scale(networks.online, rate, steps)
        target = optax.incremental_update(online, networks.target, settings.tau)
        return Networks(online, target, adam), metrics

    def _epsilon(self, state: DqnState) -> Float[Array, ""]:
        start, end = self.settings.epsilon_start, self.settings.epsilon_end
        return end + (start - end) * jnp.exp(-self.settings.epsilon_rate * state.update)

    def _adamw(self) -> optax.GradientTransformation:
        return optax.adamw(1.0, weight_decay=self.settings.weight_decay)
