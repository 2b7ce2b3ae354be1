"""Runs networks over a trajectory's views a few rows at a time, accumulating the gradient.

Memory then holds the observations and activations of one micro-batch, however long the games, and
rows that belong to finished games are never run. The price is a second forward pass.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from rnad_core.types import Metrics, Trajectory, View, Weights, take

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
    views, rows = trajectory.views, len(trajectory.behaviour)
    if size is None or rows <= size:
        return jax.grad(lambda w: loss(*run(w, views.built())), has_aux=True)(weights)

    used = _used_rows(trajectory)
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

    views = jax.tree.map(jnp.asarray, views)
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
