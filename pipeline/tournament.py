"""Checks who will enter each round robin, and that every gate names a result of one."""

import dataclasses
from pathlib import Path

from pipeline.layout import ROUNDED, agent_name
from pipeline.schema import GameEntry, Gate
from pipeline.study import Run, choose
from rnad_core.agents.baselines import BASELINES
from rnad_core.agents.catalog import check_agent
from rnad_core.errors import Blame, RnadError, suggest
from rnad_core.games.catalog import describe, require_solvable

_MOST_ENTRANTS = 200


def check_gate(gate: Gate, key: str, games: dict[str, GameEntry], runs: dict[str, Run]) -> Gate:
    with Blame(f"{key}.run"):
        choose(runs, [gate.run], "run")
    game = runs[gate.run].game
    if gate.metric == "nash_conv":
        with Blame(f"{key}.metric"):
            require_solvable(games[game].settings, "exact NashConv")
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
    opponent = gate.opponent or "uniform"
    opponent = opponent.lower() if opponent.lower() in BASELINES else opponent
    if opponent not in rivals:
        raise RnadError(
            f"{key}.opponent: '{opponent}' is not in the round robin as a rival of {gate.run}; "
            f"{suggest(opponent, rivals) if rivals else 'add a baseline'}"
        )
    return dataclasses.replace(gate, opponent=opponent)


def entrant_names(entry: GameEntry, game: str, runs: dict[str, Run]) -> list[str]:
    settings = entry.evaluate
    trained = [
        agent_name(run.name, seed, update)
        for run in runs.values()
        if run.game == game
        for seed in run.seeds
        for update in (None, *settings.checkpoints.get(run.name, ()))
    ]
    stored = [*trained, *settings.guests]
    return [
        *stored,
        *(name + ROUNDED for name in stored if settings.rounded),
        *(settings.baselines or ()),
    ]


def check_entrants(entry: GameEntry, game: str, runs: dict[str, Run], root: Path) -> None:
    key, own = f"games.{game}.evaluate", {n: run for n, run in runs.items() if run.game == game}
    for name, updates in entry.evaluate.checkpoints.items():
        with Blame(f"{key}.checkpoints"):
            choose(own, [name], f"run of {game} named")
        last, every = own[name].settings.updates, own[name].settings.checkpoint_every
        for update in updates:
            if update > last or (update % every and update != last):
                raise RnadError(
                    f"{key}.checkpoints.{name}: there is none at update {update}; choose a "
                    f"multiple of checkpoint_every ({every}) up to {last}"
                )
    for name, path in entry.evaluate.guests.items():
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= 64):
            raise RnadError(f"{key}.guests: {name!r} is no name; use up to 64 characters of text")
        if name in runs or name.lower() in BASELINES:
            raise RnadError(f"{key}.guests: '{name}' names a run or a baseline; rename the guest")
        with Blame(f"{key}.guests.{name}"):
            check_agent(str(root.absolute() / path), entry.settings)
    if entry.evaluate.exploit:
        with Blame(f"{key}.exploit"):
            describe(entry.settings).require_players(2, "a best response")
    names = entrant_names(entry, game, runs)
    if not 0 < len(names) <= _MOST_ENTRANTS:
        raise RnadError(f"{key}: {len(names)} agents would enter; keep to 1 to {_MOST_ENTRANTS}")
    if twice := [name for name in names if names.count(name) > 1]:
        raise RnadError(f"{key}: '{twice[0]}' would enter twice; remove or rename one")
