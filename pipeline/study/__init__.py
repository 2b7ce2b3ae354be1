"""A study: a params file that has been checked, with every default filled in."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pipeline.artifacts.paths import Layout
from pipeline.study.modules import OwnModule
from pipeline.study.schema import GameEntry, Gate, Params
from rnad_core.errors import RnadError, suggest
from rnad_core.learners.settings import RunSettings
from rnad_core.settings import plain

_Entry = TypeVar("_Entry")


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
    modules: tuple[str, ...] = ()
    own_modules: tuple[OwnModule, ...] = ()

    def runs_of(self, game: str) -> list[Run]:
        return [run for run in self.runs.values() if run.game == game]

    def as_params(self) -> dict[str, Any]:
        """A params file that spells out every key, and reads back as this study."""
        runs = {
            name: {"game": run.game, "seeds": list(run.seeds), **run.settings.as_params()}
            for name, run in self.runs.items()
        }
        return plain(Params(self.seeds, self.games, runs, self.gates, self.modules))


def choose(entries: Mapping[str, _Entry], names: Iterable[str] | None, kind: str) -> list[str]:
    """The games or runs that a command names, or else all of them."""
    for name in names or ():
        if name not in entries:
            raise RnadError(f"there is no {kind} '{name}'; {suggest(name, entries)}")
    return list(names or entries)
