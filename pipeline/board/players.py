"""Finds the agent that a page or a record names."""

import dataclasses
import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pipeline.artifacts.keys import checkpoint_digest, digest
from pipeline.artifacts.paths import ROUNDED, agent_name, searching
from pipeline.board.replay import Analyst
from pipeline.results.entrants import folder_of
from pipeline.results.tournament import places
from pipeline.study import Study
from rnad_core.catalog.agents import make_bot, split_search
from rnad_core.catalog.baselines import baseline_named, is_program, spelled
from rnad_core.catalog.checkpoint import folder_named
from rnad_core.games.base import GameSettings

_OF_A_RUN = re.compile(r"(?:.*/)?([^/]+)/seed-(\d+)/(?:final|checkpoints/(\d+))")


@dataclasses.dataclass(frozen=True)
class Player:
    name: str
    """The agent's name, without the suffixes for search and rounding."""
    source: str
    """A baseline's name, or a checkpoint's folder."""
    options: tuple[tuple[str, Any], ...] = ()
    """The options that a study gives a baseline."""
    simulations: int | None = None
    rounded: bool = False

    @classmethod
    def named(cls, name: str, entrants: Mapping[str, Self] = {}) -> Self:
        """Reads a name such as `main/seed-0+64+rounded`. Any but an entrant's is a source."""
        is_whole = name in entrants or is_program(name) or Path(name).exists()
        raw = name if is_whole else name.removesuffix(ROUNDED)
        base, simulations = (raw, None) if raw in entrants else split_search(raw)
        by_source = {x.source: x for x in entrants.values()}
        player = {**by_source, **entrants}.get(base, cls(base, base))
        return dataclasses.replace(player, simulations=simulations, rounded=raw != name)

    @property
    def is_baseline(self) -> bool:
        return baseline_named(self.source) is not None

    @property
    def full_name(self) -> str:
        """A run's checkpoint that goes by its folder is called as the report calls it."""
        name = self.name
        if not self.is_baseline and (found := _OF_A_RUN.fullmatch(Path(name).as_posix())):
            name = agent_name(found[1], int(found[2]), int(found[3]) if found[3] else None)
        return searching(name, self.simulations) + ROUNDED * self.rounded

    @property
    def full_source(self) -> str:
        """A name by which it is found from outside its study too."""
        return searching(self.source, self.simulations) + ROUNDED * self.rounded

    def fingerprint(self, game: str) -> str:
        """Changes with its weights, its options, its search and its rounding."""
        made_of = spelled(self.source)
        if not self.is_baseline:
            made_of = checkpoint_digest(folder_named(self.source, game))
        return digest([made_of, self.options, self.simulations, self.rounded])

    def analyst(self, settings: GameSettings) -> Analyst:
        """With the weights that are on disk now."""
        return _analyst(self, settings, self.fingerprint(settings.name))


def players_in(study: Study, game: str) -> dict[str, Player]:
    """The checkpoints and the baselines of a game's round robin, trained yet or not."""
    entry = study.games[game]
    folders = {x.name: folder_of(study, game, x) for x in places(entry, game, study.runs)}
    players = [Player(name, str(folder.absolute())) for name, folder in folders.items()]
    for name in entry.evaluate.baselines or ("uniform",):
        players.append(Player(name, name, tuple(study.options_of(game, name).items())))
    return {player.name: player for player in players}


@functools.lru_cache(maxsize=16)
def _analyst(player: Player, settings: GameSettings, fingerprint: str) -> Analyst:
    name, options = searching(player.source, player.simulations), dict(player.options)
    bot = make_bot(name, settings, player.rounded, **options)
    valuer = None if player.is_baseline else bot
    if valuer and player.simulations:
        valuer = dataclasses.replace(player, simulations=None).analyst(settings).bot
    return Analyst(player.full_name, bot, valuer, player.full_source)
