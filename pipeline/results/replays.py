"""A few games of each run for the report, and where it deploys its pieces."""

import contextlib
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from pipeline.artifacts.paths import SeedFiles, agent_name
from pipeline.board.record import Record
from pipeline.board.replay import play_out, replay
from pipeline.results.standings import Standings
from pipeline.results.summary import REPLAYS
from pipeline.study import Run, Study
from rnad_core import storage
from rnad_core.agents.adviser import Adviser
from rnad_core.agents.base import Agent
from rnad_core.agents.baselines.catalog import BASELINES
from rnad_core.agents.checkpoint import load_critics
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame
from rnad_core.games.catalog import own_game, read_position
from rnad_core.rollout.base import draw_deals
from rnad_core.rollout.catalog import make_rollout

FORMAT = storage.Format("set of replays", 1)
_TRIES, _LAYOUTS = 8, 256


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
        maker = _Maker(game, read_position(entry.settings), entry.evaluate.seed)
    for run in study.runs_of(key) if entry.evaluate.replays else ():
        name, games = agent_name(run.name, run.seeds[0]), list[dict[str, str]]()
        if maker:
            own, rival = _adviser(study, run, game, agents), _evenest(standings, name) or name
            games += maker.games([name, rival], [own, Adviser(agents[rival], game)])
            answered = [x for x in responses if standings[x].get("run") == run.name]
            games += [maker.exploited(x, agents[x], responses[x]) for x in answered[:1]]
        found[run.name] = {"replays": games, "deployment": _deployment(game, agents[name])}
    storage.write_versioned(study.layout.report(key) / REPLAYS, FORMAT, {"runs": found})


class _Maker:
    def __init__(self, game: AnyGame, start: Any, seed: int) -> None:
        self._game, self._start, self._seed = game, start, seed

    def games(self, names: list[str], seated: list[Adviser]) -> Iterator[dict[str, str]]:
        """A win and a loss of the first against the second, as far as a few games hold them."""
        if self._game.info.players == 1:
            yield self._replay("An episode", names[:1], seated[:1], self._played(seated, 0)[0], 0)
            return
        found: dict[str, tuple[list[str], int]] = {}
        for number in range(_TRIES):
            moves, margin = self._played(_from(seat := number % 2, seated), number, seat)
            found.setdefault("win" if margin > 0 else "loss" if margin else "draw", (moves, seat))
            if found.keys() >= {"win", "loss"}:
                break
        for outcome in [x for x in ("win", "loss", "draw") if x in found][:2]:
            (moves, seat), title = found[outcome], f"A {outcome} against {names[1]}"
            yield self._replay(title, _from(seat, names), _from(seat, seated), moves, seat)

    def exploited(self, name: str, agent: Agent, responses: Sequence[Agent]) -> dict[str, str]:
        """The response's best of a few games."""
        own = Adviser(agent, self._game)
        lineups = [_from(seat, [Adviser(x, self._game), own]) for seat, x in enumerate(responses)]
        games = [(*self._played(lineups[x % 2], x, x % 2), x % 2) for x in range(_TRIES // 2)]
        moves, _, seat = max(games, key=lambda played: played[1])
        names = _from(seat, ["the best response", name])
        return self._replay("The learned best response", names, lineups[seat], moves, 1 - seat)

    def _played(self, seated: list[Adviser], number: int, seat: int = 0) -> tuple[list[str], float]:
        moves, returns = play_out(self._start, seated, random.Random(f"{self._seed} {number}"))
        return moves, returns[seat] - self._game.info.even_payoff if returns else 0.0

    def _replay(
        self, title: str, names: list[str], seated: list[Adviser], moves: list[str], judge: int
    ) -> dict[str, str]:
        record = Record(self._game.info.name, tuple(names), tuple(moves))
        return replay(title, record, self._start, seated, judge)


def _from(seat: int, pair: list[Any]) -> list[Any]:
    """With the first of the pair in that seat."""
    return pair[::-1] if seat else pair


def _adviser(study: Study, run: Run, game: AnyGame, agents: Mapping[str, Agent]) -> Adviser:
    final = SeedFiles.under(study.layout.trained(run.game, run.name), run.seeds[0]).final
    return Adviser(agents[agent_name(run.name, run.seeds[0])], game, load_critics(final.resolve()))


def _evenest(standings: Standings, name: str) -> str | None:
    """A baseline if it both wins and loses often enough, and else any entrant that is quick."""

    def chance(rival: str) -> tuple[bool, float]:
        rarer = min(standings[name]["vs"][rival][x] for x in ("win", "loss"))
        return rival in BASELINES and rarer > 0.25, rarer

    slow = {x for x, baseline in BASELINES.items() if baseline.is_slow}
    rivals = (x for x in standings[name]["vs"] if x not in slow and "+" not in x)
    return max(rivals, key=chance, default=None)


def _deployment(game: AnyGame, agent: Agent) -> dict[str, dict[str, float]]:
    """For each kind of piece, the share of layouts that have one on each square."""
    rules, key = own_game(game.info.name), jax.random.key(0)
    if not (army := getattr(rules, "army", ())):
        return {}
    played = make_rollout(game, 2 * len(army)).play((agent,), draw_deals(key, _LAYOUTS), key)
    placed = np.asarray(played.action)[: 2 * len(army)].reshape(len(army), -1)
    squares = {x: rules.action_to_string(x).lstrip("@") for x in np.unique(placed).tolist()}
    by_kind = {kind: placed[np.equal(army, kind)] for kind in army}
    return {
        kind: {name: round(float((own == x).any(0).mean()), 3) for x, name in squares.items()}
        for kind, own in by_kind.items()
    }
