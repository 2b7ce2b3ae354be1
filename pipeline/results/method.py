"""Whether a round robin is solved exactly or sampled."""

import dataclasses
from collections.abc import Iterable

from pipeline.results.tournament import entrant_names
from pipeline.study import Run
from pipeline.study.schema import GameEntry, Gate
from rnad_core.catalog.games import describe, require_solvable
from rnad_core.errors import ErrorContext, RnadError, warn
from rnad_core.evaluation.best_response import EXACT_FIGURES
from rnad_core.family import OwnSolver
from rnad_core.memory import shortfall

_MOST_STATES = 400_000_000
"""Summed over the entrants. A bigger round robin is solved only if the study asks for it."""


def with_method(
    entry: GameEntry, game: str, runs: dict[str, Run], gates: Iterable[Gate]
) -> GameEntry:
    """Settles `evaluate.exact`. A gate on NashConv insists on it, as `true` does."""
    info, given = describe(entry.settings), entry.evaluate.exact
    key = f"games.{game}.evaluate.exact"
    own_runs = [name for name, run in runs.items() if run.game == game]
    insists = given or any(x.metric in EXACT_FIGURES and x.run in own_runs for x in gates)
    exact = given is not False and info.solver is not None
    with ErrorContext(key):
        if given and not exact:
            require_solvable(entry.settings, "an exact round robin")
        if given is not False and info.family.solver and not info.tabulated:
            entrants = len(entrant_names(entry, game, runs))
            if insists:
                _require_memory(info.family.solver, entrants)
            elif advice := _why_sampled(info.family.solver, entrants):
                warn(f"{key}: results are sampled, since {advice}")
                exact = False
    return dataclasses.replace(entry, evaluate=dataclasses.replace(entry.evaluate, exact=exact))


def _require_memory(solver: OwnSolver, entrants: int) -> None:
    if short := shortfall(solver.memory + entrants * solver.memory_per_agent):
        raise RnadError(f"solving {entrants} agents needs {short}; enter fewer")


def _why_sampled(solver: OwnSolver, entrants: int) -> str | None:
    try:
        _require_memory(solver, entrants)
        if solver.refusal:
            raise RnadError(solver.refusal)
    except RnadError as refusal:
        return f"{refusal.cause}; set it to false, and add evaluate.exploit for a learned bound"
    if entrants * solver.states > _MOST_STATES:
        states = f"{solver.states:,} information states"
        return f"solving {entrants} agents in {states} is slow; set it to true or false"
    return None
