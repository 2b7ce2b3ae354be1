"""A convolution that is quick on a CPU too. Its three forms have the same weights.

`direct` is XLA's own, for GPUs. On a CPU it is slow with few channels, and inside a loop its
gradient is some twenty times slower still, since XLA has a quick kernel for one order of the axes
alone. `reordered` puts the gradient in that order. `banded` computes a whole row of the output as
one product of the neighbouring rows with a banded matrix, zeros included.
"""

import contextlib
import contextvars
import functools
from collections.abc import Iterator

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Board = Float[Array, "N rows columns channels"]
_Kernel = Float[Array, "side side inputs outputs"]

_AXES = ("NHWC", "HWIO", "NHWC")
_WIDEST_BANDED, _MANY_CHANNELS = 9, 32
_IS_COUNTED = contextvars.ContextVar("is_counted", default=False)


@contextlib.contextmanager
def unbanded() -> Iterator[None]:
    """For counting a network's arithmetic without the band's zeros."""
    token = _IS_COUNTED.set(True)
    try:
        yield
    finally:
        _IS_COUNTED.reset(token)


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
        usual = functools.partial(direct, stride=self.stride, grow_to=self.grow_to)
        if _IS_COUNTED.get():
            return usual(board, kernel) + bias
        by_band = functools.partial(banded, stride=self.stride, grow_to=self.grow_to)
        on_cpu = by_band if self._suits_a_band(*board.shape[2:]) else reordered
        return jax.lax.platform_dependent(board, kernel, cpu=on_cpu, default=usual) + bias

    def _suits_a_band(self, columns: int, inputs: int) -> bool:
        if self.stride > 1 or self.grow_to or columns <= self.side:
            return True
        return columns <= _WIDEST_BANDED and min(inputs, self.channels) < _MANY_CHANNELS


def direct(board: Board, kernel: _Kernel, stride: int, grow_to: tuple[int, ...] | None) -> Board:
    sizes = zip(board.shape[1:3], grow_to or (None, None), strict=True)
    padding = [_padding(size, wanted, len(kernel))[:2] for size, wanted in sizes]
    return jax.lax.conv_general_dilated(
        board,
        kernel,
        (stride, stride),
        padding,
        lhs_dilation=(2, 2) if grow_to else None,
        dimension_numbers=_AXES,
    )


@jax.custom_vjp
def reordered(board: Board, kernel: _Kernel) -> Board:
    return direct(board, kernel, 1, None)


def _pull_back(inputs: tuple[Board, _Kernel], cotangents: Board) -> tuple[Board, _Kernel]:
    board, kernel = inputs
    # With the batch and the channels swapped, the cotangents are one large kernel for the board.
    of_kernel = jax.lax.conv_general_dilated(
        board.swapaxes(0, 3),
        cotangents.transpose(1, 2, 0, 3),
        (1, 1),
        [(len(kernel) // 2, len(kernel) // 2)] * 2,
        dimension_numbers=_AXES,
    )
    return reordered(cotangents, kernel[::-1, ::-1].swapaxes(2, 3)), of_kernel.transpose(1, 2, 0, 3)


reordered.defvjp(lambda *inputs: (reordered(*inputs), inputs), _pull_back)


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
