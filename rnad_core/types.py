"""The records that every layer speaks.

Shape letters: `T` time, `B` batch, `A` actions, `P` players, `O` one observation, `N` the rows of a
table of views, `D` decisions in a flat list.
"""

import dataclasses
import math
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from rnad_core.settings import Count, Whole

Weights: TypeAlias = Any
"""A network's parameters, as nested dicts of arrays."""

Memory: TypeAlias = Any
"""What an agent carries between its decisions: a pytree batched on the first axis, or None."""

Deals: TypeAlias = UInt32[Array, "B 2"]
"""One seed for each game. It fixes all of that game's chance, whoever plays it."""

Metrics: TypeAlias = dict[str, Float[Array, ""]]
Input: TypeAlias = Literal["information_state", "observation"]

_Tree = TypeVar("_Tree")


@dataclasses.dataclass(frozen=True)
class Signature:
    """What a network's weights are tied to: a game, and how that game is shown to it."""

    game: str
    input: Input
    observation_shape: tuple[Count, ...]
    actions: Count
    slots: Whole = 0
    """The number of distinct views, once the game has listed them."""

    @property
    def view_bytes(self) -> int:
        """The size of one view with a policy for it."""
        return 4 * math.prod(self.observation_shape) + 5 * self.actions


@dataclasses.dataclass(frozen=True)
class GameInfo:
    """What is known of a game without playing it."""

    signature: Signature
    players: int
    longest: int
    """No game has more decisions than this."""
    typical_length: float
    """The mean number of decisions in a few random games."""
    largest_payoff: float
    compiled: bool
    """Whether the whole tree is held as arrays, which makes matches exact."""
    perfect_recall: bool

    @property
    def solvable(self) -> bool:
        """Whether best responses can be computed exactly."""
        return self.compiled and self.perfect_recall

    @property
    def name(self) -> str:
        return self.signature.game


class View(NamedTuple):
    """What the mover is shown. Any leading axes are batch axes."""

    observation: Float[Array, "... O"]
    legal: Bool[Array, "... A"]
    slot: Int[Array, "..."] | None = None
    """This view's row in the game's list of distinct views, if it has one."""
    information_state: Int[Array, "..."] | None = None
    """Its number in a compiled tree. Information states that look alike share a slot."""
    action_features: Float[Array, "... A F"] | None = None
    """For games that describe their actions, where others number them."""
    state: Any = None
    """The game's own state, for search. Only a game that hides nothing may show it."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Trajectory:
    """A batch of games. Each step points at a row of `views`, so a network runs once for each row.

    The rows are every distinct view of the game when `tabular`, and otherwise those that were met.
    """

    views: View
    behaviour: Float[Array, "N A"]
    row: Int[Array, "T B"]
    mover: Int[Array, "T B"]
    action: Int[Array, "T B"]
    reward: Float[Array, "T B P"]
    """What this step alone paid, in the game's units. Zero on padding."""
    valid: Bool[Array, "T B"]
    cut: Bool[Array, " B"]
    """Games stopped before their end. `cut_row` and `cut_mover` say where they stood."""
    cut_row: Int[Array, " B"]
    cut_mover: Int[Array, " B"]
    positions: Int[Array, " D"] | None = None
    """The valid steps, as indices into the flattened `[T, B]`. Spare entries point past its end."""
    tabular: bool = dataclasses.field(default=False, metadata={"static": True})

    def listed(self, steps: Array) -> Array:
        """`[T, B]` to `[D]`, leaving out the padding if it is known, or else keeping it."""
        flat = steps.reshape(-1)
        if self.positions is None:
            return flat
        return jnp.asarray(flat).at[self.positions].get(mode="fill", fill_value=0)


def take(batch: _Tree, rows: Any) -> _Tree:
    """Indexes the first axis of every array in a record."""
    return jax.tree.map(lambda array: array[rows], batch)


def static() -> Any:
    """Marks a dataclass field as part of a compiled program, and not an argument to it."""
    return dataclasses.field(metadata={"static": True})
