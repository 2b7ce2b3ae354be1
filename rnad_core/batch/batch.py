"""A batch of games, as a learner sees it."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core import devices
from rnad_core.batch.rows import Apply, Rows, Runner
from rnad_core.networks.base import Network, Output, remembers
from rnad_core.networks.prediction import Frozen, Prediction, StepIndex
from rnad_core.types import GameInfo, SequenceLayout, View, Weights

_BY_STEP = ("mover", "action", "behaviour", "reward", "valid", "own", "last", "_policy", "_slot")

_Result = TypeVar("_Result")

_applied = jax.jit(lambda network, weights, views: network.apply(weights, views), static_argnums=0)
"""The weights that an update runs on the same views then share one trace."""


@dataclasses.dataclass(frozen=True)
class Batch:
    """`T` steps in each of `B` columns, and methods that run a network on them.

    A column holds one game, padded at its end, or with `unroll` a part of several in a row. A
    player may move many times in a row. Padding holds finite numbers that mean nothing.
    """

    mover: Int[Array, "T B"]
    action: Int[Array, "T B"]
    behaviour: Float[Array, "T B"]
    """The probability with which the action was drawn. One on padding."""
    reward: Float[Array, "T B P"]
    """What this step alone paid each player. Zero on padding."""
    valid: Bool[Array, "T B"]
    """The decisions. The other steps are padding."""
    own: Bool[Array, "T B"]
    """The decisions to learn from: all of them, but for a fixed opponent's."""
    last: Bool[Array, "T B"]
    """The decisions that end a game."""
    truncated: Bool[Array, " B"]
    """The columns whose game goes on. Their final step is no decision, but where they stand, with
    the policy that would be played there. Against a fixed opponent, the learner is to move."""
    held_out: Bool[Array, " B"]
    """Collected games that are there to be measured, and not to be learned from."""
    key: PRNGKeyArray
    """New at each update, and the same after a resume."""

    _game: GameInfo
    _rows: Rows
    _critic_rows: Rows | None
    _policy: Float[Array, "T B A"]
    _slot: Int[Array, "T B"] | None
    _may_branch: bool

    @property
    def opposing(self) -> Bool[Array, "T B"]:
        """A fixed opponent's decisions."""
        return self.valid & ~self.own

    @property
    def legal(self) -> Bool[Array, "T B A"]:
        return self._index.look_up(self._rows.legal)

    @property
    def behaviour_policy(self) -> Float[Array, "T B A"]:
        """The whole distribution that the action was drawn from."""
        return self._policy

    @property
    def privileged(self) -> Self:
        """The same steps, where a network sees both players' observations, the mover's first."""
        assert self._critic_rows is not None, "the settings' rollout options must ask for it"
        return dataclasses.replace(self, _rows=self._critic_rows)

    def forward(
        self, network: Network, weights: Weights | Frozen, *, needed: Bool[Array, ""] | None = None
    ) -> Prediction:
        """The network at every step, with no gradient. Unless `needed`, it may be uniform."""
        rows, cached = self._rows, None
        if isinstance(weights, Frozen):
            weights, cached = weights.weights, weights.log_policy if rows.is_table else None
        apply = functools.partial(self._applier(network), jax.lax.stop_gradient(weights))

        def run() -> Output:
            return rows.runner.map(apply, rows)

        if cached is not None:
            return Prediction(run(), cached, rows.legal, self._index)
        if needed is None or not self._may_branch:
            return Prediction.of(run(), rows.legal, self._index)
        nothing = Output(jnp.zeros(rows.legal.shape), jnp.zeros(len(rows.legal)))
        return Prediction.of(jax.lax.cond(needed, run, lambda: nothing), rows.legal, self._index)

    def gradient(
        self,
        network: Network,
        weights: Weights,
        loss: Callable[[Prediction], tuple[Float[Array, ""], _Result]],
        *,
        dropout: PRNGKeyArray | None = None,
    ) -> tuple[Weights, _Result]:
        """The gradient of `loss(prediction)[0]` in the weights, and `loss(prediction)[1]`."""

        def of_rows(output: Output) -> tuple[Array, _Result]:
            return loss(Prediction.of(output, self._rows.legal, self._index))

        return self._gradient(self._applier(network, dropout), weights, of_rows)

    def sum(self, values: Any, where: Bool[Array, "..."] | None = None) -> Float[Array, ""]:
        """Over the learner's own decisions, or else `where`, on all devices."""
        chosen = self.own if where is None else where
        return devices.total(jnp.sum(jnp.where(chosen, values, 0.0)))

    def mean(self, values: Any, where: Bool[Array, "..."] | None = None) -> Float[Array, ""]:
        """Likewise. Zero if no step is chosen."""
        return self.sum(values, where) / jnp.maximum(self.sum(1.0, where), 1)

    def taken(self, values: Float[Array, "T B A"]) -> Float[Array, "T B"]:
        """Each step's entry for the action that was taken."""
        return jnp.take_along_axis(values, self.action[..., None], -1)[..., 0]

    def scaled(self) -> Self:
        """With rewards divided by the game's scale, so that settings carry over between games."""
        return dataclasses.replace(self, reward=self.reward / self._game.reward_scale)

    def bootstrap(self, value: Float[Array, "T B"]) -> Float[Array, "B P"]:
        """Each player's value after the final step, from the mover's. Zero unless truncated."""
        is_mover = self.mover[-1, :, None] == jnp.arange(self.reward.shape[-1])
        return jnp.where(is_mover, 1.0, -1.0) * jnp.where(self.truncated, value[-1], 0.0)[:, None]

    def traces(self, trace: Float[Array, "T B"] | float) -> Float[Array, "T B"]:
        """No value is learned at a fixed opponent's decisions, so returns pass through them."""
        return jnp.where(self.opposing, 1.0, trace)

    def returns(
        self,
        value: Float[Array, "T B"],
        *,
        discount: float = 1.0,
        trace: Float[Array, "T B"] | float = 1.0,
        action_value: Float[Array, "T B"] | None = None,
    ) -> Float[Array, "T B"]:
        """The mover's rewards from each step on, with no gradient. `value` ends a truncated game.

        Where `trace` is below one, earlier steps see only that share of this step's return, and
        its `value` for the rest. A constant gives TD(λ), and `min(1, π/μ)` gives V-trace.
        Given the `action_value` of each action taken, they see `value + trace·(return − that)`, so
        that the variance of later draws from the policy cancels.
        """
        taken, side = value if action_value is None else action_value, 1.0 - 2 * self.mover

        def back(ahead: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
            """It carries the first player's return, since the second's is its negative."""
            reward, value, taken, trace, side, valid, last = step
            total = side * (reward + jnp.where(last, 0.0, discount * ahead))
            return jnp.where(valid, side * (value + trace * (total - taken)), ahead), total

        steps = self.reward[..., 0], value, taken, self.traces(trace), side, self.valid, self.last
        end, steps = jax.lax.stop_gradient((self.bootstrap(value)[:, 0], steps))
        return jax.lax.scan(back, end, steps, reverse=True)[1]

    def map_views(self, function: Callable[[View], _Result]) -> _Result:
        """`function` of each step's view, as for a replay buffer. It gets a list of views."""
        return jax.tree.map(self._index.look_up, self._rows.runner.map(function, self._rows))

    def map_gradient(
        self,
        function: Callable[[Weights, View], Any],
        weights: Weights,
        loss: Callable[[Any], tuple[Float[Array, ""], _Result]],
    ) -> tuple[Weights, _Result]:
        """`gradient`, for any `function` of weights and views that returns a tuple of arrays."""
        return self._gradient(
            function, weights, lambda rows: loss(jax.tree.map(self._index.look_up, rows))
        )

    def pool(self, values: Float[Array, "T B"]) -> Float[Array, " S"]:
        """In a game that lists its `S` views: the sum over the decisions made at each."""
        pooled = jnp.zeros(self._game.signature.slots).at[self._slot].add(values * self.valid)
        return devices.total(pooled)

    def minibatch(self, games: Int[Array, " B"], alongside: _Result) -> tuple[Self, _Result]:
        """Some columns of the batch, and of a pytree of predictions and `[T, B]` arrays."""
        return self._part((slice(None), games), alongside)

    def largest(
        self, size: Float[Array, "T B"], share: float, alongside: _Result
    ) -> tuple[Self, _Result]:
        """Likewise, the `share` of the steps with the largest `size`, on each device.

        Each is a column of its own, so the result has no returns and suits no network with memory.
        """
        count = max(1, round(share * size.size))
        times, games = jnp.unravel_index(jax.lax.top_k(size.ravel(), count)[1], size.shape)
        return self._part((times[None], games), alongside)

    def in_parts(self, function: Callable[[Self, Any], _Result], alongside: Any) -> _Result:
        """The sum of `function(*minibatch)` over minibatches that hold each column once.

        Each is small enough for a network to take whole, so a gradient needs no second forward
        pass, and the loss stays in a CPU's cache.
        """
        (steps, columns), size = self.valid.shape, self._rows.runner.size
        if size is None or self._rows.shared:
            return function(self, alongside)
        count = -(-columns // max(1, size // steps))
        places = jnp.arange(-(-columns // count) * count).reshape(count, -1)

        @jax.jit
        def of_part(games: Array) -> _Result:
            part, own = self.minibatch(games % columns, alongside)
            decisions = {name: getattr(part, name) & (games < columns) for name in ("valid", "own")}
            rows = dataclasses.replace(part._rows, runner=Runner())
            return function(dataclasses.replace(part, _rows=rows, **decisions), own)

        def add(total: _Result, games: Array) -> tuple[_Result, None]:
            return jax.tree.map(jnp.add, total, of_part(games)), None

        nothing = jax.tree.map(jnp.zeros_like, of_part.eval_shape(places[0]))
        return jax.lax.scan(add, nothing, places)[0]

    def _gradient(self, apply: Apply, weights: Weights, loss: Any) -> tuple[Weights, Any]:
        def of_weights(weights: Weights) -> Any:
            return loss(self._rows.runner.apply(apply, weights, self._rows))

        gradient, aux = jax.grad(of_weights, has_aux=True)(weights)
        return devices.mean(gradient), aux

    def _part(self, steps: tuple[Any, Array], alongside: _Result) -> tuple[Self, _Result]:
        (rows, kept), games = self._rows.of_steps(steps), steps[1]
        columns = jax.tree.map(lambda x: x[steps], {x: getattr(self, x) for x in _BY_STEP})
        columns |= {"truncated": self.truncated[games], "held_out": self.held_out[games]}
        part = dataclasses.replace(self, _rows=rows, _critic_rows=None, **columns)

        def select(x: Any) -> Any:
            return x.reindexed(part._index, kept) if isinstance(x, Prediction) else x[steps]

        return part, jax.tree.map(select, alongside, is_leaf=lambda x: isinstance(x, Prediction))

    @property
    def _index(self) -> StepIndex:
        return StepIndex(None if self._rows.in_order else self._rows.row, self.action)

    def _applier(self, network: Network, dropout: PRNGKeyArray | None = None) -> Apply:
        """A network with memory is told the order in which its views were met."""
        if not remembers(network):
            return functools.partial(_applied, network)
        rows, key = self._rows, None if dropout is None else devices.own_key(dropout)
        # Where a truncated game stands follows its last decision at once, whatever the padding.
        order = jnp.argsort(~rows.shown, 0, stable=True)
        met = jnp.where(rows.shown, rows.row, len(rows.legal)), self.mover
        row, mover = (jnp.take_along_axis(x, order, 0) for x in met)
        layout = SequenceLayout(row, mover, key)
        return lambda weights, views: network.apply(weights, views._replace(threads=layout))
