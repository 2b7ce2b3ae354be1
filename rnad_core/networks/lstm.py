"""An LSTM over one player's own decisions, under the heads of an MLP."""

import dataclasses
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.networks.base import Output, Precision, blank_view, in_precision
from rnad_core.networks.mlp import Width, Widths, heads
from rnad_core.settings import Range
from rnad_core.types import GameInfo, SequenceLayout, Signature, View, Weights, select


class Cell(NamedTuple):
    state: Float[Array, "B H"]
    output: Float[Array, "B H"]


@dataclasses.dataclass(frozen=True)
class Lstm:
    kind: Literal["lstm"] = "lstm"
    width: Width = 512
    layers: Annotated[int, Range(1, 16)] = 2
    hidden: Widths = (512, 256)
    """Of each head."""
    dropout: Annotated[float, Range(0, 1, below=True)] = 0.1
    precision: Precision = "float32"
    needs_slots: ClassVar[bool] = False

    def fitted_to(self, game: GameInfo) -> Self:
        return self

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        return _Module(self).init(key, blank_view(signature), self.initial_memory(1))["params"]

    def initial_memory(self, games: int) -> tuple[Cell, ...]:
        blank = jnp.zeros((games, self.width))
        return (Cell(blank, blank),) * self.layers

    def step(self, weights: Weights, view: View, memory: Any) -> tuple[Output, tuple[Cell, ...]]:
        """One decision in each game."""
        return in_precision(self.precision, _Module(self).apply, {"params": weights}, view, memory)

    def apply(self, weights: Weights, view: View) -> Output:
        """Through time if the views have `threads`. Otherwise each is a first decision."""
        games = len(view.legal) if view.threads is None else view.threads.row.shape[1]
        return self.step(weights, view, self.initial_memory(games))[0]


class _Module(nn.Module):
    settings: Lstm

    @nn.compact
    def __call__(self, view: View, memory: tuple[Cell, ...]) -> tuple[Output, tuple[Cell, ...]]:
        settings, threads = self.settings, view.threads
        features = seen = view.observation.reshape(len(view.legal), -1)
        cells = []
        for layer, cell in enumerate(memory):
            drive = nn.Dense(4 * settings.width, name=f"input_{layer}")(features)
            shape = (settings.width, 4 * settings.width)
            recurrent = self.param(f"recurrent_{layer}", nn.initializers.orthogonal(), shape)
            if threads is None:
                cell = _advance(cell, drive, recurrent)
            features = cell.output if threads is None else _unroll(threads, cell, drive, recurrent)
            features = nn.LayerNorm(name=f"norm_{layer}")(features)
            if threads is not None and threads.dropout is not None and settings.dropout:
                key = jax.random.fold_in(threads.dropout, layer)
                features = nn.Dropout(settings.dropout, deterministic=False)(features, rng=key)
            cells.append(cell)
        # What is in plain sight need not pass through the gates.
        features = jnp.concatenate([features, seen], -1)
        return heads(settings.hidden, features, view), tuple(cells)


def _advance(cell: Cell, drive: Float[Array, "B 4H"], recurrent: Float[Array, "H 4H"]) -> Cell:
    write, keep, content, read = jnp.split(drive + cell.output @ recurrent, 4, -1)
    state = nn.sigmoid(keep + 1) * cell.state + nn.sigmoid(write) * jnp.tanh(content)
    return Cell(state, nn.sigmoid(read) * jnp.tanh(state))


def _unroll(
    threads: SequenceLayout, blank: Cell, drive: Array, recurrent: Array
) -> Float[Array, "N H"]:
    """Each seat has a cell of its own, which only its own decisions advance."""

    def step(seats: Any, turn: tuple[Array, Array]) -> tuple[Any, Array]:
        mover, driven = turn
        cell = _advance(select(mover == 0, *seats), driven, recurrent)
        return tuple(select(mover == seat, cell, seats[seat]) for seat in range(2)), cell.output

    driven = drive.at[threads.row].get(mode="fill", fill_value=0)
    outputs = jax.lax.scan(step, (blank, blank), (threads.mover, driven))[1]
    by_row = jnp.zeros((len(drive), outputs.shape[-1]), outputs.dtype)
    return by_row.at[threads.row].set(outputs, mode="drop")
