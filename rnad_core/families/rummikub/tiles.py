"""Tiles, and the sets that they may form. A tile's kind is `13 × colour + number − 1`."""

from collections.abc import Iterable, Sequence

import numpy as np

from rnad_core.errors import RnadError

COLOURS, NUMBERS, JOKER, KINDS = 4, 13, 52, 53
RACK, OPENING = 14, 30
NAMES = (*(f"{colour}{number + 1}" for colour in "RBKO" for number in range(NUMBERS)), "J")
VALUES = np.append(np.tile(np.arange(1, NUMBERS + 1), COLOURS), 30)
"""What each kind counts on a rack."""

MOST_SETS = 35
RUN, GROUP = 1, 2
"""A table is `[MOST_SETS, 1 + NUMBERS]`. A row is one of these, or zero, and then its tiles' kinds,
with −1 in the spare places."""


def read_tiles(text: str) -> list[int]:
    words = text.upper().replace(",", " ").split()
    for word in words:
        if word not in NAMES:
            raise RnadError(
                f"'{word[:20]}' is no tile; write a colour (R, B, K, O) and a number from 1 to 13, "
                "or J for a joker"
            )
    return [NAMES.index(word) for word in words]


def spell(kinds: Iterable[int]) -> str:
    return " ".join(NAMES[kind] for kind in kinds)


def counted(kinds: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.bincount(np.asarray(kinds, np.int64), minlength=KINDS).astype(np.int8)


def listed(counts: np.ndarray) -> list[int]:
    return np.repeat(np.arange(KINDS), counts).tolist()


def type_of(kinds: Sequence[int]) -> int:
    """`RUN` or `GROUP`, in whatever order the tiles come, or zero if they are neither."""
    real = [kind for kind in kinds if kind != JOKER]
    if len(kinds) < 3 or len(set(real)) < len(real) or not real:
        return 0
    if len({kind // NUMBERS for kind in real}) == 1:
        return RUN * (max(real) - min(real) < len(kinds) <= NUMBERS)
    return GROUP * (len({kind % NUMBERS for kind in real}) == 1 and len(kinds) <= COLOURS)


def table_of(sets: Sequence[Sequence[int]]) -> np.ndarray:
    table = np.full((MOST_SETS, 1 + NUMBERS), -1, np.int8)
    table[:, 0] = 0
    for row, kinds in zip(table, sets, strict=False):
        row[: 1 + len(kinds)] = type_of(kinds), *kinds
    return table


def sets_of(table: np.ndarray) -> list[list[int]]:
    return [[kind for kind in row[1:] if kind >= 0] for row in table.tolist() if row[0]]
