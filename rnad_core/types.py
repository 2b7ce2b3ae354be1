"""The records that every layer speaks.

Shape letters: `T` time, `B` batch, `A` actions, `P` players, `O` one observation, `N` the rows of a
table of views, `D` decisions in a flat list.
"""

import dataclasses
import math
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from rnad_core import devices
from rnad_core.errors import RnadError
from rnad_core.settings import Count, Whole

Weights: TypeAlias = Any
"""A network's parameters, as nested dicts of arrays."""

Memory: TypeAlias = Any
"""What an agent carries between its decisions: a pytree batched on the first axis, or None."""

Deals: TypeAlias = UInt32[Array, "B 2"]
"""One seed for each game. It fixes all of that game's chance, whoever plays it."""

Metrics: TypeAlias = dict[str, Float[Array, ""]]
Input: TypeAlias = Literal["information_state", "observation"]
Backend: TypeAlias = Literal["tree", "device", "host"]

_MOST_VIEW_BYTES = 2**28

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
    action_features: Whole = 0
    """The numbers that describe each action, in a game that does."""

    def __post_init__(self) -> None:
        if self.view_bytes > _MOST_VIEW_BYTES:
            raise RnadError(
                f"one view of {self.game} would take over 256 MiB; "
                "make observation_shape or actions smaller"
            )

    @property
    def view_bytes(self) -> int:
        """The size of one view with a policy for it."""
        return 4 * math.prod(self.observation_shape) + (5 + 4 * self.action_features) * self.actions


@dataclasses.dataclass(frozen=True)
class GameInfo:
    """What is known of a game without playing it."""

    signature: Signature
    players: int
    longest: int
    """No game has more decisions than this. One that could go on for ever is truncated there."""
    typical_length: float
    """The mean number of decisions in a few random games."""
    largest_payoff: float = 1.0
    """No return is further than this from `even_payoff`."""
    backend: Backend = "device"
    perfect_recall: bool = False
    planes: tuple[int, ...] = ()
    """Planes, rows and columns, if a flat observation begins with a board. A fourth number says
    how many entries each square has in each plane."""
    discount: float = 1.0
    """What a reward loses, for each step that it is put off, in the returns that are reported."""
    hides_nothing: bool = False
    """Whether every player may know the whole state, which search needs."""
    opening: int = 0
    """The random moves that begin each game of a match, where nothing else would vary them."""
    ported: bool = False
    """An OpenSpiel game that we also have in JAX, so that either backend can play it."""
    payoff_sum: float = 0.0
    """What the two players' payoffs add up to. Learners and solvers see each less half of this."""
    least_payoff: float | None = None
    """The lowest return in a one-player game, if it is above `-largest_payoff`."""
    reward_unit: float | None = None
    """What learners divide rewards by, if not `largest_payoff`."""

    @property
    def even_payoff(self) -> float:
        """The payoff of a draw. More is a win."""
        return self.payoff_sum / 2

    @property
    def reward_scale(self) -> float:
        """The unit of a network's values."""
        return self.reward_unit or self.largest_payoff

    def require_players(self, players: int, purpose: str) -> None:
        if self.players != players:
            remedy = "`rnad match` plays it" if players == 1 else "`rnad score` measures an agent"
            raise RnadError(
                f"{purpose} needs a game for {players}, and {self.name} is for {self.players}; "
                + remedy
            )

    @property
    def tabulated(self) -> bool:
        """Whether the whole tree is held as arrays, which makes matches exact."""
        return self.backend == "tree"

    compiled = tabulated
    """Its name in the first release."""

    @property
    def lists_views(self) -> bool:
        return self.tabulated or self.signature.slots > 0

    @property
    def solvable(self) -> bool:
        """Whether best responses can be computed exactly."""
        return self.tabulated and self.perfect_recall

    @property
    def name(self) -> str:
        return self.signature.game


class Threads(NamedTuple):
    """The order in which a table's views were met, for a network with memory."""

    row: Int[Array, "T B"]
    """Past the table's end once a game is over."""
    mover: Int[Array, "T B"]
    dropout: PRNGKeyArray | None = None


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
    threads: Threads | None = None

    def built(self) -> "View":
        """A batch of views, with its observations rebuilt if they were stored as states."""
        stored: Any = self.observation
        return self._replace(observation=stored.build()) if isinstance(stored, Unbuilt) else self


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Unbuilt:
    """Stands in for a batch of observations: the far smaller states that they come from."""

    states: Any
    game: Any = dataclasses.field(metadata={"static": True})
    two_sided: bool = dataclasses.field(default=False, metadata={"static": True})

    def build(self) -> Float[Array, "N O"]:
        if self.two_sided:
            return both_sides(self.game, self.states)
        return jax.vmap(self.game.view)(self.states).observation


def both_sides(game: Any, states: Any) -> Float[Array, "N O"]:
    """The mover's observation and the other player's, joined on the last axis."""
    movers, observe = jax.vmap(game.mover)(states), jax.vmap(game.observe)
    return jnp.concatenate([observe(states, movers), observe(states, 1 - movers)], -1)


class Sides(NamedTuple):
    """A second table of a trajectory's views, whose observations are those of `both_sides`."""

    views: View
    row: Int[Array, "T B"]
    cut_row: Int[Array, " B"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Trajectory:
    """A batch of games. Each step points at a row of `views`, so a network runs once for each row.

    The rows are every distinct view of the game when `tabular`, and otherwise those that were met.
    A network reads them through `views.built()`.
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
    last: Bool[Array, "T B"] | None = None
    """Steps that end a game, if the next game follows in the same column. The first game of such a
    column may have begun in an earlier trajectory, and the last one is always `cut`."""
    going_on: Bool[Array, " B"] | None = None
    """The cut games that the next trajectory takes up."""
    learners: Bool[Array, "T B"] | None = None
    """The steps to learn from, if not all: a fixed opponent's are left out."""
    held_out: Bool[Array, " B"] | None = None
    """Collected games that are there to be measured, and not to be learned from."""
    sides: Sides | None = None
    """For a critic, if the run has one. No agent is shown them."""
    tabular: bool = dataclasses.field(default=False, metadata={"static": True})
    pooled: bool = dataclasses.field(default=False, metadata={"static": True})
    """Steps with the same view point at one row, and so most rows are unused."""

    @property
    def own(self) -> Bool[Array, "T B"]:
        return self.valid if self.learners is None else self.valid & self.learners

    @property
    def abandoned(self) -> Bool[Array, " B"]:
        """The games that are cut for good."""
        return self.cut if self.going_on is None else self.cut & ~self.going_on

    @property
    def episodes(self) -> Int[Array, ""] | int:
        """The games that are played no further."""
        return len(self.cut) if self.last is None else self.last.sum() + self.abandoned.sum()

    def against_opponent(self) -> "Trajectory":
        """For a rollout that alternates, where the first agent has the first seat in even games."""
        return dataclasses.replace(self, learners=self.mover == jnp.arange(len(self.cut)) % 2)

    def listed(self, steps: Array) -> Array:
        """`[T, B]` to `[D]`, leaving out the padding if it is known, or else keeping it."""
        flat = steps.reshape(-1)
        if self.positions is None:
            return flat
        return jnp.asarray(flat).at[self.positions].get(mode="fill", fill_value=0)


def take(batch: _Tree, rows: Any) -> _Tree:
    """Indexes the first axis of every array in a record."""
    return jax.tree.map(lambda array: array[rows], batch)


def select(chosen: Bool[Array, " B"], first: _Tree, second: _Tree) -> _Tree:
    """For each game, `first` where `chosen` and otherwise `second`."""

    def pick(a: Array, b: Array) -> Array:
        return jnp.where(chosen.reshape(-1, *[1] * (a.ndim - 1)), a, b)

    return first if first is second else jax.tree.map(pick, first, second)


def mean_where(values: Array, chosen: Bool[Array, "..."]) -> Float[Array, ""]:
    """Zero if none is chosen. On several devices, the mean of their results is the whole mean."""
    return jnp.sum(values, where=chosen) / count_of(chosen)


def count_of(chosen: Bool[Array, "..."]) -> Float[Array, ""]:
    """The number chosen, at least one, for each device."""
    return jnp.maximum(devices.total(chosen.sum()), 1) / devices.count()


def static() -> Any:
    """Marks a dataclass field as part of a compiled program, and not an argument to it."""
    return dataclasses.field(metadata={"static": True})
