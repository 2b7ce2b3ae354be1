"""Rummikub at one table, where any legal play is a move, and not only the candidates."""

import dataclasses
import functools
import re
from typing import Any

import numpy as np

from rnad_core.errors import RnadError
from rnad_core.families.rummikub import notation, solver, tiles
from rnad_core.families.rummikub.arrangements import Graph, build
from rnad_core.families.rummikub.batch import Games, RummikubBatch, workspace
from rnad_core.families.rummikub.candidates import add_sets
from rnad_core.families.rummikub.keeping import Sets, rearranged
from rnad_core.families.rummikub.scene import draw, tell
from rnad_core.games.text.position import Dealt, Move
from rnad_core.games.text.scene import Event, Scene, in_text
from rnad_core.types import View

MOST_PLAYS = 200_000


@dataclasses.dataclass(frozen=True, eq=False)
class RummikubPosition(Dealt):
    """A candidate's action is its slot. Any other play's is `slots` plus its counts, as bytes."""

    slots: int
    games: Any
    """One game, or None before the deal."""
    features: str = "tiles"
    before: "RummikubPosition | None" = None
    """One turn ago."""

    @property
    def is_dealt(self) -> bool:
        return bool(self.games)

    @property
    def text(self) -> str:
        return notation.write(self.games) if self.games else ""

    @property
    def mover(self) -> int | None:
        return int(self.games.mover[0]) if self.games and self.returns is None else None

    @property
    def returns(self) -> list[float] | None:
        is_over = self.games and self.games.ended[0]
        return self.games.results[0].astype(float).tolist() if is_over else None

    @functools.cached_property
    def moves(self) -> list[Move]:
        if not self.games:
            return self.listed_deals()
        if self.mover is None:
            return []
        plays = solver.every_play(*self._graph(self._has_opened), MOST_PLAYS + 1)
        if len(plays) > MOST_PLAYS:
            raise RnadError(f"this rack has over {MOST_PLAYS:,} plays to list; give it fewer tiles")
        others = (play for play in plays if play.tobytes() not in self._candidates)
        return [*self.candidates, *map(self._move, others)]

    @property
    def candidates(self) -> list[Move]:
        if self.mover is None:
            return self.moves
        return [self._move(np.frombuffer(play, np.int8)) for play in self._candidates]

    def split_move(self, line: str) -> tuple[str, str]:
        """A play's tiles are parted by spaces, so plays are parted by semicolons."""
        parts = re.split(r"[;/]|\b(draw|deal-\d+)\b", line, flags=re.I)
        first, *rest = [part.strip() for part in parts if part and part.strip()] or [""]
        return first, ";".join(rest)

    def parse(self, typed: str) -> Move:
        if self.mover is None:
            return super().parse(typed)
        if typed.strip().lower() == "draw":
            return self.candidates[0]
        kinds = tiles.read_tiles(typed)
        play = np.bincount(np.array(kinds, int), minlength=tiles.KINDS)
        name = tiles.spell(kinds)[:80]
        if (lacking := play - self._rack).max() > 0:
            tile = tiles.NAMES[lacking.argmax()]
            raise RnadError(f"the rack has no {tile} to spare for '{name}'; lay what it holds")
        play = play.astype(np.int8)
        if self._arranged(play, self._has_opened) is not None:
            return self._move(play)
        if not self._has_opened and self._arranged(play, True, rack_only=True) is not None:
            raise RnadError(f"'{name}' is worth under 30, too little to open; lay more, or draw")
        where = "with the table's" if self._has_opened else "alone, as an opening must"
        raise RnadError(f"the tiles '{name}' make no runs and groups {where}; lay others, or draw")

    def after(self, action: int) -> "RummikubPosition":
        if not self.games:
            return dataclasses.replace(self, games=Games.dealt(np.array([[action, 0]])))
        code = action - self.slots
        counts = code.to_bytes(tiles.KINDS) if code >= 0 else list(self._candidates)[action]
        play, games = np.frombuffer(counts, np.int8).copy(), Games(*map(np.copy, self.games))
        table: Any = self._arranged(play, self._has_opened) if play.any() else games.table[0]
        games.play(np.array([0]), play[None], table[None])
        return dataclasses.replace(self, games=games, before=self)

    def view(self) -> View:
        return self._view(self.features)

    def batch(self) -> RummikubBatch:
        return RummikubBatch(self.games, self.slots, features=self.features)

    def show(self, player: int) -> str:
        return in_text(self.scene(player).hands)

    def scene(self, player: int | None) -> Scene:
        """What is marked is a round old for the player, so it holds their draw and the answer."""
        before = self.before
        if before and before.before and player is not None and before.mover != player:
            before = before.before
        return draw(self.games, (before or self).games, self._sets, player)

    def event(self, move: Move, after: "RummikubPosition", player: int | None) -> Event | None:
        return tell(self.games, after.games, player) if self.games else None

    @functools.cached_property
    def _sets(self) -> Sets:
        if not self.before:
            return tuple(map(tuple, tiles.sets_of(self.games.table[0])))
        laid = self.games.on_table[0] - self.before.games.on_table[0]
        return rearranged(self.before._sets, tiles.listed(laid))

    @property
    def _rack(self) -> np.ndarray:
        return self.games.racks[0, self.mover]

    @property
    def _has_opened(self) -> bool:
        return bool(self.games.opened[0, self.mover])

    def _view(self, features: str) -> View:
        turn = RummikubBatch(self.games, self.slots, features=features).turn()
        assert turn is not None
        return turn.view

    @functools.cached_property
    def _candidates(self) -> dict[bytes, int]:
        view = self._view("tiles")
        offered: Any = np.asarray(view.action_features)[view.legal]
        return {np.int8(play[: tiles.KINDS]).tobytes(): slot for slot, play in enumerate(offered)}

    def _move(self, play: np.ndarray) -> Move:
        action = self._candidates.get(play.tobytes(), self.slots + int.from_bytes(play.tobytes()))
        return Move(tiles.spell(tiles.listed(play)) or "draw", (action,))

    def _graph(self, opened: bool, rack_only: bool = False) -> tuple[Graph, np.ndarray]:
        on_table = self.games.on_table[0] * np.int8(opened and not rack_only)
        return build(on_table, self._rack, not opened, workspace()), on_table

    def _arranged(
        self, play: np.ndarray, opened: bool, rack_only: bool = False
    ) -> np.ndarray | None:
        """The table after a play, or None if that is not legal."""
        graph, on_table = self._graph(opened, rack_only)
        bits, table = solver.reachable(graph, on_table, play[None]), tiles.table_of([])
        if not (play.any() and bits[0]):
            return None
        solver.arrange(graph, on_table + play, bits, 0, table)
        if not opened:
            add_sets(table, self.games.table[0])
        return table
