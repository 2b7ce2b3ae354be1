"""A convolution that is quick on a CPU too. Its two forms have the same weights.

`direct` is XLA's own, for GPUs. On a CPU, its gradient inside a loop is up to twenty times slower
than that of `banded`, which computes each row of the output as one product of the neighbouring
rows with a banded matrix.
"""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Board = Float[Array, "N rows columns channels"]
_Kernel = Float[Array, "side side inputs outputs"]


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
