"""Which logged rows get an exact NashConv, in a game where each takes seconds or minutes."""

import math
from collections.abc import Mapping

from rnad_core.learners.settings import RunSettings
from rnad_core.types import GameInfo

_DECISIONS_PER_STATE = 1 / 3
"""Played between two solves by default. A solve asks the network once about half of the states, and
learning passes over each decision about four times, so solving stays the smaller cost."""


def is_solved(settings: RunSettings, game: GameInfo, row: Mapping[str, float]) -> bool:
    """Whether the row is the last, a warm start's first, or the first to reach a period's end."""
    update, (counter, budget) = row["update"], settings.budget
    if settings.solve_every is None and not game.costly_states:
        return True
    if not ((update or settings.start_from) and (period := solve_period(settings, game))):
        return False
    return row[counter] >= budget or update // period > (update - settings.log_every) // period


def solve_period(settings: RunSettings, game: GameInfo) -> int:
    """In updates. Zero if no row is solved."""
    if settings.solve_every is not None:
        return settings.solve_every
    decisions = max(1, settings.games) * (settings.unroll or game.typical_length)
    rows = math.ceil(_DECISIONS_PER_STATE * game.costly_states / decisions / settings.log_every)
    return rows * settings.log_every
