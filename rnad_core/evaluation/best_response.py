"""Exact best responses and NashConv on a tabulated game."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rnad_core.agents.base import Agent
from rnad_core.agents.catalog import require_fit
from rnad_core.agents.tabular import solvable, tabulate
from rnad_core.games.base import AnyGame
from rnad_core.solvers.sequence_form import Sequences, sequence_form


class Exploitation(NamedTuple):
    """In the game's own payoffs."""

    best_response_values: tuple[float, ...]
    """What a best response earns in each seat, with the agent in the other."""
    nash_conv: float
    """The sum of both players' gains, in which the agent's own two values cancel."""


def nash_conv(game: AnyGame, agent: Agent) -> float:
    """Exact NashConv, in the game's units. OpenSpiel's `exploitability` is half of it."""
    return exploit(game, agent).nash_conv


def exploit(game: AnyGame, agent: Agent) -> Exploitation:
    require_fit(agent, game.info)
    tree = solvable(game, "exact NashConv")
    form, policy = sequence_form(tree.exact), tabulate(tree, agent)
    plans = [own.plan(own.choices(policy)) for own in form.players]
    values = [_best_value(own, form.payoffs(p, plans[1 - p])) for p, own in enumerate(form.players)]
    return Exploitation(tuple(v + game.info.even_payoff for v in values), max(0.0, sum(values)))


def _best_value(own: Sequences, payoffs: Float[np.ndarray, " Q"]) -> float:
    """Takes the best action in each information state, from the last decisions to the first."""
    values = payoffs.copy()
    for level in reversed(own.levels):
        np.add.at(values, level.parents, np.maximum.reduceat(values[level.sequences], level.starts))
    return float(values[0])
