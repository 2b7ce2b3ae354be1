"""The games and agents on offer, by the names that a page may use. A page never names a path."""

import dataclasses
import functools
import random
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.board.record import Record
from pipeline.board.replay import play_out
from pipeline.results.entrants import folder_of
from pipeline.results.tournament import places
from pipeline.study import Study, choose
from rnad_core.agents.adviser import Adviser
from rnad_core.agents.baselines.catalog import BASELINES
from rnad_core.agents.catalog import adviser_for, require_playable, split_search
from rnad_core.agents.checkpoint import read_manifest
from rnad_core.errors import RnadError
from rnad_core.games.base import GameSettings
from rnad_core.games.catalog import describe, read_position
from rnad_core.games.text.position import Position, play
from rnad_core.games.text.scene import scene_of
from rnad_core.games.text.spec import short_name

SEARCH_SIZES = (16, 64, 256, 1024)


class Offer(NamedTuple):
    settings: GameSettings
    agents: dict[str, str]
    """By its name on the page, each baseline's name or checkpoint's folder."""


@dataclasses.dataclass(frozen=True, eq=False)
class Lobby:
    games: dict[str, Offer]
    reports: Path | None = None
    rounded: bool = False
    simulations: int = 0
    """The size of search that the page starts with."""

    @classmethod
    def of_agent(cls, settings: GameSettings, agent: str, rounded: bool) -> "Lobby":
        """A checkpoint plays its own form of the game, since only there can it search."""
        name, simulations = split_search(agent)
        if name.lower() not in BASELINES:
            own = read_manifest(name).game
            if short_name(own) == short_name(settings.name):
                settings = dataclasses.replace(settings, name=own)
        offer = Offer(settings, {name: name})
        return cls({describe(settings).name: offer}, None, rounded, simulations or 0)

    @classmethod
    def of_study(cls, study: Study) -> "Lobby":
        games = {}
        for key, entry in study.games.items():
            folders = {x.name: folder_of(study, key, x) for x in places(entry, key, study.runs)}
            agents = {name: str(x.absolute()) for name, x in folders.items() if x.is_dir()}
            baselines = {name: name for name in entry.evaluate.baselines or ("uniform",)}
            games[key] = Offer(entry.settings, agents | baselines)
        return cls(games, study.layout.reports)

    @functools.cached_property
    def listing(self) -> list[dict[str, Any]]:
        return [
            {
                "name": game,
                "players": self.players(game),
                "agents": [{"name": x, "searches": self._searches(game, x)} for x in offer.agents],
            }
            for game, offer in self.games.items()
        ]

    def players(self, game: str) -> int:
        return describe(self._offer(game).settings).players

    def start(self, game: str) -> Position:
        return read_position(self._offer(game).settings)

    def adviser(self, game: str, agent: str, simulations: int = 0) -> Adviser:
        offer = self._offer(game)
        choose(offer.agents, [agent], "agent")
        if simulations and simulations not in self._searches(game, agent):
            raise RnadError(f"{agent} is not offered with a search of {simulations}; choose a size")
        name = offer.agents[agent] + f"+{simulations}" * bool(simulations)
        return _adviser(name, offer.settings, self.rounded)

    def record(self, game: str, seated: list[str | None], moves: Any, resigned: Any) -> Record:
        """A seat with no agent is the person's."""
        offer = self._offer(game)
        players = tuple(offer.agents[name] if name else "you" for name in seated)
        return Record(describe(offer.settings).name, players, tuple(moves), resigned)

    def watch(self, game: str, seated: list[str], seed: int) -> list[str]:
        advisers = [self.adviser(game, name) for name in seated]
        return play_out(self.start(game), advisers, random.Random(seed))[0]

    def warm_up(self) -> None:
        """Compiles what the first agent's moves need, so that the first is as quick as the rest."""
        game, agent = self.listing[0]["name"], self.listing[0]["agents"][0]["name"]
        position, rng = self.start(game), random.Random(0)
        adviser, made = self.adviser(game, agent, self.simulations).new_game(rng), 0
        while position.returns is None and made < 2:
            move = adviser.choose(position, rng)
            if position.mover is not None and not position.is_setting_up:
                made += bool(scene_of(position, position.mover))
            adviser, position = adviser.after(position, move), play(position, move)

    def _offer(self, game: str) -> Offer:
        choose(self.games, [game], "game")
        return self.games[game]

    def _searches(self, game: str, agent: str) -> list[int]:
        offer = self.games[game]
        try:
            require_playable(f"{offer.agents[agent]}+1", offer.settings)
        except RnadError:
            return []
        return sorted({*SEARCH_SIZES, self.simulations} - {0})


_adviser = functools.lru_cache(maxsize=16)(adviser_for)
