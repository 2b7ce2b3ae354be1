"""PPO (Schulman et al., 2017, arXiv 1707.06347), with an optional pull towards a magnet policy.

A uniform magnet makes it magnetic mirror descent (Sokota et al., 2023, arXiv 2206.05825).
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rnad_core.errors import RnadError
from rnad_core.learners import micro_batches
from rnad_core.learners.base import decayed
from rnad_core.learners.parts.policy_gradient import (
    PolicyGradient,
    PolicyGradientSettings,
    PolicyGradientState,
    Targets,
)
from rnad_core.networks.base import Output, log_policy, policy
from rnad_core.settings import Amount, Bound, Count, Range, Rate, parse_field
from rnad_core.types import GameInfo, Metrics, Trajectory, View, Weights, mean_where, take

_Few = Annotated[int, Range(1, 1_000)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class PpoSettings(PolicyGradientSettings):
    clip: Bound = 0.2
    epochs: _Few = 2
    minibatches: _Few = 2
    """Each takes an equal share of the batch's games."""
    magnet: Literal["none", "uniform", "moving"] = "none"
    magnet_weight: Amount = 0.2
    magnet_decay: Rate = 1.0
    magnet_every: Count
    proximal_weight: Amount
    """Of the KL divergence from the policy before the update."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size % self.minibatches:
            raise RnadError("minibatches take equal shares; make batch_size a multiple of it")

    def passes(self, decisions: float) -> float:
        return 2 + (self.magnet == "moving") + 3 * self.epochs

    def variant_label(self) -> str:
        labels = {"none": "standard", "uniform": "magnetic mirror descent"}
        return labels.get(self.magnet, "moving magnet")


def ppo_defaults(given: Mapping[str, Any], game: GameInfo, key: str) -> dict[str, Any]:
    has_magnet = parse_field(PpoSettings, {"magnet": "none", **given}, "magnet", key) != "none"
    batch = parse_field(PpoSettings, {"batch_size": 2, **given}, "batch_size", key)
    return {
        "network": {"kind": "mlp", "hidden": [64, 64]},
        "learning_rate": 3e-3,
        "learning_rate_decay": 0.1,
        "minibatches": math.gcd(2, batch),
        "average_rate": min(1.0, 7.5 / given["updates"]),
        "discount": 1.0 if game.players == 2 else min(game.discount, 0.99),
        "gae_lambda": 0.95,
        "entropy_bonus": 0.0 if has_magnet else 0.1 if game.players == 2 else 0.01,
        "exploration": 0.0,
        "magnet_every": max(1, given["updates"] // 60),
        "proximal_weight": 0.05 if has_magnet else 0.0,
    }


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Ppo(PolicyGradient):
    def init(self, weights: Weights, key: PRNGKeyArray) -> PolicyGradientState:
        state = PolicyGradient.init(self, weights, key)
        return state._replace(magnet=weights) if self.settings.magnet == "moving" else state

    def update(
        self, state: PolicyGradientState, trajectory: Trajectory
    ) -> tuple[PolicyGradientState, Metrics]:
        settings, trajectory = self.settings, jax.tree.map(jnp.asarray, trajectory)

        def before(views: View) -> tuple[Output, Array]:
            uniform = jnp.zeros(views.legal.shape)
            magnet = state.magnet and settings.network.apply(state.magnet, views).logits
            return settings.network.apply(
                state.online, views
            ), uniform if magnet is None else magnet

        old, magnet = micro_batches.outputs(before, trajectory, settings)
        goal = self.targets(old, trajectory)

        def step(state: PolicyGradientState, games: Array) -> tuple[PolicyGradientState, Metrics]:
            part, rows = _some_games(trajectory, games)
            own_goal = jax.tree.map(lambda x: x[:, games], goal)
            return self._learn(state, part, own_goal, old.logits[rows], magnet[rows])

        state, metrics = jax.lax.scan(step, state, self._minibatches(state, len(trajectory.cut)))
        if state.magnet is not None:
            is_due = (state.update + 1) % settings.magnet_every == 0
            kept = jax.lax.cond(is_due, lambda: state.online, lambda: state.magnet)
            state = state._replace(magnet=kept)
        return self.finish(state), jax.tree.map(jnp.mean, metrics)

    def _learn(
        self,
        state: PolicyGradientState,
        games: Trajectory,
        goal: Targets,
        old: Array,
        magnet: Array,
    ) -> tuple[PolicyGradientState, Metrics]:
        settings = self.settings

        def run(weights: Weights, views: View) -> tuple[Output, None]:
            return settings.network.apply(weights, views), None

        def loss(output: Output, _: None) -> tuple[Array, Metrics]:
            total, metrics = self.loss(output, games, goal, state.update, settings.clip)
            metrics["kl_step"] = _divergence(output.logits, old, games)
            total += settings.proximal_weight * metrics["kl_step"]
            if settings.magnet != "none":
                metrics["kl_to_magnet"] = _divergence(output.logits, magnet, games)
                total += metrics["kl_to_magnet"] * decayed(
                    settings.magnet_weight, settings.magnet_decay, state.update, settings.updates
                )
            return total, metrics

        return self.descend(
            state, *micro_batches.gradient(run, loss, state.online, games, settings)
        )

    def _minibatches(self, state: PolicyGradientState, games: int) -> Int[Array, "steps B"]:
        """Games are independent and alike, so a rotation mixes them as well as a shuffle."""
        settings = self.settings
        key = jax.random.fold_in(jax.random.wrap_key_data(state.seed), state.update)
        order = (
            jnp.arange(games) + jax.random.randint(key, (settings.epochs, 1), 0, games)
        ) % games
        return order.reshape(-1, games // math.gcd(games, settings.minibatches))


def _divergence(logits: Float[Array, "N A"], other: Array, games: Trajectory) -> Float[Array, ""]:
    legal = games.views.legal
    gaps = log_policy(logits, legal) - log_policy(other, legal)
    return mean_where(jnp.sum(policy(logits, legal) * gaps, -1)[games.row], games.own)


def _some_games(whole: Trajectory, games: Int[Array, " B"]) -> tuple[Trajectory, Any]:
    """With the rows of `whole` that it keeps. Its games' cuts are left out."""
    row = whole.row[:, games]
    rows: Any = slice(None)
    if len(whole.behaviour) > row.size and not whole.pooled:
        rows, row = row.ravel(), jnp.arange(row.size).reshape(row.shape)
    nothing = jnp.zeros_like(games)
    steps = {
        name: getattr(whole, name)[:, games] for name in ("mover", "action", "reward", "valid")
    }
    part = Trajectory(
        *take((whole.views, whole.behaviour), rows),
        row=row,
        **steps,
        cut=nothing != 0,
        cut_row=nothing,
        cut_mover=nothing,
        learners=whole.own[:, games],
        tabular=whole.tabular,
        pooled=not whole.tabular,
    )
    return part, rows
