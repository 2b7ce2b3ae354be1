"""Exact best responses and NashConv on a compiled game."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rnad_core.agents.base import Agent
from rnad_core.agents.catalog import require_fit
from rnad_core.agents.tabular import solvable, tabulate
from rnad_core.games.base import AnyGame
from rnad_core.solvers.sequence_form import Sequences, sequence_form


class Exploitation(NamedTuple):
    """In the game's own units."""

    best_response_values: tuple[float, ...]
    """What a best response earns in each seat, with the agent in the other."""

    @property
    def nash_conv(self) -> float:
        """The sum of both players' gains. The agent's own two values cancel, being zero-sum."""
        return max(0.0, sum(self.best_response_values))


def nash_conv(game: AnyGame, agent: Agent) -> float:
    """Exact NashConv, in the game's units. OpenSpiel's `exploitability` is half of it."""
    return exploit(game, agent).nash_conv


def exploit(game: AnyGame, agent: Agent) -> Exploitation:
    require_fit(agent, game.info)
    compiled = solvable(game, "exact NashConv")
    form, policy = sequence_form(compiled.exact), tabulate(compiled, agent)
    plans = [own.plan(own.choices(policy)) for own in form.players]
    return Exploitation(
        tuple(_best_value(own, form.payoffs(p, plans[1 - p])) for p, own in enumerate(form.players))
    )


def _best_value(own: Sequences, payoffs: Float[np.ndarray, " Q"]) -> float:
    """Takes the best action in each information state, from the last decisions to the first."""
    values = payoffs.copy()
    for level in reversed(own.levels):
        np.add.at(values, level.parents, np.maximum.reduceat(values[level.sequences], level.starts))
    return float(values[0])
