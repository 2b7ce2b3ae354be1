"""Checks each round robin before any work: its entrants, its method and its gates."""

import dataclasses
import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts.paths import ROUNDED, agent_name, searching
from pipeline.study import Run, choose
from pipeline.study.named_files import find_checkpoint
from pipeline.study.schema import GameEntry, Gate
from rnad_core.catalog.agents import require_playable, require_search
from rnad_core.catalog.baselines import baseline_named, is_program, refuse_program, spelled
from rnad_core.catalog.games import describe, require_solvable
from rnad_core.errors import ErrorContext, RnadError, suggest, warn
from rnad_core.evaluation.best_response import EXACT_FIGURES
from rnad_core.family import OwnSolver
from rnad_core.runtime import shortfall

_MOST_STATES = 400_000_000
"""Summed over the entrants. A bigger round robin is solved only if the study asks for it."""
_MOST_ENTRANTS, _MOST_GAMES = 200, 100_000_000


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


def check_gate(gate: Gate, key: str, games: dict[str, GameEntry], runs: dict[str, Run]) -> Gate:
    with ErrorContext(f"{key}.run"):
        choose(runs, [gate.run], "run")
    game = runs[gate.run].game
    if gate.simulations not in (None, *games[game].evaluate.search.get(gate.run, ())):
        raise RnadError(
            f"{key}.simulations: {gate.run} does not enter with {gate.simulations}; add it to "
            f"games.{game}.evaluate.search"
        )
    if gate.metric in EXACT_FIGURES:
        with ErrorContext(f"{key}.metric"):
            require_solvable(games[game].settings, "exact NashConv")
            if not games[game].evaluate.exact:
                raise RnadError(f"it is not computed; remove games.{game}.evaluate.exact")
        return gate
    is_solo = describe(games[game].settings).players == 1
    if is_solo and (gate.opponent or gate.metric == "win_rate"):
        raise RnadError(
            f"{key}: {game} has no opponent; gate its mean_return or greedy_return alone"
        )
    if is_solo:
        return gate
    if gate.metric == "greedy_return":
        raise RnadError(f"{key}.metric: greedy_return is for one-player games; use mean_return")
    present = [*entrant_names(games[game], game, runs), *(n for n in runs if runs[n].game == game)]
    rivals = [name for name in present if name.partition("/")[0] != gate.run]
    opponent = spelled(gate.opponent or "uniform")
    if opponent not in rivals:
        raise RnadError(
            f"{key}.opponent: '{opponent}' is not in the round robin as a rival of {gate.run}; "
            f"{suggest(opponent, rivals) if rivals else 'add a baseline'}"
        )
    return dataclasses.replace(gate, opponent=opponent)


class Place(NamedTuple):
    """One checkpoint's place in a round robin. A guest has no run."""

    name: str
    run: str | None = None
    seed: int = 0
    update: int | None = None
    simulations: int | None = None
    rounded: bool = False

    @property
    def full_name(self) -> str:
        return searching(self.name, self.simulations) + ROUNDED * self.rounded


def places(entry: GameEntry, game: str, runs: dict[str, Run]) -> list[Place]:
    """Every entrant but the baselines."""
    settings, found = entry.evaluate, []
    for run in (run for run in runs.values() if run.game == game):
        forms: list[tuple[int | None, int | None]] = [(None, None)]
        forms += [(None, simulations) for simulations in settings.search.get(run.name, ())]
        forms += [(update, None) for update in settings.checkpoints.get(run.name, ())]
        found += [
            Place(agent_name(run.name, seed, update), run.name, seed, update, simulations)
            for seed in run.seeds
            for update, simulations in forms
        ]
    return [
        place._replace(rounded=rounded)
        for place in (*found, *map(Place, settings.guests))
        for rounded in ((False, True) if settings.rounded and not place.simulations else (False,))
    ]


def entrant_names(entry: GameEntry, game: str, runs: dict[str, Run]) -> list[str]:
    return [*(x.full_name for x in places(entry, game, runs)), *(entry.evaluate.baselines or ())]


def check_entrants(entry: GameEntry, game: str, runs: dict[str, Run], root: Path) -> None:
    key, own = f"games.{game}.evaluate", {n: run for n, run in runs.items() if run.game == game}
    for name, updates in entry.evaluate.checkpoints.items():
        with ErrorContext(f"{key}.checkpoints"):
            choose(own, [name], f"run of {game} named")
        settings = own[name].settings
        # Where the budget is in decisions, only training tells which update is the last.
        last = math.inf if settings.decisions else settings.budget[1]
        every = settings.checkpoint_every
        for update in updates:
            if update > last or (update % every and update != last):
                raise RnadError(
                    f"{key}.checkpoints.{name}: there is none at update {update}; choose a "
                    f"multiple of checkpoint_every ({every})"
                    + ("" if settings.decisions else f" up to {last}")
                )
    for name in entry.evaluate.search:
        with ErrorContext(f"{key}.search"):
            choose(own, [name], f"run of {game} named")
            require_search(name, own[name].settings.network, describe(entry.settings))
    for name, path in entry.evaluate.guests.items():
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= 64):
            raise RnadError(f"{key}.guests: {name!r} is no name; use up to 64 characters of text")
        if name in runs or baseline_named(name):
            raise RnadError(f"{key}.guests: '{name}' names a run or a baseline; rename the guest")
        with ErrorContext(f"{key}.guests.{name}"):
            if is_program(path):
                raise RnadError("a guest is a checkpoint; list a program under baselines")
            require_playable(
                str(find_checkpoint(path, entry.name, root.absolute())), entry.settings
            )
    names = entrant_names(entry, game, runs)
    if exploit := entry.evaluate.exploit:
        with ErrorContext(f"{key}.exploit"):
            describe(entry.settings).require_players(2, "a best response")
            choose(dict.fromkeys(names), list(exploit.agents or ()), "entrant")
            for name in exploit.agents or ():
                refuse_program(name)
    if not 0 < len(names) <= _MOST_ENTRANTS:
        raise RnadError(f"{key}: {len(names)} agents would enter; keep to 1 to {_MOST_ENTRANTS}")
    games = math.comb(len(names), 2) * entry.evaluate.games_per_pair
    if games > _MOST_GAMES and not entry.evaluate.exact:
        raise RnadError(
            f"{key}.games_per_pair: the limit is {_MOST_GAMES:,} games in all; lower it"
        )
    if twice := [name for name in names if names.count(name) > 1]:
        raise RnadError(f"{key}: '{twice[0]}' would enter twice; remove or rename one")
