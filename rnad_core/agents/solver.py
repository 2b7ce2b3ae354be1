"""A game's exact solver, however the game is played: its sequence form, and agents in that form."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from rnad_core.agents.base import Agent
from rnad_core.agents.tabular import TreeSolver
from rnad_core.games.base import AnyGame
from rnad_core.games.tree.game import TreeGame
from rnad_core.solvers.base import Choices, SequenceForm


class Solver(Protocol):
    @property
    def form(self) -> SequenceForm: ...

    def why_not(self, agent: Agent) -> str | None:
        """The cause and the remedy, if the agent's choices cannot be listed."""

    def choices(self, agent: Agent, players: Iterable[int]) -> dict[int, Choices]:
        """The agent's policy in these seats, in double precision."""

    def agent(self, choices: Sequence[Choices]) -> Agent:
        """The agent that makes each seat's choices."""


def solver_of(game: AnyGame) -> Solver:
    """For a game whose `info` names one."""
    if isinstance(game, TreeGame):
        return TreeSolver(game)
    assert game.info.family.solver
    return game.info.family.solver.build(game.info)
