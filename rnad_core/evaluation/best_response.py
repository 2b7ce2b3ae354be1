"""Exact best responses and NashConv."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import jax

from rnad_core.agents.base import Agent
from rnad_core.agents.tabular import Solver, solver_of
from rnad_core.catalog.agents import require_fit
from rnad_core.catalog.games import require_solver
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame
from rnad_core.solvers.base import Endings, Plan, SequenceForm
from rnad_core.types import GameInfo

EXACT_FIGURES = ("nash_conv", "exploitability")
"""Lower is better. The second is half of the first, as in OpenSpiel and in many papers."""


class Exploitation(NamedTuple):
    """How much an agent loses to best responses, in the game's own payoffs."""

    best_response_values: tuple[float, ...]
    """What a best response earns in each seat, with the agent in the other."""
    nash_conv: float
    """The sum of both players' gains, in which the agent's own two values cancel."""

    @classmethod
    def of(
        cls, game: GameInfo, form: SequenceForm, endings: Mapping[int, Endings]
    ) -> "Exploitation":
        """Computes it from how games end for each seat against the agent."""
        values = [own.best_value(endings[p].payoffs()) for p, own in enumerate(form.players)]
        return cls(tuple(value + game.even_payoff for value in values), max(0.0, sum(values)))

    def figures(self) -> dict[str, float]:
        return dict(zip(EXACT_FIGURES, (self.nash_conv, self.nash_conv / 2), strict=True))


def nash_conv(game: AnyGame, agent: Agent) -> float:
    """Exact NashConv, in the game's units. Exploitability is half of it."""
    return exploit(game, agent).nash_conv


def exploit(game: AnyGame, agent: Agent) -> Exploitation:
    require_fit(agent, game.info)
    require_solver(game.info, "exact NashConv")
    solver = solver_of(game)
    endings = solver.form.endings(plans_of(solver, agent, range(2)))
    return Exploitation.of(game.info, solver.form, endings)


def plans_of(solver: Solver, agent: Agent, players: Iterable[int]) -> dict[int, Plan]:
    if reason := solver.why_not(agent):
        raise RnadError(reason)
    # By default a GPU multiplies with about three digits.
    with jax.default_matmul_precision("highest"):
        choices = solver.choices(agent, players)
    return {player: solver.form.players[player].plan(own) for player, own in choices.items()}
