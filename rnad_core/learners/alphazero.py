"""AlphaZero (Silver et al., 2018, arXiv 1712.01815): search plays, and the network imitates it."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8, UInt32

from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.search.mcts import Search, SearchAgent, Simulations, require_searchable
from rnad_core.batch import Batch
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame, Game, Symmetries
from rnad_core.learners.base import Learner
from rnad_core.learners.parts.optimizers import OPTIMIZERS
from rnad_core.learners.parts.replay import Replay, draw, sample_gradient
from rnad_core.learners.settings import RunSettings, Unused, unless
from rnad_core.networks.base import entropy, log_policy, remembers
from rnad_core.rollout.base import RolloutOptions
from rnad_core.settings import Amount, Count, Range, Rate, Share, Whole
from rnad_core.types import GameInfo, Metrics, View, Weights, take

_MOST_REPLAY_BYTES = 2**33
_OF_SEARCH = {"gumbel": ("root_actions",), "puct": ("dirichlet_share", "dirichlet_alpha")}


@dataclasses.dataclass(frozen=True, kw_only=True)
class AlphaZeroSettings(RunSettings):
    """An update is one iteration: `batch_size` games of self-play, and then some epochs."""

    export: Literal["online"] = "online"
    simulations: Simulations = 16
    search: Literal["gumbel", "puct"] = "gumbel"
    breadth: Annotated[int, Range(2, 100_000)] = Search.breadth
    root_actions: Annotated[int, Range(2, 1_000)] = Search.root_actions
    dirichlet_share: Share = Search.dirichlet_share
    dirichlet_alpha: Annotated[float, Range(0, above=True)] = Search.dirichlet_alpha
    temperature_moves: Whole = 12
    random_moves: Annotated[int, Range(0, 1_000)]
    discount: Share
    replay_size: Count = 40_000
    epochs: Annotated[float, Range(0, 1_000, above=True)] = 4.0
    minibatch: Annotated[int, Range(1, 100_000)] = 256
    symmetries: bool = True
    optimizer: Literal["adam", "soap"] = "adam"
    learning_rate_decay: Rate = 0.1
    weight_decay: Amount = 0.01

    @classmethod
    def defaults(cls, given: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        is_board = len(game.signature.observation_shape) == 3
        mlp = {"kind": "mlp", "hidden": [128, 128], "shared_torso": True}
        return {
            "network": {"kind": "resnet"} if is_board else mlp,
            "batch_size": 64,
            # Self-play alone never shows the plain threats that a weak opponent stumbles into.
            "random_moves": min(30, math.ceil(game.typical_length) - 1) * (game.players == 2),
            "discount": game.discount,
            "learning_rate": 3e-3,
            "log_every": max(1, given["updates"] // 20),
            "checkpoint_every": max(1, given["updates"] // 5),
        }

    @classmethod
    def require(cls, game: GameInfo, name: str) -> None:
        require_searchable(game, name)

    def unused(self, game: GameInfo) -> Unused:
        is_puct = self.search == "puct"
        return (
            super().unused(game)
            | unless(is_puct, "search: puct", *_OF_SEARCH["puct"])
            | unless(not is_puct, "search: gumbel", *_OF_SEARCH["gumbel"])
        )

    @property
    def rollout_options(self) -> RolloutOptions:
        return RolloutOptions(greedy_from=self.temperature_moves, random_moves=self.random_moves)

    @property
    def shared_out(self) -> dict[str, int]:
        return {"batch_size": self.batch_size, "minibatch": self.minibatch}

    @property
    def steps_per_decision(self) -> int:
        return 1 + self.simulations

    @property
    def replayed_views(self) -> int:
        return self.replay_size

    def passes(self, decisions: float) -> float:
        return 1 + self.simulations + 3 * self.epochs

    def check_against(self, game: GameInfo) -> None:
        if self.opponent or self.offline_updates or remembers(self.network):
            raise RnadError(
                "alphazero learns by self-play, with no memory; remove opponent and "
                "offline_updates, and choose a network other than lstm"
            )
        record = game.signature.view_bytes // 2
        if self.replay_size * record > _MOST_REPLAY_BYTES:
            most = _MOST_REPLAY_BYTES // record
            raise RnadError(f"replay_size: the limit is 8 GiB; ask for {most:,} at most")


class Example(NamedTuple):
    """A position in the replay, packed small, with its likeliest actions alone."""

    observation: Float[Array, "D O"]
    legal: UInt8[Array, "D bytes"]
    slot: Int[Array, " D"]
    actions: Int[Array, "D K"]
    shares: Float[Array, "D K"]
    result: Float[Array, " D"]


class Targets(NamedTuple):
    view: View
    policy: Float[Array, "D A"]
    result: Float[Array, " D"]


class AlphaZeroState(NamedTuple):
    update: Int[Array, ""]
    weights: Weights
    optimizer: optax.OptState
    replay: Replay
    seed: UInt32[Array, " 2"]


def turned(targets: Targets, symmetries: Symmetries, which: Int[Array, " D"]) -> Targets:
    """Each position under one of the board's symmetries."""
    squares, actions = (jnp.asarray(table)[which] for table in symmetries)
    board = targets.view.observation
    flat = jnp.take_along_axis(board.reshape(*squares.shape, -1), squares[..., None], 1)
    legal, policy = (
        jnp.take_along_axis(x, actions, 1) for x in (targets.view.legal, targets.policy)
    )
    return Targets(View(flat.reshape(board.shape), legal), policy, targets.result)


class AlphaZero(Learner):
    Settings = AlphaZeroSettings
    settings: AlphaZeroSettings
    prepared: Game

    @classmethod
    def prepare(cls, settings: AlphaZeroSettings, game: AnyGame) -> AnyGame:
        """Search steps the game itself."""
        return game

    def init(self, weights: Weights, key: PRNGKeyArray) -> AlphaZeroState:
        view = jax.vmap(self.prepared.view)(jax.vmap(self.prepared.start)(key[None]))
        example = self._example(self._packed(view), jnp.float32(view.legal), jnp.zeros(1))
        replay = Replay.empty(take(example, 0), self.settings.replay_size)
        optimizer = self._optimizer().init(weights)
        return AlphaZeroState(jnp.int32(0), weights, optimizer, replay, jax.random.key_data(key))

    def behaviour(self, state: AlphaZeroState) -> SearchAgent:
        keys = ("simulations", "breadth", *_OF_SEARCH[self.settings.search])
        chosen = {key: getattr(self.settings, key) for key in keys}
        search = Search(method=self.settings.search, self_play=True, **chosen)
        return SearchAgent(self.export(state), self.prepared, search)

    def export(self, state: AlphaZeroState) -> NetworkAgent:
        """With no search it takes its likeliest move, as it does late in self-play."""
        return self.agent(state.weights, greedy=True)

    def update(self, state: AlphaZeroState, batch: Batch) -> tuple[AlphaZeroState, Metrics]:
        settings = self.settings
        replay = state.replay.add(self._examples(state.weights, batch), batch.valid)
        steps = jnp.int32(jnp.ceil(settings.epochs * batch.sum(1.0) / settings.minibatch))
        rate = self.decayed(settings.learning_rate, settings.learning_rate_decay, state.update)
        key = jax.random.fold_in(jax.random.wrap_key_data(state.seed), state.update)

        def step(number: Array, carried: tuple[Any, ...]) -> tuple[Any, ...]:
            weights, optimizer, means = carried
            targets = self._draw(replay, jax.random.fold_in(key, number))
            gradient, metrics = sample_gradient(lambda w: self._loss(w, targets), weights)
            change, optimizer = self._optimizer().update(gradient, optimizer, weights)
            weights = optax.tree.add_scale(weights, -rate, change)
            return weights, optimizer, optax.tree.add_scale(means, 1 / steps, metrics)

        zeros = dict.fromkeys(("policy_loss", "value_loss", "entropy", "gradient_norm"), 0.0)
        weights, optimizer, means = jax.lax.fori_loop(
            0, steps, step, (state.weights, state.optimizer, zeros)
        )
        after = AlphaZeroState(state.update + 1, weights, optimizer, replay, state.seed)
        return after, means | _outcomes(batch)

    def _examples(self, weights: Weights, batch: Batch) -> Example:
        """A truncated game has, for its result, the network's value where it stands."""
        views = batch.map_views(self._packed)
        at_end = self.network.apply(weights, self._unpacked(take(views, -1))).value
        value = jnp.broadcast_to(at_end, batch.valid.shape)
        result = batch.scaled().returns(value, discount=self.settings.discount)
        return self._example(views, batch.behaviour_policy, result)

    def _packed(self, view: View) -> View:
        slot = view.slot if self.network.needs_slots else jnp.zeros(len(view.legal), jnp.int32)
        return View(view.observation.astype(jnp.float16), jnp.packbits(view.legal, -1), slot)

    def _unpacked(self, view: View) -> View:
        legal = jnp.unpackbits(view.legal, -1, count=self.game.signature.actions) == 1
        return View(jnp.float32(view.observation), legal, view.slot)

    def _example(self, packed: Any, policy: Float[Array, "... A"], result: Array) -> Example:
        shares, actions = jax.lax.top_k(policy, min(self.settings.breadth, policy.shape[-1]))
        view = packed.observation, packed.legal, packed.slot
        return Example(*view, actions, shares.astype(jnp.float16), result)

    def _draw(self, replay: Replay, key: PRNGKeyArray) -> Targets:
        size, (sample_key, turn_key) = self.settings.minibatch, jax.random.split(key)
        kept: Example = replay.sample(sample_key, size)
        view = self._unpacked(View(kept.observation, kept.legal, kept.slot))
        places = jnp.arange(len(view.legal))[:, None], kept.actions
        targets = Targets(
            view, jnp.zeros(view.legal.shape).at[places].set(kept.shares), kept.result
        )
        if self.settings.symmetries and (symmetries := getattr(self.prepared, "symmetries", None)):
            return turned(targets, symmetries, draw(turn_key, size, len(symmetries.actions)))
        return targets

    def _loss(self, weights: Weights, targets: Targets) -> tuple[Array, Metrics]:
        (logits, value), legal = self.network.apply(weights, targets.view), targets.view.legal
        metrics = {
            "policy_loss": -jnp.sum(targets.policy * log_policy(logits, legal), -1).mean(),
            "value_loss": jnp.mean((value - targets.result) ** 2),
            "entropy": entropy(logits, legal).mean(),
        }
        return metrics["policy_loss"] + metrics["value_loss"], metrics

    def _optimizer(self) -> optax.GradientTransformation:
        decay = optax.add_decayed_weights(self.settings.weight_decay)
        return optax.chain(OPTIMIZERS[self.settings.optimizer](), decay)


def _outcomes(batch: Batch) -> Metrics:
    """The first seat's share of wins, draws and losses, among the games that ended."""
    result = batch.scaled().returns(jnp.zeros(batch.valid.shape)) * (1 - 2 * batch.mover)
    begins = jnp.vstack([jnp.ones_like(batch.last[:1]), batch.last[:-1]])
    ends_here = jax.lax.cummax(jnp.int32(batch.last), reverse=True) == 1
    shares = {"first_seat_wins": result > 0, "draws": result == 0, "second_seat_wins": result < 0}
    return {name: batch.mean(share, begins & ends_here) for name, share in shares.items()}
