"""Convolutions over the board in an observation. Their two forms have the same weights.

`direct` is XLA's own, for GPUs. On a CPU, its gradient inside a loop is up to twenty times slower
than that of `banded`, which computes each row of the output as one product of the neighbouring
rows with a banded matrix.
"""

import dataclasses
import functools
import math
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.errors import RnadError, warn
from rnad_core.networks.base import Output, in_precision
from rnad_core.types import GameInfo, Signature, View, Weights

Board = Float[Array, "N rows columns channels"]
_Kernel = Float[Array, "side side inputs outputs"]


class BoardNetwork:
    """The base of a network's dataclass, whose `module(actions)` reads a board."""

    needs_slots: ClassVar[bool] = False

    def fitted_to(self: Any, game: GameInfo) -> Any:
        """`planes` describes the board at the start of a flat observation."""
        shape, planes = game.signature.observation_shape, self.planes or game.planes
        if len(shape) == 3:
            if self.planes:
                warn(f"planes is ignored, since {game.name} shows a board", "remove this key")
            return dataclasses.replace(self, planes=())
        if game.signature.action_features:
            raise RnadError(
                f"a {self.kind} cannot read the actions of {game.name}; use mlp or lstm"
            )
        if len(planes) not in (3, 4) or math.prod(planes) > shape[0]:
            raise RnadError(
                f"a {self.kind} needs a board, and {game.name} shows {shape[0]:,} numbers in a "
                "row; use mlp, or give planes: [planes, rows, columns]"
            )
        return dataclasses.replace(self, planes=planes)

    def init(self: Any, key: PRNGKeyArray, signature: Signature) -> Weights:
        blank = as_board(jnp.zeros((1, *signature.observation_shape)), self.planes)
        return self.module(signature.actions).init(key, blank)["params"]

    def apply(self: Any, weights: Weights, view: View) -> Output:
        module, board = self.module(view.legal.shape[-1]), as_board(view.observation, self.planes)
        return in_precision(self.precision, module.apply, {"params": weights}, board)


def as_board(observation: Float[Array, "N ..."], planes: tuple[int, ...]) -> Board:
    """Each number that follows the board in a flat observation fills a plane."""
    if not planes:
        return observation
    board, rest = jnp.split(observation, [math.prod(planes)], -1)
    board = jnp.moveaxis(board.reshape(-1, *planes), 1, 3)
    board = board.reshape(*board.shape[:3], math.prod(board.shape[3:]))
    filled = jnp.broadcast_to(rest[:, None, None], (*board.shape[:-1], rest.shape[-1]))
    return jnp.concatenate([board, filled], -1)


class Convolution(nn.Module):
    """Zero-padded, so that the output is the input's size over the stride, rounded up."""

    channels: int
    side: int = 3
    stride: int = 1
    grow_to: tuple[int, ...] | None = None
    """Rows and columns. This makes it the transpose of a stride-2 convolution on such a board."""

    @nn.compact
    def __call__(self, board: Board) -> Board:
        shape = (self.side, self.side, board.shape[-1], self.channels)
        kernel = self.param("kernel", nn.initializers.lecun_normal(), shape)
        bias = self.param("bias", nn.initializers.zeros, (self.channels,))
        if self.side == 1:
            return board[:, :: self.stride, :: self.stride] @ kernel[0, 0] + bias
        usual, on_cpu = (
            functools.partial(form, stride=self.stride, grow_to=self.grow_to)
            for form in (direct, banded)
        )
        return jax.lax.platform_dependent(board, kernel, cpu=on_cpu, default=usual) + bias


def direct(board: Board, kernel: _Kernel, stride: int, grow_to: tuple[int, ...] | None) -> Board:
    sizes = zip(board.shape[1:3], grow_to or (None, None), strict=True)
    padding = [_padding(size, wanted, len(kernel))[:2] for size, wanted in sizes]
    return jax.lax.conv_general_dilated(
        board,
        kernel,
        (stride, stride),
        padding,
        lhs_dilation=(2, 2) if grow_to else None,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    )


def banded(board: Board, kernel: _Kernel, stride: int, grow_to: tuple[int, ...] | None) -> Board:
    (count, rows, columns, _), side = board.shape, len(kernel)
    height, width = grow_to or (None, None)
    lines = jax.lax.pad(
        board.reshape(count, rows, -1),
        jnp.zeros((), board.dtype),
        [(0, 0, 0), _padding(rows, height, side), (0, 0, 0)],
    )
    neighbours = [lines[:, tap : tap + (height or rows) : stride] for tap in range(side)]

    place = np.arange(columns) * (2 if grow_to else 1) + side // 2
    window = np.arange(0, width or columns, stride)
    reads = place[:, None] == window + np.arange(side)[:, None, None]
    band = jnp.einsum("yxio,xab->yaibo", kernel, reads.astype(kernel.dtype))
    matrix = band.reshape(-1, len(window) * kernel.shape[-1])
    product = jnp.concatenate(neighbours, -1).reshape(-1, len(matrix)) @ matrix
    return product.reshape(count, -1, len(window), kernel.shape[-1])


def _padding(size: int, wanted: int | None, side: int) -> tuple[int, int, int]:
    """The zeros before, after and between the squares along one axis."""
    if wanted is None:
        return side // 2, side // 2, 0
    return side // 2, side // 2 + wanted - (2 * size - 1), 1
