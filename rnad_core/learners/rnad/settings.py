"""R-NaD's keys, and their two sets of defaults: our recipe, and the algorithm as published."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from rnad_core.errors import RnadError
from rnad_core.games.catalog import squares_of
from rnad_core.learners.parts.averaging import usual_average_rate
from rnad_core.learners.parts.critic import CriticSettings
from rnad_core.learners.settings import Unused, unless
from rnad_core.networks.base import remembers
from rnad_core.settings import Amount, Bound, Count, Range, Rate, Share, Whole
from rnad_core.types import GameInfo

_Momentum = Annotated[float, Range(0, 1, below=True)]


@dataclasses.dataclass(frozen=True)
class Adam:
    b1: _Momentum = 0.0
    b2: _Momentum = 0.999
    eps: Annotated[float, Range(0, above=True)] = 1e-7


@dataclasses.dataclass(frozen=True, kw_only=True)
class RnadSettings(CriticSettings):
    """A key that ends in `_decay` is the share of its namesake left at the end of the run."""

    presets = ("variant",)

    export: Literal["average", "target", "online"]
    variant: Literal["recipe", "published"]

    eta: Amount
    tau: Rate
    iteration_sizes: tuple[Count, ...]
    iteration_repeats: tuple[Count, ...] = ()
    trace_lambda: Share = 1.0
    critic_lambda: Share | None = None
    c_bar: Bound = 1.0
    rho_bar: Bound = math.inf
    beta: Bound = 2.0
    advantage_clip: Bound = 1e4
    gradient_clip: Bound = 1e4
    adam: Adam = Adam()
    round_from: Whole | None = None

    estimator: Literal["sampled", "exact"] = "sampled"
    scale_rewards: bool
    returns: Literal["one_pass", "vtrace"]
    force: Literal["softmax", "neurd"]
    force_floor: Amount = 0.03
    logit_bound: Literal["gap", "centred"]
    gap: Bound = 5.0
    spring: Amount = 0.5
    balance: Share
    exploration: Share
    uniform_penalty: Amount
    average_rate: Rate
    value_rate: Amount
    learning_rate_decay: Rate
    eta_decay: Rate = 1.0
    uniform_penalty_decay: Rate = 1.0
    discount: Rate = 1.0
    draw_penalty: Share = 0.0
    advantage_share: Rate = 1.0
    deployment_games: Annotated[int, Range(0, 100_000)] = 0
    deployment_penalty: Amount = 0.05
    deployment_exploration: Share = 0.0

    @classmethod
    def defaults(cls, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        variant, updates = given.get("variant", "recipe"), given["updates"]
        common = {"variant": variant, "average_rate": usual_average_rate(updates)}
        if variant == "published":
            return common | _published()
        recipe = common | _recipe(updates, game)
        if _has_use_for_critic(given, game):
            recipe |= {"critic": "two_sided", "trace_lambda": 0.8}
        if game.tabulated and given.get("decisions"):
            recipe["batch_size"] = _batch_for(given["decisions"], game)
        if _needs_memory(given, game):
            recipe["network"] = {"kind": "lstm", "width": 32, "layers": 1, "hidden": [64]}
        if len(game.signature.observation_shape) == 3:
            recipe |= _for_boards(updates, game)
        if game.signature.action_features:
            recipe |= _for_candidates()
        if _has_use_for_armies(given, game):
            recipe |= _for_armies(game)
        # The target must catch up with the online weights within an iteration.
        shortest = min(given.get("iteration_sizes", recipe["iteration_sizes"]), default=1)
        return recipe | {"tau": min(1.0, 3 / shortest)}

    @classmethod
    def require(cls, game: GameInfo, name: str) -> None:
        if game.players != 2:
            raise RnadError(
                f"{name} cannot learn {game.name}, which has one player; use ppo or dqn"
            )

    @property
    def games(self) -> int:
        return 0 if self.estimator == "exact" else self.batch_size

    @property
    def learns_value(self) -> bool:
        return self.estimator == "sampled" and self.critic == "none"

    def unused(self, game: GameInfo) -> Unused:
        is_sampled = self.estimator == "sampled"
        of_sampling = ["batch_size", "max_decisions", "micro_batch", "plan", "critic", "returns"]
        of_sampling += ["discount", "draw_penalty", "advantage_share", "deployment_games"]
        of_deployment = ["deployment_penalty", "deployment_exploration"]
        return (
            super().unused(game)
            | unless(is_sampled and self.returns == "vtrace", "returns: vtrace", "c_bar", "rho_bar")
            | unless(self.returns == "one_pass", "returns: one_pass", "discount")
            | unless(self.deployment_games, "deployment_games", *of_deployment)
            | unless(self.logit_bound == "centred", "logit_bound: centred", "beta")
            | unless(self.logit_bound == "gap", "logit_bound: gap", "gap", "spring")
            | unless(self.force == "softmax", "force: softmax", "force_floor")
            | unless(self.has_critic, "a critic", "critic_lambda")
            | unless(self.learns_value, "critic: none", "value_rate")
            | unless(self.export == "average", "export: average", "average_rate")
            | unless(self.uniform_penalty, "a uniform_penalty", "uniform_penalty_decay")
            | unless(is_sampled, "estimator: sampled", "trace_lambda", "round_from", *of_sampling)
        )

    def passes(self, decisions: float) -> float:
        """Play, learning, one anchor and half of the other, and the target if it is read."""
        return 1 + (3 + 1.5) * self.advantage_share + (not self.has_critic)

    def check_against(self, game: GameInfo) -> None:
        super().check_against(game)
        if self.balance and not game.lists_views:
            raise RnadError("balance counts the views of a tabulated game; set it to 0")
        if self.has_critic and self.returns == "vtrace":
            raise RnadError("critic: it needs one_pass returns; set it to none")
        if self.advantage_share < 1 and (not self.has_critic or remembers(self.network)):
            raise RnadError(
                "advantage_share: it needs a critic, and a network with no memory; set it to 1"
            )
        if self.draw_penalty and not (self.has_critic and self.critic == "armies"):
            raise RnadError("draw_penalty: it needs the critic armies; set it to 0")
        if self.deployment_games and not _deploys(self.network.kind, self.critic, game):
            raise RnadError(
                "deployment_games: it needs a game with a deployment, the network squares and the "
                "critic armies; set it to 0"
            )
        if self.estimator == "exact" and not game.tabulated:
            raise RnadError(f"estimator: {game.name} is not tabulated; set it to sampled")
        plays = self.unroll or self.offline_updates
        if self.estimator == "exact" and (plays or remembers(self.network)):
            raise RnadError(
                "estimator: exact plays no games; remove unroll and offline_updates, and "
                "choose a network with no memory"
            )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.opponent:
            raise RnadError("rnad learns by self-play; remove opponent, or use dqn or reinforce")
        if not self.iteration_sizes:
            raise RnadError("iteration_sizes is empty; give at least one size")
        if len(self.iteration_repeats) not in (0, len(self.iteration_sizes)):
            raise RnadError("iteration_repeats needs one count for each of iteration_sizes")

    def changes(self) -> Iterator[str]:
        """The keys by which this run's update departs from the published one."""
        yield from (name for name, value in _UNCHANGED.items() if getattr(self, name) != value)
        yield from ["discount"] * (self.returns == "one_pass" and self.discount != 1)
        yield from ["export"] * (self.export == "average")

    def variant_label(self) -> str:
        """A run that borrows any change from the recipe is never called plain "published"."""
        exact = ", exact, with no sampling" if self.estimator == "exact" else ""
        borrowed = [*self.changes(), *["unroll"] * bool(self.unroll)]
        if self.variant == "published" and borrowed:
            return f"published with changed {', '.join(borrowed)}{exact}"
        return self.variant + exact


_UNCHANGED: dict[str, Any] = {
    "optimizer": "adam",
    "critic": "none",
    "balance": 0.0,
    "scale_rewards": False,
    "returns": "vtrace",
    "force": "neurd",
    "logit_bound": "centred",
    "exploration": 0.0,
    "uniform_penalty": 0.0,
    "value_rate": 1.0,
    "learning_rate_decay": 1.0,
    "eta_decay": 1.0,
    "draw_penalty": 0.0,
    "advantage_share": 1.0,
    "deployment_games": 0,
}
"""The values at which each of the recipe's changes is switched off."""


def _has_use_for_critic(given: Mapping[str, Any], game: GameInfo) -> bool:
    """By default it serves tabulated games that hide something, unless a key rules it out."""
    if "critic" in given:
        return bool(given["critic"] == "two_sided")
    is_flat = len(game.signature.observation_shape) == 1
    return _admits_critic(given) and is_flat and game.tabulated and not game.hides_nothing


def _needs_memory(given: Mapping[str, Any], game: GameInfo) -> bool:
    """Any choice of network stands, and so does a key that a network with memory rules out."""
    is_free = not (given["network"] or given.keys() & {"unroll", "estimator", "plan"})
    return is_free and game.tabulated and game.forgets


def _deploys(network: str, critic: str, game: GameInfo) -> bool:
    deployment = getattr(squares_of(game.name), "deployment", None)
    return bool(deployment) and (network, critic) == ("squares", "armies")


def _has_use_for_armies(given: Mapping[str, Any], game: GameInfo) -> bool:
    """The keys of `_for_armies` need each other, so a key that rules out one rules out all."""
    chosen = given["network"].get("kind", "squares"), given.get("critic", "armies")
    return _admits_critic(given) and not game.tabulated and _deploys(*chosen, game)


def _admits_critic(given: Mapping[str, Any]) -> bool:
    return given.get("returns", "one_pass") == "one_pass" and not given.get("offline_updates")


def _batch_for(decisions: int, game: GameInfo) -> int:
    """Past about 4,000 updates, less noise is worth more than more steps."""
    games = decisions / game.typical_length / 4_000
    return 2 ** round(math.log2(min(8_192, max(512, games))))


def _published() -> dict[str, Any]:
    """The defaults of OpenSpiel 1.5, the last release to have R-NaD."""
    return _UNCHANGED | {
        "network": {"kind": "mlp", "hidden": [256, 256], "shared_torso": True},
        "export": "target",
        "learning_rate": 5e-5,
        "eta": 0.2,
        "tau": 0.001,
        "iteration_sizes": [20_000],
    }


def _recipe(updates: int, game: GameInfo) -> dict[str, Any]:
    return {
        "network": {"kind": "mlp", "hidden": [64, 64], "shared_torso": False},
        "export": "average",
        "batch_size": 512 if game.tabulated else 256,
        "optimizer": "soap",
        "adam": {"b1": 0.6, "b2": 0.99},
        "learning_rate": 1e-2,
        "learning_rate_decay": 0.1,
        "eta": 0.1,
        "iteration_sizes": [min(50, max(10, updates // 60))],
        "scale_rewards": True,
        "returns": "one_pass",
        "critic": "none",
        "force": "softmax",
        "logit_bound": "gap",
        "balance": 0.3 if game.tabulated else 0.0,
        # About two random moves a game at most, which keeps the products of ratios small.
        "exploration": round(min(0.3, 2 / game.typical_length), 4),
        "uniform_penalty": 0.015,
        "value_rate": 0.5,
    }


def _for_boards(updates: int, game: GameInfo) -> dict[str, Any]:
    """Planes make a wide first layer, which needs a gentler rate and is worth sharing."""
    inputs = math.prod(game.signature.observation_shape)
    sizes = {
        "network": {"kind": "mlp", "hidden": [128, 128], "shared_torso": True},
        "batch_size": 64,
        "iteration_sizes": [max(10, updates // 60)],
        "uniform_penalty": 0.01,
        "learning_rate": 2e-3 if inputs < 1_000 else 1e-3,
    }
    if game.tabulated:
        return sizes
    # Over a long game, a little bias is worth the variance that it saves.
    shorter = {"trace_lambda": 0.95} if game.typical_length > 50 else {}
    return sizes | shorter | {"unroll": 32, "eta": 0.05}


def _for_candidates() -> dict[str, Any]:
    """One network scores every action, so a spring on the widest gap would narrow them all."""
    return {
        "network": {"kind": "mlp", "hidden": [32, 16]},
        "spring": 0.0,
        "batch_size": 16,
        "learning_rate_decay": 0.5,
        "trace_lambda": 0.9,
        "eta": 0.02,
        "uniform_penalty": 0.002,
    }


def _for_armies(game: GameInfo) -> dict[str, Any]:
    """For a long game that begins by deploying hidden pieces."""
    length = game.typical_length
    unroll = 2 ** round(math.log2(min(64, max(16, length / 6))))
    return {
        "network": {"kind": "squares", "layers": 2},
        "critic": "armies",
        "critic_hidden": [64],
        "batch_size": 2_048 // unroll,
        "unroll": unroll,
        # A batch, and its kept quarter, then fill whole chunks.
        "micro_batch": 136,
        "learning_rate": 3e-3,
        "learning_rate_decay": 0.2,
        "trace_lambda": 0.9,
        "critic_lambda": 0.98,
        "discount": round(1 - 0.5 / length, 4),
        "draw_penalty": 0.5,
        "advantage_share": 0.25,
        "deployment_games": 64,
        "deployment_exploration": 0.08,
        "exploration": 0.0,
        "force_floor": 0.0,
        "eta": 0.02,
        "iteration_sizes": [50],
        "uniform_penalty": round(0.37 / math.sqrt(length), 3),
        "uniform_penalty_decay": 0.2,
    }
