"""What NFSP and PSRO share: one network learns a best response, and another imitates a policy.

It uses only the public interface, as a learner in a user's module would.
"""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
import optax

from rnad_core.batch import Batch
from rnad_core.errors import RnadError
from rnad_core.learners.base import Learner
from rnad_core.learners.parts.optimizers import Trained
from rnad_core.learners.parts.replay import Replay
from rnad_core.learners.settings import RunSettings
from rnad_core.networks.prediction import Prediction
from rnad_core.settings import Range
from rnad_core.types import GameInfo, View

_USUAL_BYTES, _MOST_BYTES = 2**27, 2**32


@dataclasses.dataclass(frozen=True, kw_only=True)
class RespondingSettings(RunSettings):
    export: Literal["average"] = "average"
    learning_rate: Annotated[float, Range(0)] = 3e-3
    trace_lambda: Annotated[float, Range(0, 1)] = 0.5
    epsilon: Annotated[float, Range(0, 1)] = 0.2
    imitation_rate: Annotated[float, Range(0)] = 1e-2
    imitation_decay: Annotated[float, Range(0, 1, above=True)] = 0.1
    replay_size: Annotated[int, Range(1, 10**9)]
    minibatch: Annotated[int, Range(1, 10**6)] = 512

    @classmethod
    def defaults(cls, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        return {"replay_size": max(1, min(200_000, _USUAL_BYTES // game.signature.view_bytes))}

    @classmethod
    def require(cls, game: GameInfo, name: str) -> None:
        if game.players != 2:
            raise RnadError(f"{name} cannot learn {game.name}, which has one player; use dqn")

    @property
    def shared_out(self) -> dict[str, int]:
        return super().shared_out | {"minibatch": self.minibatch}

    @property
    def replayed_views(self) -> int:
        return self.replay_size

    def passes(self, decisions: float) -> float:
        return 5 + 3 * self.minibatch / decisions

    def check_against(self, game: GameInfo) -> None:
        if hasattr(self.network, "step"):
            raise RnadError("network: single steps are replayed, so no memory can learn; use mlp")
        if self.replay_size > (most := _MOST_BYTES // game.signature.view_bytes):
            raise RnadError(
                f"replay_size: that would pass the limit of 4 GiB; ask for {most:,} at most"
            )


class Responding(Learner):
    """A subclass's state has the fields `response` and `average`, which are both `Trained`."""

    learns_value = False
    settings: RespondingSettings

    def export(self, state: Any) -> Any:
        return self.agent(state.average.weights)

    def empty_replay(self) -> Replay:
        """Of views, each with a policy to imitate."""
        example = self.stored(), jnp.zeros(self.game.signature.actions)
        return Replay.empty(example, self.settings.replay_size)

    def respond(self, response: Trained, batch: Batch) -> tuple[Trained, dict[str, Any]]:
        """A step of Watkins's Q(λ). The logits are action values, and the opponent is the world."""

        def loss(online: Prediction) -> tuple[jax.Array, dict[str, Any]]:
            best = online.per_view(_best_value)
            trace = self.settings.trace_lambda * (online.logit >= best)
            error = batch.mean((batch.scaled().returns(best, trace=trace) - online.logit) ** 2)
            return error, {"value_loss": error}

        gradient, metrics = batch.gradient(self.network, response.weights, loss)
        after = response.descend(gradient, self.settings.learning_rate)
        return after, metrics | {"gradient_norm": optax.tree.norm(gradient)}

    def imitate(
        self, average: Trained, replay: Replay, key: jax.Array, update: jax.Array
    ) -> tuple[Trained, dict[str, Any]]:
        """A step on the cross-entropy with the stored policies."""

        def loss(weights: Any, sample: tuple[View, jax.Array]) -> tuple[jax.Array, dict[str, Any]]:
            views, wanted = sample
            own = Prediction.of(self.network.apply(weights, views), views.legal)
            error = -jnp.sum(wanted * own.log_policy, -1).mean()
            return error, {"policy_loss": error, "entropy": own.entropy.mean()}

        s = self.settings
        gradient, metrics = replay.gradient(key, s.minibatch, average.weights, loss)
        rate = self.decayed(s.imitation_rate, s.imitation_decay, update)
        return average.descend(gradient, rate), metrics


def _best_value(online: Prediction) -> jax.Array:
    return jnp.where(online.legal, online.logits, online.logits.min(-1, keepdims=True)).max(-1)
