"""A params file, checked as a whole and with every default filled in."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pipeline.layout import ROUNDED, Layout, agent_name
from pipeline.params_file import read_yaml
from pipeline.schema import GameEntry, Gate, Params, RunPlacement
from rnad_core.agents.baselines import BASELINES, baselines_for
from rnad_core.agents.catalog import check_agent
from rnad_core.errors import Blame, RnadError, suggest
from rnad_core.games.catalog import describe, require_solvable
from rnad_core.learners.base import RunSettings
from rnad_core.learners.catalog import resolve_run, usual_horizon
from rnad_core.settings import keys_of, lower_keys, parse, parse_choice, plain
from rnad_core.types import GameInfo

_Entry = TypeVar("_Entry")

_SAFE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]", re.I)
_MOST_ENTRANTS = 200
_USUAL_EPISODES, _USUAL_BYTES, _MOST_BYTES = 2_000, 2**27, 2**31


@dataclasses.dataclass(frozen=True)
class Run:
    name: str
    game: str
    seeds: tuple[int, ...]
    settings: RunSettings
    given: dict[str, Any]
    """The keys as they were written."""


@dataclasses.dataclass(frozen=True)
class Study:
    layout: Layout
    seeds: tuple[int, ...]
    games: dict[str, GameEntry]
    runs: dict[str, Run]
    gates: tuple[Gate, ...]

    def runs_of(self, game: str) -> list[Run]:
        return [run for run in self.runs.values() if run.game == game]

    def as_params(self) -> dict[str, Any]:
        """A params file that spells out every key, and reads back as this study."""
        runs = {
            name: {"game": run.game, "seeds": list(run.seeds), **plain(run.settings)}
            for name, run in self.runs.items()
        }
        return plain(Params(self.seeds, self.games, runs, self.gates))


def load_study(path: Path) -> Study:
    """Reads and checks a params file. The study's folder is the one that holds it."""
    content = read_yaml(path)
    with Blame(str(path)):
        params = parse(Params, content)
        _require_lower_case(content, ("seeds", "games", "runs"))
        _check_names(params.games, "games")
        _check_names(params.runs, "runs")
        check_seeds(params.seeds, "seeds")
        games = {name: _game(entry, name, path.parent) for name, entry in params.games.items()}
        runs = {
            name: make_run(keys, name, games, params.seeds) for name, keys in params.runs.items()
        }
        for name, entry in games.items():
            _check_entrants(entry, name, runs, path.parent)
        gates = [_gate(gate, f"gates[{i}]", games, runs) for i, gate in enumerate(params.gates)]
    return Study(Layout(path.parent), params.seeds, games, runs, tuple(gates))


def choose(entries: Mapping[str, _Entry], names: Iterable[str] | None, kind: str) -> list[str]:
    """The games or runs that a command names, or else all of them."""
    for name in names or ():
        if name not in entries:
            raise RnadError(f"there is no {kind} '{name}'; {suggest(name, entries)}")
    return list(names or entries)


def _game(entry: GameEntry, name: str, root: Path) -> GameEntry:
    key, collect = f"games.{name}", entry.collect
    with Blame(f"{key}.name"):
        info = describe(entry.settings)
    with Blame(f"{key}.collect.teacher"):
        check_agent(teacher_of(entry, root), entry.settings)
    with Blame(f"{key}.collect.episodes"):
        collect = dataclasses.replace(collect, episodes=_episodes(collect.episodes, info))

    baselines = entry.evaluate.baselines
    if baselines is None:
        baselines = tuple(baselines_for(info))
    with Blame(f"{key}.evaluate.baselines"):
        baselines = tuple(dict.fromkeys(parse_choice(name, BASELINES) for name in baselines))
        for baseline in baselines:
            check_agent(baseline, entry.settings)
    evaluate = dataclasses.replace(entry.evaluate, baselines=baselines)
    return dataclasses.replace(entry, name=info.name, collect=collect, evaluate=evaluate)


def teacher_of(entry: GameEntry, root: Path) -> str:
    """A baseline's name, or a checkpoint's path from the study's folder."""
    teacher = entry.collect.teacher
    return teacher.lower() if teacher.lower() in BASELINES else str(root / teacher)


def episodes_within(budget: int, info: GameInfo) -> int:
    """About how many collected games fit in some bytes."""
    per_episode = min(info.typical_length, usual_horizon(info)) * info.signature.view_bytes
    return max(1, int(budget / per_episode))


def _episodes(wanted: int | None, info: GameInfo) -> int:
    if wanted is None:
        return min(_USUAL_EPISODES, episodes_within(_USUAL_BYTES, info))
    if wanted > (most := episodes_within(_MOST_BYTES, info)):
        raise RnadError(f"{wanted:,} games would pass the limit of 2 GiB; ask for {most:,} at most")
    return wanted


def make_run(given: Any, name: str, games: dict[str, GameEntry], seeds: tuple[int, ...]) -> Run:
    key = f"runs.{name}"
    keys = lower_keys(given, key)
    own = keys_of(RunPlacement)
    for stray in keys.keys() - own:
        if suggest(stray, own, cutoff=0.75).endswith("?"):
            raise RnadError(f"{key}.{stray}: unknown key; {suggest(stray, own)}")
    placement = parse(RunPlacement, {word: keys.pop(word) for word in own if word in keys}, key)
    with Blame(key):
        _require_lower_case(given, ("game",))
    with Blame(f"{key}.game"):
        choose(games, [given["game"]], "game")
    seeds = seeds if placement.seeds is None else placement.seeds
    check_seeds(seeds, f"{key}.seeds")

    entry = games[placement.game]
    settings = resolve_run(keys, describe(entry.settings), key)
    if settings.offline_updates and not entry.collect.episodes:
        raise RnadError(
            f"{key}.offline_updates: there are no games to learn from; raise "
            f"games.{placement.game}.collect.episodes"
        )
    return Run(name, placement.game, seeds, settings, given)


def _gate(gate: Gate, key: str, games: dict[str, GameEntry], runs: dict[str, Run]) -> Gate:
    with Blame(f"{key}.run"):
        choose(runs, [gate.run], "run")
    game = runs[gate.run].game
    if gate.metric == "nash_conv":
        with Blame(f"{key}.metric"):
            require_solvable(games[game].settings, "exact NashConv")
        return gate
    present = [*entrant_names(games[game], game, runs), *(n for n in runs if runs[n].game == game)]
    rivals = [name for name in present if name.partition("/")[0] != gate.run]
    opponent = gate.opponent or "uniform"
    opponent = (
        opponent.lower() if opponent.lower() in BASELINES and opponent not in rivals else opponent
    )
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


def _check_entrants(entry: GameEntry, game: str, runs: dict[str, Run], root: Path) -> None:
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
    names = entrant_names(entry, game, runs)
    if not 0 < len(names) <= _MOST_ENTRANTS:
        raise RnadError(f"{key}: {len(names)} agents would enter; keep to 1 to {_MOST_ENTRANTS}")
    if twice := [name for name in names if names.count(name) > 1]:
        raise RnadError(f"{key}: '{twice[0]}' would enter twice; remove or rename one")


def _check_names(entries: Mapping[Any, Any], key: str) -> None:
    """These names become folders, DVC stages and words in a shell command."""
    if not entries:
        raise RnadError(f"{key}: there are none; add at least one")
    seen: dict[str, str] = {}
    for name in entries:
        if not (isinstance(name, str) and _SAFE_NAME.fullmatch(name)) or _WINDOWS_DEVICES.fullmatch(
            name
        ):
            raise RnadError(
                f"{key}: {name!r} is no safe folder name; start with a letter, and use up to 64 "
                "letters, digits, '_' and '-'"
            )
        if (twin := seen.setdefault(name.lower(), name)) != name:
            raise RnadError(f"{key}: '{twin}' and '{name}' differ only in letter case; rename one")


def check_seeds(seeds: tuple[int, ...], key: str) -> None:
    if not seeds or len(set(seeds)) < len(seeds):
        raise RnadError(f"{key}: list at least one seed, and none of them twice")


def _require_lower_case(given: Mapping[Any, Any], keys: Iterable[str]) -> None:
    """Other keys may be in any case, but `dvc.yaml` looks these up by their exact spelling."""
    for key in keys:
        if key not in given:
            raise RnadError(f"DVC reads the key '{key}' in lower case only; write it so")
