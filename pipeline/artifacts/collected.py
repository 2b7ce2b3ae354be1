"""The stored form of what collect gathers for one game."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pipeline.artifacts.keys import checkpoint_digest, digest
from pipeline.results.tables import write_rows
from pipeline.study import Study
from pipeline.study.loading import players_of
from rnad_core import extensions, storage
from rnad_core.agents.baselines.catalog import BASELINES
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame
from rnad_core.games.catalog import build_game
from rnad_core.games.tree.arrays import Tree
from rnad_core.games.tree.game import TreeGame
from rnad_core.rollout.decisions import CUT, Decisions
from rnad_core.settings import plain
from rnad_core.types import Deals, View

FORMAT = storage.Format("collected set", 1)
DEALS_FORMAT = storage.Format("set of deals", 1)

_Record = TypeVar("_Record")


def write_collected(
    study: Study, name: str, game: AnyGame, decisions: Decisions, probes: View, deals: Deals
) -> None:
    """The deals are a bundle of their own, so that train, which watches the main manifest, is not
    disturbed by the size of the tournament."""
    files = {"trajectories": storage.flatten(decisions), "probes": storage.flatten(probes)}
    if isinstance(game, TreeGame):
        files["tree"] = storage.flatten(game.exact.tree)
    with storage.replacing_folder(study.layout.collected(name)) as folder:
        storage.write_bundle(folder, FORMAT, _origin(study, name), files)
        drawn = {"deals": storage.flatten({"deals": deals})}
        storage.write_bundle(folder / "deals", DEALS_FORMAT, _deals_origin(study, name), drawn)
        _write_table(folder / "trajectories.csv", decisions, game.info.even_payoff)


@dataclasses.dataclass(frozen=True)
class Collected:
    """A game's collected set, which was made with the study's present settings."""

    study: Study
    name: str
    bundle: storage.Bundle

    @classmethod
    def open(cls, study: Study, name: str) -> "Collected":
        folder = study.layout.collected(name)
        return cls(study, name, _open_current(folder, FORMAT, _origin(study, name), name))

    @property
    def checksum(self) -> str:
        return digest([self.bundle.fields, self.bundle.checksums])

    def game(self) -> AnyGame:
        tree = self._record(Tree, "tree") if "tree" in self.bundle.checksums else None
        return build_game(self.study.games[self.name].settings, tree)

    def probes(self) -> View:
        return self._record(View, "probes")

    def decisions(self) -> Decisions:
        arrays: dict[str, Any] = self.bundle.arrays("trajectories")
        shown = [name for name in arrays if name.startswith("view/")]
        view = View(**{name.removeprefix("view/"): arrays.pop(name) for name in shown})
        return Decisions(view=view, **arrays)

    def deals(self) -> Any:
        origin = _deals_origin(self.study, self.name)
        bundle = _open_current(self.bundle.folder / "deals", DEALS_FORMAT, origin, self.name)
        return bundle.arrays("deals")["deals"]

    def _record(self, kind: Callable[..., _Record], file: str) -> _Record:
        return kind(**self.bundle.arrays(file))


def player_digests(study: Study, name: str) -> dict[str, str]:
    """A checkpoint goes by its content, and a baseline by its name."""
    players = players_of(study.games[name], study.layout.root)
    return {
        role: x if x in BASELINES else checkpoint_digest(Path(x)) for role, x in players.items()
    }


def _origin(study: Study, name: str) -> dict[str, Any]:
    entry = study.games[name]
    collect = plain(entry.collect) | player_digests(study, name)
    modules = {"modules": sorted(extensions.loaded().values())} if study.modules else {}
    return {"game": plain(entry.settings), "collect": collect, **modules}


def _deals_origin(study: Study, name: str) -> dict[str, Any]:
    evaluate = study.games[name].evaluate
    return {"games_per_pair": evaluate.games_per_pair, "seed": evaluate.seed}


def _open_current(
    folder: Path, form: storage.Format, origin: dict[str, Any], name: str
) -> storage.Bundle:
    if not folder.exists():
        raise RnadError(f"nothing is collected for {name}; run `rnad collect {name}` first")
    bundle = storage.open_bundle(folder, form)
    if bundle.fields != origin:
        raise RnadError(f"{folder} was made with other settings; run `rnad collect {name}` again")
    return bundle


def _write_table(path: Path, decisions: Decisions, even_payoff: float) -> None:
    """The stored rewards are zero-sum. The table gives each finished game its own payoffs."""
    made = (decisions.action != CUT).nonzero()[0]
    lengths = np.bincount(decisions.episode)
    is_last = decisions.step + 1 == lengths[decisions.episode]
    rewards = decisions.reward + np.float32(even_payoff) * is_last[:, None]
    columns: dict[str, Any] = {
        "episode": decisions.episode[made],
        "step": decisions.step[made],
        "mover": decisions.mover[made],
        "legal_actions": decisions.view.legal.sum(-1)[made],
        "action": decisions.action[made],
        "probability": decisions.behaviour[made, decisions.action[made]],
        **{f"reward_{seat}": paid[made] for seat, paid in enumerate(rewards.T)},
    }
    if decisions.own is not None:
        columns["by_teacher"] = decisions.own[made]
    write_rows(path, list(columns), zip(*(c.tolist() for c in columns.values()), strict=True))
