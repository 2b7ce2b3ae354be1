"""The two ways to be a game, and what a game may offer to search and to the network `squares`.

A sampler is given views, and never the true state, so nothing hidden can reach a search.

Shape letters: `S` squares, `K` kinds of piece, `M` moves.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.errors import RnadError
from rnad_core.settings import Range
from rnad_core.types import GameInfo, Memory, View, Weights

State: TypeAlias = Any

MOST_HISTORIES = 50_000_000


@dataclasses.dataclass(frozen=True)
class GameSettings:
    """Which game, and how to run it."""

    name: str
    backend: Literal["auto", "tree", "device", "host"] = "auto"
    input: Literal["auto", "information_state", "observation"] = "auto"
    max_histories: Annotated[int, Range(1, MOST_HISTORIES)] = 1_000_000


class Game(Protocol):
    """Pure functions on one state. The game is a pytree, so its tables enter `jit` as arguments.

    Chance happens inside `start` and `step`, and a player may move many times in a row. Every
    function must accept an ended state: the results are discarded, but have to be finite.

    A game may have these attributes too:

    - `views`: every distinct view, in the order of their slots;
    - `histories`: about how many its tree has, if it has no chance and so can be walked;
    - `position(text)`: the `Position` that the text describes, or else the start.
    """

    @property
    def info(self) -> GameInfo: ...

    def start(self, key: PRNGKeyArray) -> State: ...

    def step(
        self, state: State, action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " P"]]:
        """The next state, and what this step alone pays each player."""

    def view(self, state: State) -> View:
        """The mover's observation and legal actions."""

    def observe(self, state: State, player: Int[Array, ""]) -> Float[Array, " O"]:
        """Either player's observation, whoever is to move."""

    def mover(self, state: State) -> Int[Array, ""]: ...

    def ended(self, state: State) -> Bool[Array, ""]: ...


class Symmetries(NamedTuple):
    """A board game's optional attribute `symmetries`. Each row says where its entries come from."""

    squares: Int[np.ndarray, "K squares"]
    actions: Int[np.ndarray, "K A"]


class Turn(NamedTuple):
    """The games of a batch that are still going, and what their movers see. All in NumPy."""

    games: Int[np.ndarray, " live"]
    mover: Int[np.ndarray, " live"]
    view: View


class HostBatch(Protocol):
    """A mutable batch of games, which drop out as they end."""

    def turn(self) -> Turn | None:
        """None once every game has ended."""

    def observe(self, players: Int[np.ndarray, " live"]) -> Float[np.ndarray, "live O"]:
        """One player's observation in each live game, whoever is to move."""

    def step(self, actions: Int[np.ndarray, " live"]) -> Float[np.ndarray, "live P"]:
        """Plays an action in each live game, and returns what this step alone paid."""


@runtime_checkable
class HostGame(Protocol):
    """A game stepped outside JAX."""

    @property
    def info(self) -> GameInfo: ...

    def deal(self, deals: np.ndarray) -> HostBatch:
        """Starts one game for each of the `[B, 2]` deals."""


AnyGame: TypeAlias = Game | HostGame


class Model(NamedTuple):
    """What the searching agent supposes of its opponent."""

    policy: Callable[[View], Float[Array, "N A"]]
    learned: Mapping[str, Weights] = {}
    """What the game's auxiliaries saved in the checkpoint, by their names."""


class Sampler(Protocol):
    """A `Game`'s optional attribute `sampler`: a pytree whose methods are for one game.

    If the game's views forget, it also has `blank()`, which begins a `record`, and
    `note(record, view)`, which is given each of one player's views. Otherwise `record` is None.
    """

    def draw(
        self, view: View, record: Memory, model: Model, key: PRNGKeyArray, count: int
    ) -> tuple[State, Bool[Array, ""]]:
        """A stack of `count` states, and whether they fit. If not, the agent does not search."""


HostSampler: TypeAlias = Callable[[Any, int, int, int, np.random.Generator], HostBatch]
"""A `HostGame`'s optional attribute `sampler(batch, game, count, repeats, rng)`. From only what the
mover knows, it makes `count` games that fit that one of the batch, and lists them `repeats` times.
"""


class Sight(NamedTuple):
    """What the pieces of a batch of `N` views see along open paths."""

    planes: Float[Array, "F N S"]
    """More features."""
    pieces: Float[Array, "K N S"]
    """The mover's, by kind."""
    maps: Sequence[Float[Array, "K N S"]]
    """What a piece of each kind would find on each square. One plane serves every kind."""


class Squares:
    """A subclass is a frozen dataclass, since it is a part of the network's compiled programs."""

    @property
    def links(self) -> Bool[np.ndarray, "L S S"]:
        """Each way in which two squares can be joined. The first is to be neighbours."""
        raise NotImplementedError

    @property
    def moves(self) -> Int[np.ndarray, "M 2"]:
        """The origin and the target of each of the game's last `M` actions."""
        raise NotImplementedError

    @property
    def mirror(self) -> Int[np.ndarray, " S"]:
        """Each square's twin, where the game is alike on the left and on the right."""
        return np.arange(self.links.shape[-1])

    def features(self, observation: Array) -> list[Float[Array, "S F"]]:
        """In groups of planes."""
        raise NotImplementedError

    def fights(self, observation: Array) -> tuple[Array, Array] | None:
        """How the mover's pieces fare against each kind, `[outcomes, K, S]`, and the chances
        `[K, S]` of the enemy's kinds."""

    def sight(self, observations: Array, steps: int) -> Sight:
        """For a batch, along paths of up to so many steps."""
        raise RnadError("sight: this game's pieces have none; set it to 0")

    def other_logits(self, observations: Array) -> Float[Array, "N others"] | None:
        """For a batch: those of the actions that are no moves. It may create Flax modules."""
