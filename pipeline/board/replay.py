"""A game made ready to step through: each view of each position, and what the agents thought."""

import base64
import dataclasses
import gzip
import json
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pipeline.board.record import PERSON, Record
from rnad_core.agents.bot import Bot
from rnad_core.games.text.position import Move, Position, play
from rnad_core.games.text.scene import scene_of
from rnad_core.settings import plain

_SHOWN_MOVES, _LONGEST = 8, 2_100


Shares: TypeAlias = list[tuple[str, float]]
"""The likeliest moves by name, with their probabilities."""


class Analyst(NamedTuple):
    """An agent whose thoughts a replay shows, under its own name."""

    name: str
    bot: Bot
    valuer: Bot | None = None
    """A checkpoint without its search, which gives the values."""


class Step(NamedTuple):
    """A position, and the bot that has followed the moves to it."""

    position: Position
    bot: Bot
    move: Move | None = None
    """The move that led here."""
    shares: Shares | None = None
    """What the bot drew that move from, if it did."""

    def after(self, move: Move) -> "Step":
        return Step(play(self.position, move), self.bot.after(self.position, move), move)

    def after_bots_move(self, rng: random.Random) -> "Step":
        move, policy = self.bot.choose(self.position, rng)
        return self.after(move)._replace(shares=likeliest(policy))


class Played(NamedTuple):
    moves: list[Move]
    returns: list[float] | None
    """None if the game had to be cut short."""
    shares: dict[int, Shares]
    """What each move was drawn from, by its place in `moves`."""


def play_out(start: Position, seated: Sequence[Analyst], rng: random.Random) -> Played:
    """One game between agents."""
    position, moves, shares = start, list[Move](), {}
    bots = [x.bot.new_game(rng) for x in seated]
    decisions = min(bots[0].game.info.longest, _LONGEST)
    while position.returns is None and decisions:
        move, policy = bots[position.mover or 0].choose(position, rng)
        shares[len(moves)] = likeliest(policy)
        decisions -= position.mover is not None
        bots = [bot.after(position, move) for bot in bots]
        position = play(position, move)
        moves.append(move)
    return Played(moves, position.returns, shares)


def likeliest(policy: dict[Move, float]) -> Shares:
    ranked = sorted(policy.items(), key=lambda pair: -pair[1])[:_SHOWN_MOVES]
    return [(move.name, round(share, 4)) for move, share in ranked if share >= 0.001]


def replay(
    title: str,
    record: Record,
    start: Position,
    moves: Sequence[Move],
    seated: Sequence[Analyst | None],
    judge: int | None = None,
    shares: Mapping[int, Shares] = {},
) -> dict[str, str]:
    """The game as the page takes it. An analyst gives the probabilities that `shares` lacks.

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
    frames, following = [], [*(x and x.bot for x in seated), valuers[judge]]
    for place, position, move, (*bots, valuer) in _positions(start, moves, following):
        scenes = [plain(scene_of(position, player)) for player in views]
        frames.append(
            {
                "views": list(map(_changes, earlier, scenes)),
                "returns": position.returns,
                "move": move and move.name,
                "isSetUp": position.is_setting_up,
                "mover": position.mover,
                "policy": shares.get(place) or _policy(position, bots),
                "value": _value(position, valuer, judge),
            }
        )
        earlier = scenes
    content = {
        "players": record.players[: len(seated)],
        "analysts": [x and x.name for x in seated],
        "judge": judge,
        "frames": frames,
        "resigned": record.resigned,
    }
    record = dataclasses.replace(record, moves=tuple(move.name for move in moves))
    packed = gzip.compress(json.dumps(content).encode(), mtime=0)
    return {"title": title, "record": record.text, "frames": base64.b64encode(packed).decode()}


def _positions(
    position: Position, moves: Sequence[Move], following: Sequence[Bot | None]
) -> Iterator[tuple[int, Position, Move | None, Sequence[Bot | None]]]:
    """Yields each position where a player moves, with its number and move, and then the last."""
    bots = [x and x.new_game(random.Random(0)) for x in following]
    for place, move in enumerate(moves):
        if position.mover is not None:
            yield place, position, move, bots
        bots = [x and x.after(position, move) for x in bots]
        position = play(position, move)
    if position.mover is not None or position.returns is not None:
        yield len(moves), position, None, bots


def _policy(position: Position, bots: Sequence[Bot | None]) -> Shares:
    bot = None if position.mover is None else bots[position.mover]
    return likeliest(bot.policy(position)) if bot else []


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
