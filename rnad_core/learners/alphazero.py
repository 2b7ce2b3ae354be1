"""AlphaZero (Silver et al., 2018, arXiv 1712.01815): search plays, and the network imitates it."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8, UInt32

from rnad_core import devices
from rnad_core.agents.network import NetworkAgent
from rnad_core.agents.search.mcts import Search, SearchAgent, Simulations
from rnad_core.chunks import Chunks
from rnad_core.errors import RnadError
from rnad_core.games.base import Game, Symmetries
from rnad_core.learners.base import RunSettings, decayed
from rnad_core.learners.micro_batches import chunk_size
from rnad_core.learners.parts.experience import returns_to_go
from rnad_core.learners.parts.optimizers import OPTIMIZERS
from rnad_core.learners.parts.replay import Replay
from rnad_core.networks.base import entropy, log_policy, remembers
from rnad_core.rollout.base import Manner
from rnad_core.settings import Amount, Count, Range, Rate, Share, Whole
from rnad_core.types import GameInfo, Metrics, Trajectory, View, Weights, mean_where, static, take

_MOST_REPLAY_BYTES = 2**33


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
    random_moves: Annotated[int, Range(0, 1_000)] = 0
    discount: Share
    replay_size: Count = 40_000
    epochs: Annotated[float, Range(0, 1_000, above=True)] = 4.0
    minibatch: Annotated[int, Range(1, 100_000)] = 256
    symmetries: bool = True
    optimizer: Literal["adam", "soap"] = "adam"
    learning_rate_decay: Rate = 0.1
    weight_decay: Amount = 0.01

    @property
    def manner(self) -> Manner:
        return Manner(greedy_from=self.temperature_moves, random_moves=self.random_moves)

    @property
    def shared_out(self) -> dict[str, int]:
        return {"batch_size": self.batch_size, "minibatch": self.minibatch}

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


def alphazero_defaults(given: Mapping[str, Any], game: GameInfo, key: str) -> dict[str, Any]:
    is_board = len(game.signature.observation_shape) == 3
    mlp = {"kind": "mlp", "hidden": [128, 128], "shared_torso": True}
    return {
        "network": {"kind": "resnet"} if is_board else mlp,
        "batch_size": 64,
        "discount": game.discount,
        "learning_rate": 3e-3,
        "log_every": max(1, given["updates"] // 20),
        "checkpoint_every": max(1, given["updates"] // 5),
    }


class Example(NamedTuple):
    """A position in the replay, packed small, with its likeliest actions alone."""

    observation: Float[Array, "D O"]
    legal: UInt8[Array, "D bytes"]
    slot: Int[Array, " D"]
    actions: Int[Array, "D K"]
    shares: Float[Array, "D K"]
    result: Float[Array, " D"]


class Lesson(NamedTuple):
    view: View
    policy: Float[Array, "D A"]
    result: Float[Array, " D"]


class AlphaZeroState(NamedTuple):
    update: Int[Array, ""]
    weights: Weights
    optimizer: optax.OptState
    replay: Replay
    seed: UInt32[Array, " 2"]


def turned(lesson: Lesson, symmetries: Symmetries, which: Int[Array, " D"]) -> Lesson:
    """Each position under one of the board's symmetries."""
    squares, actions = (jnp.asarray(table)[which] for table in symmetries)
    board = lesson.view.observation
    flat = jnp.take_along_axis(board.reshape(*squares.shape, -1), squares[..., None], 1)
    legal, policy = (jnp.take_along_axis(x, actions, 1) for x in (lesson.view.legal, lesson.policy))
    return Lesson(View(flat.reshape(board.shape), legal), policy, lesson.result)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class AlphaZero:
    settings: AlphaZeroSettings = static()
    game: Game  # type: ignore[misc]
    table: View | None = None

    def init(self, weights: Weights, key: PRNGKeyArray) -> AlphaZeroState:
        view = jax.vmap(self.game.view)(jax.vmap(self.game.start)(key[None]))
        example = take(self._pack(Lesson(view, jnp.float32(view.legal), jnp.zeros(1))), 0)
        replay = Replay.empty(example, self.settings.replay_size)
        optimizer = self._optimizer().init(weights)
        return AlphaZeroState(jnp.int32(0), weights, optimizer, replay, jax.random.key_data(key))

    def behaviour(self, state: AlphaZeroState) -> SearchAgent:
        keys = ("simulations", "breadth", "root_actions", "dirichlet_share", "dirichlet_alpha")
        chosen = {key: getattr(self.settings, key) for key in keys}
        search = Search(method=self.settings.search, self_play=True, **chosen)
        return SearchAgent(self.export(state), self.game, search)

    def export(self, state: AlphaZeroState) -> NetworkAgent:
        """With no search it takes its likeliest move, as it does late in self-play."""
        return NetworkAgent(
            state.weights, self.settings.network, self.game.info.signature, greedy=True
        )

    def update(
        self, state: AlphaZeroState, trajectory: Trajectory
    ) -> tuple[AlphaZeroState, Metrics]:
        settings, valid = self.settings, trajectory.listed(trajectory.valid)
        replay = state.replay.add(self._examples(state.weights, trajectory), valid)
        steps = jnp.ceil(settings.epochs * devices.total(valid.sum()) / settings.minibatch).astype(
            jnp.int32
        )
        rate = decayed(
            settings.learning_rate, settings.learning_rate_decay, state.update, settings.updates
        )
        key = jax.random.fold_in(jax.random.wrap_key_data(state.seed), state.update)

        def step(number: Array, carried: tuple[Any, ...]) -> tuple[Any, ...]:
            weights, optimizer, means = carried
            lesson = self._draw(replay, jax.random.fold_in(key, number))
            gradient, metrics = jax.grad(self._loss, has_aux=True)(weights, lesson)
            gradient = devices.mean(gradient)
            change, optimizer = self._optimizer().update(gradient, optimizer, weights)
            metrics["gradient_norm"] = optax.tree.norm(gradient)
            weights = optax.tree.add_scale(weights, -rate, change)
            return weights, optimizer, optax.tree.add_scale(means, 1 / steps, metrics)

        zeros = dict.fromkeys(("policy_loss", "value_loss", "entropy", "gradient_norm"), 0.0)
        weights, optimizer, means = jax.lax.fori_loop(
            0, steps, step, (state.weights, state.optimizer, zeros)
        )
        after = AlphaZeroState(state.update + 1, weights, optimizer, replay, state.seed)
        return after, means | _outcomes(trajectory)

    def _examples(self, weights: Weights, trajectory: Trajectory) -> Example:
        """A game that was cut has, for its result, the network's value at the cut."""
        views, info = jax.tree.map(jnp.asarray, trajectory.views), self.game.info
        at_cut = self.settings.network.apply(weights, take(views, trajectory.cut_row).built()).value
        scaled = dataclasses.replace(trajectory, reward=trajectory.reward / info.reward_scale)
        results = trajectory.listed(returns_to_go(scaled, at_cut, self.settings.discount))

        def pack(chunk: tuple[Array, Array]) -> Example:
            view, policy = take((views, jnp.asarray(trajectory.behaviour)), chunk[0])
            return self._pack(Lesson(view.built(), policy, chunk[1]))

        size = chunk_size(len(results), self.settings.micro_batch)
        chunks = Chunks.of(trajectory.listed(trajectory.valid), size)
        return chunks.map(pack, (trajectory.listed(trajectory.row), results))

    def _pack(self, lesson: Lesson) -> Example:
        view, kept = lesson.view, min(self.settings.breadth, lesson.policy.shape[-1])
        shares, actions = jax.lax.top_k(lesson.policy, kept)
        slot: Any = (
            view.slot if self.settings.network.needs_slots else jnp.zeros(len(shares), jnp.int32)
        )
        small = view.observation.astype(jnp.float16), jnp.packbits(view.legal, -1)
        return Example(*small, slot, actions, shares.astype(jnp.float16), lesson.result)

    def _draw(self, replay: Replay, key: PRNGKeyArray) -> Lesson:
        size, actions = self.settings.minibatch, self.game.info.signature.actions
        sample_key, turn_key = jax.random.split(key)
        kept: Example = replay.sample(sample_key, size)
        legal = jnp.unpackbits(kept.legal, -1, count=actions) == 1
        policy = (
            jnp.zeros(legal.shape)
            .at[jnp.arange(len(legal))[:, None], kept.actions]
            .set(kept.shares)
        )
        lesson = Lesson(View(jnp.float32(kept.observation), legal, kept.slot), policy, kept.result)
        if self.settings.symmetries and (symmetries := getattr(self.game, "symmetries", None)):
            which = jax.random.randint(turn_key, (size,), 0, len(symmetries.actions))
            return turned(lesson, symmetries, devices.own_share(which))
        return lesson

    def _loss(self, weights: Weights, lesson: Lesson) -> tuple[Array, Metrics]:
        (logits, value), legal = (
            self.settings.network.apply(weights, lesson.view),
            lesson.view.legal,
        )
        metrics = {
            "policy_loss": -jnp.sum(lesson.policy * log_policy(logits, legal), -1).mean(),
            "value_loss": jnp.mean((value - lesson.result) ** 2),
            "entropy": entropy(logits, legal).mean(),
        }
        return metrics["policy_loss"] + metrics["value_loss"], metrics

    def _optimizer(self) -> optax.GradientTransformation:
        decay = optax.add_decayed_weights(self.settings.weight_decay)
        return optax.chain(OPTIMIZERS[self.settings.optimizer](), decay)


def _outcomes(trajectory: Trajectory) -> Metrics:
    """The first seat's share of wins, draws and losses, among the games that ended."""
    if trajectory.last is None:
        result, ended = trajectory.reward[..., 0].sum(0), ~trajectory.cut
    else:
        result, ended = trajectory.reward[..., 0], trajectory.last
    shares = {"first_seat_wins": result > 0, "draws": result == 0, "second_seat_wins": result < 0}
    return {name: mean_where(share, ended) for name, share in shares.items()}
