"""A params file, checked as a whole and with every default filled in."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pipeline.layout import Layout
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
_USUAL_EPISODES, _USUAL_BYTES, _MOST_BYTES = 2_000, 2**27, 2**31


@dataclasses.dataclass(frozen=True)
class Run:
    name: str
    game: str
    seeds: tuple[int, ...]
    settings: RunSettings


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
        _check_seeds(params.seeds, "seeds")
        games = {name: _game(entry, name, path.parent) for name, entry in params.games.items()}
        runs = {name: _run(keys, name, games, params.seeds) for name, keys in params.runs.items()}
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


def _run(given: Any, name: str, games: dict[str, GameEntry], seeds: tuple[int, ...]) -> Run:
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
    _check_seeds(seeds, f"{key}.seeds")

    entry = games[placement.game]
    settings = resolve_run(keys, describe(entry.settings), key)
    if settings.offline_updates and not entry.collect.episodes:
        raise RnadError(
            f"{key}.offline_updates: there are no games to learn from; raise "
            f"games.{placement.game}.collect.episodes"
        )
    return Run(name, placement.game, seeds, settings)


def _gate(gate: Gate, key: str, games: dict[str, GameEntry], runs: dict[str, Run]) -> Gate:
    with Blame(f"{key}.run"):
        choose(runs, [gate.run], "run")
    game = runs[gate.run].game
    if gate.metric == "nash_conv":
        with Blame(f"{key}.metric"):
            require_solvable(games[game].settings, "exact NashConv")
        return gate
    opponent = (gate.opponent or "uniform").lower()
    if opponent not in (games[game].evaluate.baselines or ()):
        raise RnadError(
            f"{key}.opponent: '{opponent}' is not in the round robin; name one of "
            f"games.{game}.evaluate.baselines"
        )
    return dataclasses.replace(gate, opponent=opponent)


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


def _check_seeds(seeds: tuple[int, ...], key: str) -> None:
    if not seeds or len(set(seeds)) < len(seeds):
        raise RnadError(f"{key}: list at least one seed, and none of them twice")


def _require_lower_case(given: Mapping[Any, Any], keys: Iterable[str]) -> None:
    """Other keys may be in any case, but `dvc.yaml` looks these up by their exact spelling."""
    for key in keys:
        if key not in given:
            raise RnadError(f"DVC reads the key '{key}' in lower case only; write it so")
