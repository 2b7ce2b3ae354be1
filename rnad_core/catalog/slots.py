"""Finds the row of a table network for a view that was made outside its tabulated game."""

import hashlib
from typing import Any, cast

import jax
import numpy as np
from jaxtyping import UInt8

from rnad_core.catalog.games import build_game
from rnad_core.errors import RnadError
from rnad_core.games.base import MOST_HISTORIES, GameSettings
from rnad_core.types import Signature, View


class Slots:
    def __init__(self, signature: Signature, stored: np.ndarray | None = None) -> None:
        """Without the `stored` hashes of the game's views, this builds the game."""
        hashes = hashes_of(listed_views(signature)) if stored is None else stored
        self._game, self._slots = signature.game, {x.tobytes(): i for i, x in enumerate(hashes)}

    def added_to(self, view: View) -> View:
        slots = [self._slots.get(row.tobytes()) for row in hashes_of(view)]
        if None in slots:
            raise RnadError(f"a table knows only the views that {self._game} can reach")
        return view._replace(slot=cast(Any, np.array(slots, np.int32)))


def listed_views(signature: Signature) -> View:
    game: Any = build_game(GameSettings(signature.game, "auto", signature.input, MOST_HISTORIES))
    return jax.device_get(game.views)


def hashes_of(views: View) -> UInt8[np.ndarray, "N 16"]:
    """Far smaller than the views, and as good for telling them apart."""
    rows = zip(np.asarray(views.observation, np.float32), np.asarray(views.legal), strict=True)
    hashes = (hashlib.blake2b(a.tobytes() + b.tobytes(), digest_size=16) for a, b in rows)
    return np.frombuffer(b"".join(hash_.digest() for hash_ in hashes), np.uint8).reshape(-1, 16)
