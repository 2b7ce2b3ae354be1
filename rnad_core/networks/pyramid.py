"""DeepNash's pyramid (Perolat et al., 2022, arXiv 2206.15378): a U-Net for boards of any size."""

import dataclasses
import math
from typing import Annotated, Literal

import flax.linen as nn
from jaxtyping import Array, Float

from rnad_core.errors import RnadError
from rnad_core.networks.base import Output, Precision
from rnad_core.networks.layers.convolution import Board, BoardNetwork, Convolution
from rnad_core.settings import Count, Range

_Channels = Annotated[int, Range(2, 4_096)]
_Blocks = Annotated[int, Range(0, 64)]


@dataclasses.dataclass(frozen=True)
class Pyramid(BoardNetwork):
    kind: Literal["pyramid"] = "pyramid"
    channels: _Channels = 16
    inner_channels: _Channels = 24
    """At half the board's size."""
    outer_blocks: _Blocks = 0
    inner_blocks: _Blocks = 1
    head_blocks: _Blocks = 0
    """The outer blocks of each head, which is a pyramid with no inner ones."""
    stem: Annotated[int, Range(1, 7)] = 1
    """The side of the first convolution, which reads the many planes of the observation."""
    planes: tuple[Count, ...] = ()
    """Planes, rows and columns of the board at the start of a flat observation."""
    precision: Precision = "float32"

    def __post_init__(self) -> None:
        if self.stem % 2 == 0:
            raise RnadError("stem is the side of a kernel with a centre; make it odd")

    def module(self, actions: int) -> nn.Module:
        return _Module(self, actions)


class _Module(nn.Module):
    settings: Pyramid
    actions: int

    @nn.compact
    def __call__(self, board: Board) -> Output:
        settings, squares = self.settings, board.shape[1] * board.shape[2]
        board = nn.relu(Convolution(settings.channels, settings.stem, name="stem")(board))
        depths = settings.outer_blocks, settings.inner_blocks
        board = _UNet(settings.inner_channels, *depths, name="torso")(board)
        logits = _Head(settings, self.actions, self.actions == squares, name="policy")(board)
        return Output(logits, _Head(settings, 1, False, name="value")(board)[:, 0])


class _Head(nn.Module):
    settings: Pyramid
    outputs: int
    by_square: bool

    @nn.compact
    def __call__(self, board: Board) -> Float[Array, "N outputs"]:
        settings = self.settings
        board = _UNet(settings.inner_channels, settings.head_blocks, 0, name="pyramid")(board)
        features = board if self.by_square else board.reshape(len(board), -1)
        # Adam moves every weight alike, so a head that reads many features would overshoot.
        scale = math.sqrt(settings.channels / features.shape[-1])
        width = 1 if self.by_square else self.outputs
        head = nn.Dense(width, kernel_init=nn.initializers.zeros, name="head")
        return head(scale * features).reshape(len(board), self.outputs)


class _UNet(nn.Module):
    """Down to half the size and back. Each block on the way up is fed by its mirror image."""

    inner_channels: int
    outer_blocks: int
    inner_blocks: int

    @nn.compact
    def __call__(self, board: Board) -> Board:
        outer, inner = board.shape[-1], self.inner_channels
        plan = [(outer, 1)] * self.outer_blocks + [(inner, 2)] + [(inner, 1)] * self.inner_blocks
        mirrors = []
        for depth, (channels, stride) in enumerate(plan):
            before = board
            board, halfway = _Down(channels, stride, name=f"down_{depth}")(board)
            mirrors.append((before, halfway))
        for depth, (_, stride) in reversed(list(enumerate(plan))):
            board = _Up(stride, name=f"up_{depth}")(board, *mirrors[depth])
        return board


class _Down(nn.Module):
    channels: int
    stride: int

    @nn.compact
    def __call__(self, board: Board) -> tuple[Board, Board]:
        halfway = nn.relu(Convolution(self.channels // 2, 3, self.stride, name="narrow")(board))
        if self.stride > 1:
            board = Convolution(self.channels, 1, self.stride, name="shortcut")(board)
        return nn.relu(board + Convolution(self.channels, 3, name="widen")(halfway)), halfway


class _Up(nn.Module):
    stride: int

    @nn.compact
    def __call__(self, board: Board, before: Board, halfway: Board) -> Board:
        """Undoes a `_Down`. At stride 1 a transposed convolution is an ordinary one."""
        halfway = nn.relu(halfway + Convolution(halfway.shape[-1], 3, name="narrow")(board))
        size, shortcut = (None, board) if self.stride == 1 else (before.shape[1:3], before)
        widen = Convolution(before.shape[-1], grow_to=size, name="widen")
        return nn.relu(shortcut + widen(halfway))
