"""A few games of each run for the report, and where it deploys its pieces."""

import contextlib
import dataclasses
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pipeline.artifacts.paths import agent_name
from pipeline.board.players import Player, players_in
from pipeline.board.record import Record
from pipeline.board.replay import Analyst, Step, play_out, replay
from pipeline.results.standings import Standings
from pipeline.results.summary import REPLAYS
from pipeline.study import Study
from rnad_core import storage
from rnad_core.agents.base import Agent
from rnad_core.agents.bot import Bot
from rnad_core.catalog.baselines import BASELINES, baseline_named
from rnad_core.catalog.checkpoint import load_critics
from rnad_core.catalog.games import read_position
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame
from rnad_core.games.text.position import Position

FORMAT = storage.Format("set of replays", 1)
_TRIES = 8
_RESPONSE = "the best response"


def write_replays(
    study: Study,
    key: str,
    game: AnyGame,
    agents: Mapping[str, Agent],
    standings: Standings,
    responses: Mapping[str, Sequence[Agent]],
) -> None:
    """Of each run's first seed. `responses` has the learned best response in each seat."""
    entry, found, maker = study.games[key], {}, None
    # A user's game on the host may have no positions.
    with contextlib.suppress(RnadError):
        start = read_position(entry.settings)
        maker = _Maker(game, start, entry.evaluate.seed, agents, players_in(study, key))
    for run in study.runs_of(key) if entry.evaluate.replays else ():
        name, games = agent_name(run.name, run.seeds[0]), list[dict[str, str]]()
        if maker:
            games += maker.games(name, _evenest(standings, name) or name)
            answered = [x for x in responses if standings[x].get("run") == run.name]
            games += [maker.exploited(x, responses[x]) for x in answered[:1]]
        deployment = game.info.family.heat_maps(game, agents[name])
        found[run.name] = {"replays": games, "deployment": deployment}
    storage.write_versioned(study.layout.report(key) / REPLAYS, FORMAT, {"runs": found})


@dataclasses.dataclass(frozen=True)
class _Maker:
    game: AnyGame
    start: Position
    seed: int
    agents: Mapping[str, Agent]
    players: Mapping[str, Player]

    def games(self, name: str, rival: str) -> Iterator[dict[str, str]]:
        """A win and a loss against the rival, as far as a few games hold them."""
        pair = [self._analyst(name), self._analyst(rival)]
        if self.game.info.players == 1:
            yield self._replay("An episode", pair[:1], self._played(pair[:1], 0), 0)
            return
        found: dict[str, tuple[list[Step], int]] = {}
        for number in range(_TRIES):
            played = self._played(_from(seat := number % 2, pair), number)
            margin = self._margin(played, seat)
            found.setdefault("win" if margin > 0 else "loss" if margin else "draw", (played, seat))
            if found.keys() >= {"win", "loss"}:
                break
        for outcome in [x for x in ("win", "loss", "draw") if x in found][:2]:
            played, seat = found[outcome]
            yield self._replay(f"A {outcome} against {rival}", _from(seat, pair), played, seat)

    def exploited(self, name: str, responses: Sequence[Agent]) -> dict[str, str]:
        """The response's best of a few games."""
        own, rivals = self._analyst(name), (Bot(x, self.game) for x in responses)
        lineups = [_from(seat, [Analyst(_RESPONSE, x), own]) for seat, x in enumerate(rivals)]
        games = [(self._played(lineups[x % 2], x), x % 2) for x in range(_TRIES // 2)]
        played, seat = max(games, key=lambda pair: self._margin(*pair))
        return self._replay("The learned best response", lineups[seat], played, 1 - seat)

    def _analyst(self, name: str) -> Analyst:
        player, bot = Player.named(name, self.players), Bot(self.agents[name], self.game)
        if player.is_baseline:
            return Analyst(name, bot)
        valuer = Bot(self.agents[player.name], self.game, load_critics(player.source))
        return Analyst(name, bot, valuer)

    def _played(self, seated: list[Analyst], number: int) -> list[Step]:
        return play_out(self.start, seated, random.Random(f"{self.seed} {number}"))

    def _margin(self, played: list[Step], seat: int) -> float:
        returns = played[-1].position.returns
        return returns[seat] - self.game.info.even_payoff if returns else 0.0

    def _replay(
        self, title: str, seated: list[Analyst], played: list[Step], judge: int
    ) -> dict[str, str]:
        names = tuple(x.name for x in seated)
        fingerprints = {
            seat: Player.named(name, self.players).fingerprint(self.game.info.name)
            for seat, name in enumerate(names)
            if name in self.agents
        }
        record = Record(self.game.info.name, names, (), None, fingerprints)
        return replay(self.game.info, title, record, played, seated, judge)


def _from(seat: int, pair: list[Any]) -> list[Any]:
    """With the first of the pair in that seat."""
    return pair[::-1] if seat else pair


def _evenest(standings: Standings, name: str) -> str | None:
    """A baseline if it both wins and loses often enough, and else any entrant that is quick."""

    def chance(rival: str) -> tuple[bool, float]:
        rarer = min(standings[name]["vs"][rival][x] for x in ("win", "loss"))
        return rival in BASELINES and rarer > 0.25, rarer

    def is_quick(rival: str) -> bool:
        return not ((baseline := baseline_named(rival)) and baseline.is_slow) and "+" not in rival

    rivals = filter(is_quick, standings[name]["vs"])
    return max(rivals, key=chance, default=None)
