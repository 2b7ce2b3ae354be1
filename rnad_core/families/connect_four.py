"""Connect Four. An action is a column, and people number the columns from 1 to 7."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.family import Family
from rnad_core.games.base import Symmetries
from rnad_core.games.text.jax_position import JaxPosition
from rnad_core.games.text.position import Move, play_line
from rnad_core.games.text.scene import Cell, Event, Line, Piece, Scene
from rnad_core.games.text.voice import Voice, sentence
from rnad_core.types import GameInfo, Signature, View, static_dataclass

ROWS, COLUMNS = 6, 7
_DISCS = None, Piece("×", "red", name="disc"), Piece("○", "yellow", name="disc")
_SIDES = ("Red", "Yellow")
_WAYS = {(0, 1): "in a row", (1, 0): "in a column", (1, 1): "diagonally", (1, -1): "diagonally"}
_RULES = (
    "The players take turns to drop a disc into a column that is not full. Red begins.",
    "Four discs of one colour in a row, a column or a diagonal win. A full board is a draw.",
)


class State(NamedTuple):
    """A word for each column, and in it a bit for each row, from the bottom."""

    filled: Int[Array, " columns"]
    latest: Int[Array, " columns"]
    """The discs of the player who has just moved."""
    moves: Int[Array, ""]
    won: Bool[Array, ""]


class _Family(Family):
    mirrors_openspiel = True


@static_dataclass
class ConnectFour:
    @property
    def info(self) -> GameInfo:
        return GameInfo(
            signature=Signature("connect_four", "observation", (ROWS, COLUMNS, 4), COLUMNS),
            players=2,
            longest=ROWS * COLUMNS,
            typical_length=21.0,
            hides_nothing=True,
            opening=4,
            family=_Family(),
        )

    @property
    def symmetries(self) -> Symmetries:
        grid, columns = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS), np.arange(COLUMNS)
        squares = np.stack([grid, grid[:, ::-1]]).reshape(2, -1)
        return Symmetries(squares, np.stack([columns, columns[::-1]]))

    def position(self, text: str | None) -> Any:
        start = ConnectFourPosition(self, jax.device_get(self.start(jax.random.key(0))))
        return play_line(start, " ".join((text or "").lstrip("\ufeff").replace(",", "")))

    def action_to_string(self, action: int) -> str:
        return str(action + 1)

    def start(self, key: PRNGKeyArray) -> State:
        empty = jnp.zeros(COLUMNS, jnp.int32)
        return State(empty, empty, jnp.int32(0), jnp.bool_(False))

    def step(
        self, state: State, action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " P"]]:
        filled = jnp.where(jnp.arange(COLUMNS) == action, 2 * state.filled + 1, state.filled)
        own = filled ^ state.latest
        won = _has_four(own)
        reward = jnp.where(jnp.arange(2) == self.mover(state), 1.0, -1.0) * won
        return State(filled, own, state.moves + 1, won), reward

    def view(self, state: State) -> View:
        return View(self.observe(state, self.mover(state)), state.filled < 2**ROWS - 1)

    def observe(self, state: State, player: Int[Array, ""]) -> Float[Array, "rows columns planes"]:
        """The player's discs, the other's, where a disc would land, and the player's seat."""
        own = jnp.where(player == self.mover(state), state.filled ^ state.latest, state.latest)
        words = jnp.stack(
            [own, state.filled ^ own, state.filled + 1, jnp.full(COLUMNS, -player)], -1
        )
        return ((words >> np.arange(ROWS)[:, None, None]) & 1).astype(jnp.float32)

    def mover(self, state: State) -> Int[Array, ""]:
        return state.moves % 2

    def ended(self, state: State) -> Bool[Array, ""]:
        return state.won | (state.moves >= ROWS * COLUMNS)


def _has_four(discs: Int[Array, " columns"]) -> Bool[Array, ""]:
    a, b, c, d = (discs[first : first + COLUMNS - 3] for first in range(4))
    across = (a & b & c & d) | (a & b >> 1 & c >> 2 & d >> 3) | (a >> 3 & b >> 2 & c >> 1 & d)
    return jnp.any(across) | jnp.any(discs & discs >> 1 & discs >> 2 & discs >> 3)


class ConnectFourPosition(JaxPosition):
    def show(self, player: int) -> str:
        rows = [" ".join(".XO"[disc] for disc in row) for row in self._discs]
        return "\n".join([*reversed(rows), "1 2 3 4 5 6 7", f"You are {'XO'[player]}."])

    def scene(self, player: int | None) -> Scene:
        cells = tuple(
            Cell(str(column + 1), column, ROWS - row, "hole", piece=_DISCS[disc])
            for (row, column), disc in np.ndenumerate(self._discs)
        )
        fours = list(self._fours())
        ending = "The board is full, and nobody has four." * (self.returns is not None)
        if fours:
            winner = Voice(player, _SIDES).who(1 - self.state.moves % 2)
            ending = sentence(f"{winner} connected four {fours[0][0]}")
        return Scene(
            cells,
            tuple(line for _, line in fours),
            last=self.names[-1:],
            title="Connect Four",
            sides=_SIDES,
            goal="Connect four of your discs in a line.",
            rules=_RULES,
            ending=ending,
        )

    def event(self, move: Move, after: JaxPosition, player: int | None) -> Event:
        who = Voice(player, _SIDES).who(self.mover or 0)
        return Event(sentence(f"{who} dropped a disc in column {move.name}"))

    def why_illegal(self, typed: str) -> str:
        return "that column is full" if typed.strip() in set("1234567") else "columns are 1 to 7"

    @property
    def _discs(self) -> Int[np.ndarray, "rows columns"]:
        """Places in `_DISCS`."""
        return (self.observation(0)[..., :2] @ [1, 2]).astype(int)

    def _fours(self) -> Iterator[tuple[str, Line]]:
        discs = dict(np.ndenumerate(self._discs)) if self.state.won else {}
        for (row, column), (up, right) in itertools.product(discs, _WAYS):
            four = [(row + up * step, column + right * step) for step in range(4)]
            if {discs.get(at) for at in four} in ({1}, {2}):
                yield _WAYS[up, right], Line(tuple((x, ROWS - y) for y, x in four[::3]), "win")
