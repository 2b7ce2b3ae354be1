"""A game made ready to step through: each view of each position, and what the agents thought."""

import base64
import dataclasses
import gzip
import itertools
import json
import random
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from pipeline.board.record import PERSON, Record
from rnad_core.agents.bot import Bot
from rnad_core.agents.programs.program import ProgramBot
from rnad_core.catalog.agents import make_agent
from rnad_core.games.text.narration import event_of, scene_of
from rnad_core.games.text.position import Move, Position, play
from rnad_core.settings import plain
from rnad_core.types import GameInfo

_SHOWN_MOVES, _LONGEST = 8, 2_100


Shares: TypeAlias = list[tuple[str, float]]
"""The likeliest moves by name, with their probabilities."""


class Analyst(NamedTuple):
    """An agent whose thoughts a replay shows, under its own name."""

    name: str
    bot: Bot
    valuer: Bot | None = None
    """A checkpoint without its search, which gives the values."""
    source: str = ""
    """Its name in a record, if that is another."""


class Step(NamedTuple):
    """A position, and the bots that have followed the moves to it. A game is a list of steps."""

    position: Position
    bots: tuple[Any, ...]
    """A `Bot` for each seat, or one for all of them."""
    move: Move | None = None
    """The move that led here."""
    shares: Shares | None = None
    """What a bot drew that move from, if one did."""

    @classmethod
    def first(cls, start: Position, bots: Iterable[Bot | None], rng: random.Random) -> "Step":
        return cls(start, tuple(x and x.new_game(rng) for x in bots))

    @classmethod
    def facing(cls, start: Position, bot: Bot, seat: int, rng: random.Random) -> "Step":
        """For a person in that seat. A program cannot advise them, so a baseline does."""
        if not isinstance(bot, ProgramBot):
            return cls.first(start, [bot], rng)
        name = "heuristic" if "heuristic" in bot.game.info.family.baselines else "uniform"
        adviser = Bot(make_agent(name, bot.game), bot.game)
        return cls.first(start, [bot, adviser] if seat else [adviser, bot], rng)

    def close(self) -> None:
        for bot in filter(None, self.bots):
            bot.close(self.position)

    @property
    def bot(self) -> Bot:
        return self.bots[(self.position.mover or 0) % len(self.bots)]

    def after(self, move: Move) -> "Step":
        bots = tuple(x and x.after(self.position, move) for x in self.bots)
        return Step(play(self.position, move), bots, move)

    def line(self, moves: Iterable[Move]) -> list["Step"]:
        return list(itertools.accumulate(moves, Step.after, initial=self))

    def after_bots_move(self, rng: random.Random) -> "Step":
        move, policy = self.bot.choose(self.position, rng)
        return self.after(move)._replace(shares=likeliest(policy))


def play_out(start: Position, seated: Sequence[Analyst], rng: random.Random) -> list[Step]:
    """Plays one game between agents. A very long one is cut short."""
    line = [Step.first(start, (x.bot for x in seated), rng)]
    decisions = min(seated[0].bot.game.info.longest, _LONGEST)
    try:
        while line[-1].position.returns is None and decisions:
            decisions -= line[-1].position.mover is not None
            line.append(line[-1].after_bots_move(rng))
    finally:
        line[-1].close()
    return line


def events_in(game: GameInfo, line: Sequence[Step], player: int | None) -> list[dict[str, Any]]:
    """What the player saw of the line's moves, each with the seat that made it."""
    return [
        plain(event) | {"mover": before.position.mover}
        for before, after in itertools.pairwise(line)
        if after.move
        and (event := event_of(game, before.position, after.move, after.position, player)).text
    ]


def likeliest(policy: dict[Move, float]) -> Shares:
    ranked = sorted(policy.items(), key=lambda pair: -pair[1])[:_SHOWN_MOVES]
    return [(move.name, round(share, 4)) for move, share in ranked if share >= 0.001]


def replay(
    game: GameInfo,
    title: str,
    record: Record,
    line: Sequence[Step],
    seated: Sequence[Analyst | None],
    judge: int | None = None,
) -> dict[str, str]:
    """The game as the page takes it. The analysts give the probabilities that the line lacks.

    The values are for the seat `judge`, or else for the first that a checkpoint played. A view
    holds only what has changed since the last frame, and the frames are compressed.
    """
    valuers = [x and x.valuer for x in seated]
    if judge is None:
        judge = max(
            range(len(seated)), key=lambda x: (bool(valuers[x]), record.players[x] != PERSON)
        )
    views: list[int | None] = [*range(len(seated)), None]
    earlier: list[dict[str, Any]] = [{} for _ in views]
    frames, bots = [], [*(x and x.bot for x in seated), valuers[judge]]
    moves = [x.move for x in line if x.move]
    followed = Step.first(line[0].position, bots, random.Random(0)).line(moves)
    later, told = [*line[1:], Step(line[-1].position, ())], 0
    for number, (here, made) in enumerate(zip(followed, later, strict=True)):
        if (position := here.position).mover is None and position.returns is None:
            continue
        scenes = [plain(scene_of(position, player)) for player in views]
        frames.append(
            {
                "views": list(map(_changes, earlier, scenes)),
                "events": [events_in(game, line[told : number + 1], player) for player in views],
                "returns": position.returns,
                "move": made.move and made.move.name,
                "isSetUp": position.is_setting_up,
                "mover": position.mover,
                "policy": made.shares or _policy(here),
                "value": _value(position, here.bots[-1], judge),
            }
        )
        earlier, told = scenes, number
    known = {x.source: x.name for x in seated if x}
    content = {
        "players": [known.get(name, name) for name in record.players[: len(seated)]],
        "analysts": [x and x.name for x in seated],
        "judge": judge,
        "frames": frames,
        "resigned": record.resigned,
    }
    record = dataclasses.replace(record, moves=tuple(move.name for move in moves))
    packed = gzip.compress(json.dumps(content).encode(), mtime=0)
    return {"title": title, "record": record.text, "frames": base64.b64encode(packed).decode()}


def _policy(step: Step) -> Shares:
    bot = None if step.position.mover is None else step.bot
    return likeliest(bot.policy(step.position)) if bot else []


def _value(position: Position, valuer: Bot | None, seat: int) -> float | None:
    """A value is learned for play, so it says nothing of half an army."""
    if not valuer or position.mover is None or position.is_setting_up:
        return None
    value = valuer.value(position, seat)
    return value and round(value, 3)


def _changes(before: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    changed = {key: value for key, value in now.items() if before.get(key) != value}
    if "cells" in changed and len(before.get("cells", ())) == len(now["cells"]):
        pairs = enumerate(zip(before.get("cells", ()), changed.pop("cells"), strict=True))
        changed["someCells"] = {place: new for place, (old, new) in pairs if old != new}
    return changed
