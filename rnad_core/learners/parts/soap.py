"""SOAP (Vyas et al., 2024, arXiv 2409.11321): Adam, along each layer's own principal axes.

A network moves similar inputs together, and plain Adam needs thousands of steps to tell two rare
positions apart. Scaling each principal direction of the gradient alone takes that slowness away.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from rnad_core import devices
from rnad_core.types import Weights

_WIDEST = 512
"""A longer side of a matrix is left unturned, since finding its axes would cost too much."""
_REFRESH, _MEMORY = 40, 0.99

_Pair = tuple[Float[Array, "I I"] | None, Float[Array, "O O"] | None]


class SoapState(NamedTuple):
    steps: Int[Array, ""]
    first: list[Array]
    second: list[Array]
    """Of the turned gradient. Axes are sorted by variance, so they keep their places."""
    covariances: list[_Pair]
    axes: list[_Pair]


def scale_by_soap(
    b1: float = 0.9, b2: float = 0.999, eps: float = 1e-8
) -> optax.GradientTransformation:
    def init(weights: Weights) -> SoapState:
        zeros = [jnp.zeros_like(matrix) for matrix in _matrices(weights)]
        axes = [_sides(matrix) for matrix in zeros]
        return SoapState(jnp.int32(0), zeros, zeros, optax.tree.zeros_like(axes), axes)

    # With a GPU's usual three digits, the axes of small variance would be noise.
    @jax.default_matmul_precision("highest")
    def update(gradient: Weights, state: SoapState, _: Any = None) -> tuple[Weights, SoapState]:
        count, matrices = state.steps + 1, _matrices(gradient)
        latest = list(map(_products, matrices, state.axes))
        covariances = optax.incremental_update(latest, state.covariances, 1 - _MEMORY)
        axes = devices.lazy_cond(
            count % _REFRESH == 0, lambda: jax.tree.map(_principal_axes, covariances), state.axes
        )
        turned = list(map(_turn, matrices, axes))
        second = optax.tree.update_moment(turned, state.second, b2, 2)
        first = optax.tree.update_moment(matrices, state.first, b1, 1)
        if b1:
            turned = list(map(_turn, optax.tree.bias_correction(first, b1, count), axes))
        sizes = optax.tree.bias_correction(second, b2, count)
        # New axes can meet a gradient far above their old mean.
        steps = [
            jnp.clip(g / (jnp.sqrt(v) + eps), -5, 5) for g, v in zip(turned, sizes, strict=True)
        ]
        back = map(_turn, steps, jax.tree.map(jnp.transpose, axes))
        return _like(gradient, back), SoapState(count, first, second, covariances, axes)

    return optax.GradientTransformation(init, update)


def _is_layer(node: Any) -> bool:
    """A kernel with a bias for its last axes: one in a dense layer, and two in attention."""
    if not (isinstance(node, dict) and node.keys() == {"kernel", "bias"}):
        return False
    kernel, bias = (getattr(node[name], "shape", ()) for name in ("kernel", "bias"))
    return bool(bias) and kernel[-len(bias) :] == bias


def _matrices(weights: Weights) -> list[Float[Array, "I O"]]:
    """A layer's bias is one more row of its kernel. Any other array is a column."""

    def matrix(node: Any) -> Array:
        if not _is_layer(node):
            return node.reshape(-1, 1)
        return jnp.vstack([node["kernel"].reshape(-1, node["bias"].size), node["bias"].ravel()])

    return list(map(matrix, jax.tree.leaves(weights, _is_layer)))


def _like(weights: Weights, matrices: Any) -> Weights:
    def shaped(node: Any, matrix: Array) -> Any:
        if not _is_layer(node):
            return matrix.reshape(node.shape)
        parts = {"kernel": matrix[:-1], "bias": matrix[-1]}
        return {name: part.reshape(node[name].shape) for name, part in parts.items()}

    nodes, structure = jax.tree.flatten(weights, _is_layer)
    return jax.tree.unflatten(structure, list(map(shaped, nodes, matrices)))


def _sides(matrix: Array) -> _Pair:
    left, right = (jnp.eye(side) if 1 < side <= _WIDEST else None for side in matrix.shape)
    return left, right


def _products(matrix: Array, axes: _Pair) -> _Pair:
    left, right = axes
    return None if left is None else matrix @ matrix.T, None if right is None else matrix.T @ matrix


def _principal_axes(covariance: Array) -> Array:
    scaled = covariance / (jnp.trace(covariance) + 1e-30)
    return jnp.linalg.eigh(scaled + 1e-9 * jnp.eye(len(scaled)))[1]


def _turn(matrix: Array, axes: _Pair) -> Array:
    left, right = axes
    matrix = matrix if left is None else left.T @ matrix
    return matrix if right is None else matrix @ right
