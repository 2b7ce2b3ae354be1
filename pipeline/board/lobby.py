"""The games and agents on offer, by the names that a page may use. A page never names a path."""

import dataclasses
import functools
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.board.players import Player, players_in
from pipeline.board.record import PERSON, Record
from pipeline.board.replay import Analyst, Step
from pipeline.study import Study, choose
from rnad_core.catalog.agents import in_own_form, require_playable
from rnad_core.catalog.baselines import is_program
from rnad_core.catalog.games import describe, read_position
from rnad_core.errors import RnadError
from rnad_core.games.base import GameSettings
from rnad_core.games.text.narration import scene_of
from rnad_core.games.text.position import Position

SEARCH_SIZES = (16, 64, 256, 1024)


class Offer(NamedTuple):
    settings: GameSettings
    agents: dict[str, Player]


@dataclasses.dataclass(frozen=True, eq=False)
class Lobby:
    games: dict[str, Offer]
    reports: Path | None = None
    simulations: int = 0
    """The size of search that the page starts with."""

    @classmethod
    def of_agent(cls, settings: GameSettings, agent: str, rounded: bool, **options: Any) -> "Lobby":
        named, settings = Player.named(agent), in_own_form(agent, settings)
        rounded &= not named.is_baseline
        player = Player(named.name, named.source, tuple(options.items()), rounded=rounded)
        offer = Offer(settings, {player.name: player})
        return cls({describe(settings).name: offer}, None, named.simulations or 0)

    @classmethod
    def of_study(cls, study: Study) -> "Lobby":
        games = {}
        for key, entry in study.games.items():
            players = players_in(study, key).values()
            ready = {x.name: x for x in players if x.is_baseline or Path(x.source).is_dir()}
            games[key] = Offer(entry.settings, ready)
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

    def player(self, game: str, agent: str, simulations: int = 0) -> Player:
        agents = self._offer(game).agents
        choose(agents, [agent], "agent")
        if simulations and simulations not in self._searches(game, agent):
            raise RnadError(f"{agent} is not offered with a search of {simulations}; choose a size")
        return dataclasses.replace(agents[agent], simulations=simulations or None)

    def analyst(self, game: str, player: Player) -> Analyst:
        return player.analyst(self._offer(game).settings)

    def blank_record(self, game: str, seated: Sequence[Player | None]) -> Record:
        """With no moves yet. A seat with no player is the person's."""
        names = tuple(x.full_source if x else PERSON for x in seated)
        name = describe(self._offer(game).settings).name
        fingerprints = {seat: x.fingerprint(name) for seat, x in enumerate(seated) if x}
        return Record(name, names, (), None, fingerprints)

    def warm_up(self) -> None:
        """Compiles what the first agent's moves need, so that the first is as quick as the rest."""
        game, agent = self.listing[0]["name"], self.listing[0]["agents"][0]["name"]
        if is_program(agent):
            return
        bot = self.analyst(game, self.player(game, agent, self.simulations)).bot
        rng, made = random.Random(0), 0
        step = Step.first(self.start(game), [bot], rng)
        while (position := step.position).returns is None and made < 2:
            if position.mover is not None and not position.is_setting_up:
                made += bool(scene_of(position, position.mover))
            step = step.after_bots_move(rng)

    def _offer(self, game: str) -> Offer:
        choose(self.games, [game], "game")
        return self.games[game]

    def _searches(self, game: str, agent: str) -> list[int]:
        offer = self.games[game]
        try:
            require_playable(f"{offer.agents[agent].source}+1", offer.settings)
        except RnadError:
            return []
        return sorted({*SEARCH_SIZES, self.simulations} - {0})
