"""The gradient of a loss on a trajectory, with networks run only on the rows that it uses.

Many rows go in micro-batches, and their gradients are summed. Memory then holds the observations
and activations of one micro-batch, however long the games, at the price of a second forward pass.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Int

from rnad_core.types import Metrics, Trajectory, View, Weights, take

_WIDE = 30_000
"""With fewer weights than this, a network costs less than sorting out the rows would."""
_FEWER = 0.55

_Trained = TypeVar("_Trained")
_Fixed = TypeVar("_Fixed")


def gradient(
    run: Callable[[Weights, View], tuple[_Trained, _Fixed]],
    loss: Callable[[_Trained, _Fixed], tuple[Array, Metrics]],
    weights: Weights,
    trajectory: Trajectory,
    size: int | None,
) -> tuple[Weights, Metrics]:
    """The gradient of `loss(*run(weights, views))`, and the loss's metrics.

    `run` treats each row alone, and only the first of its two results may depend on the weights.
    Without a `size`, all rows go at once.
    """
    views, rows = jax.tree.map(jnp.asarray, trajectory.views), len(trajectory.behaviour)
    used = _used_rows(trajectory)
    if size is not None and rows > size:
        return _accumulated(run, loss, weights, views, used, size)

    is_packed = trajectory.positions is not None or trajectory.last is not None
    if is_packed or optax.tree.size(weights) < _WIDE:
        return jax.grad(lambda w: loss(*run(w, views.built())), has_aux=True)(weights)

    def forward(shown: View) -> Any:
        return jax.vjp(lambda w: run(w, shown.built()), weights, has_aux=True)

    # Play has run these weights on the whole table, and outside a branch XLA shares that pass.
    shared = forward(views)[:2] if trajectory.tabular else None

    def on_rows(count: int) -> tuple[Weights, Metrics]:
        order, place = jnp.arange(rows), jnp.arange(rows)
        if count < rows:
            order, place = jnp.nonzero(used, size=count)[0], jnp.clip(jnp.cumsum(used) - 1, 0)
        trained, pull_back, fixed = forward(take(views, order))
        if shared:
            trained, pull_back = _taken_over(shared, (trained, pull_back), order)
        slopes, metrics = jax.grad(lambda x: loss(*take((x, fixed), place)), has_aux=True)(trained)
        return pull_back(slopes)[0], metrics

    # A batch of whole games is largely padding, and visits only a part of a table of views.
    fewer = math.ceil(rows * _FEWER)
    return jax.lax.cond(used.sum() <= fewer, lambda: on_rows(fewer), lambda: on_rows(rows))


def _taken_over(whole: Any, part: _Trained, order: Int[Array, " D"]) -> _Trained:
    """A forward pass on some rows, with its results and activations read from one on all rows.

    Whatever is replaced need not be computed. An array that is not laid out by row stays.
    """

    def pick(full: Array, own: Array) -> Array:
        if full.shape == own.shape:
            return full
        return full[order] if (full.shape[1:], len(own)) == (own.shape[1:], len(order)) else own

    leaves, structure = jax.tree.flatten(part)
    return jax.tree.unflatten(structure, list(map(pick, jax.tree.leaves(whole), leaves)))


def _accumulated(
    run: Callable[[Weights, View], Any],
    loss: Callable[..., tuple[Array, Metrics]],
    weights: Weights,
    views: View,
    used: Bool[Array, " N"],
    size: int,
) -> tuple[Weights, Metrics]:
    rows = len(used)
    batches = -(-used.sum() // size)
    # Spare places point past the last row, where reads are clipped or filled and writes dropped.
    order = jnp.nonzero(used, size=-(-rows // size) * size, fill_value=rows)[0].reshape(-1, size)

    def micro_batch(number: Array) -> View:
        return take(views, jnp.minimum(order[number], rows - 1)).built()

    def forward(number: Array, results: Any) -> Any:
        new = run(weights, micro_batch(number))
        return jax.tree.map(
            lambda all_, x: all_.at[order[number]].set(x, mode="drop"), results, new
        )

    shapes = jax.eval_shape(lambda: run(weights, views.built()))
    blank = jax.tree.map(jnp.zeros_like, shapes)
    slopes, metrics = jax.grad(loss, has_aux=True)(*jax.lax.fori_loop(0, batches, forward, blank))

    def backward(number: Array, total: Weights) -> Weights:
        _, pull_back = jax.vjp(lambda w: run(w, micro_batch(number))[0], weights)
        own = jax.tree.map(lambda x: x.at[order[number]].get(mode="fill", fill_value=0), slopes)
        return jax.tree.map(jnp.add, total, *pull_back(own))

    return jax.lax.fori_loop(0, batches, backward, jax.tree.map(jnp.zeros_like, weights)), metrics


def _used_rows(trajectory: Trajectory) -> Bool[Array, " N"]:
    used = jnp.zeros(len(trajectory.behaviour), bool).at[trajectory.row].max(trajectory.valid)
    return used.at[trajectory.cut_row].max(trajectory.cut)
