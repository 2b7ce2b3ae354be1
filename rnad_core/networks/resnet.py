"""AlphaZero's residual network (Silver et al., 2018, arXiv 1712.01815), for boards."""

import dataclasses
import math
from typing import Annotated, Literal

import flax.linen as nn
import jax.numpy as jnp

from rnad_core.networks.base import Output, Precision
from rnad_core.networks.layers.convolution import Board, BoardNetwork, Convolution
from rnad_core.settings import Count, Range

_HEAD_CHANNELS = 4


@dataclasses.dataclass(frozen=True)
class ResNet(BoardNetwork):
    kind: Literal["resnet"] = "resnet"
    channels: Annotated[int, Range(2, 4_096)] = 32
    blocks: Annotated[int, Range(0, 64)] = 2
    planes: tuple[Count, ...] = ()
    precision: Precision = "float32"

    def module(self, actions: int) -> nn.Module:
        return _Module(self, actions)


class _Module(nn.Module):
    """It has no batch norm, so that one set of weights serves play and learning alike."""

    settings: ResNet
    actions: int

    @nn.compact
    def __call__(self, board: Board) -> Output:
        channels, squares = self.settings.channels, board.shape[1] * board.shape[2]
        board = Convolution(channels, name="stem")(board)
        for block in range(self.settings.blocks):
            inner = Convolution(channels, name=f"block_{block}_a")(nn.relu(board))
            added = Convolution(channels, name=f"block_{block}_b")(nn.relu(inner))
            board += added / math.sqrt(self.settings.blocks)
        board = nn.relu(board)
        if self.actions % squares == 0:
            logits = _by_square(board, self.actions // squares).reshape(len(board), -1)
        elif self.actions == board.shape[2]:
            logits = _by_square(board, 1).sum((1, 3))
        else:
            logits = _Head(2 * channels, self.actions, name="policy")(board)
        return Output(logits, jnp.tanh(_Head(2 * channels, 1, name="value")(board)[:, 0]))


def _by_square(board: Board, logits: int) -> Board:
    """The same weights at every square, so that a pattern learned once is known everywhere."""
    return nn.Dense(logits, kernel_init=nn.initializers.zeros, name="policy")(board)


class _Head(nn.Module):
    hidden: int
    outputs: int

    @nn.compact
    def __call__(self, board: Board) -> jnp.ndarray:
        narrow = nn.Dense(_HEAD_CHANNELS, name="narrow")(board).reshape(len(board), -1)
        # The gradient of `max` is 0/0 if XLA computes the board twice and rounds it differently.
        flat = board.reshape(len(board), -1, board.shape[-1])
        largest = jnp.take_along_axis(flat, flat.argmax(1)[:, None], 1)[:, 0]
        features = jnp.concatenate([narrow, board.mean((1, 2)), largest], -1)
        hidden = nn.relu(nn.Dense(self.hidden, name="hidden")(features))
        return nn.Dense(self.outputs, kernel_init=nn.initializers.zeros, name="head")(hidden)
