"""A game made ready to step through: each view of each position, and what the agents thought."""

import base64
import gzip
import json
import random
from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.board.record import Record
from rnad_core.agents.adviser import Adviser
from rnad_core.games.text.position import Move, Position, play
from rnad_core.games.text.scene import scene_of
from rnad_core.settings import plain

_SHOWN_MOVES, _LONGEST = 8, 2_100


def play_out(
    start: Position, seated: Sequence[Adviser], rng: random.Random
) -> tuple[list[str], list[float] | None]:
    """One game between agents: its moves, and its returns unless it had to be cut short."""
    position, moves, advisers = start, list[str](), [x.new_game(rng) for x in seated]
    decisions = min(seated[0].game.info.longest, _LONGEST)
    while position.returns is None and decisions:
        move = advisers[position.mover or 0].choose(position, rng)
        decisions -= position.mover is not None
        advisers = [adviser.after(position, move) for adviser in advisers]
        position = play(position, move)
        moves.append(move.name)
    return moves, position.returns


def replay(
    title: str, record: Record, start: Position, seated: Sequence[Adviser | None], judge: int = 0
) -> dict[str, str]:
    """For the page. Each seat's adviser gives its probabilities, and that of `judge` the values.

    A view holds only what has changed since the last frame, and the frames are compressed.
    """
    views: list[int | None] = [*range(len(seated)), None]
    earlier: list[dict[str, Any]] = [{} for _ in views]
    frames = []
    for position, move, advisers in _positions(record, start, seated):
        scenes = [plain(scene_of(position, player)) for player in views]
        frame = {
            "views": list(map(_changes, earlier, scenes)),
            "returns": position.returns,
            "move": move and move.name,
            "isSetUp": position.is_setting_up,
        }
        frames.append(frame | _thoughts(position, advisers, judge))
        earlier = scenes
    content = {"players": record.players[: len(seated)], "judge": judge, "frames": frames}
    packed = gzip.compress(json.dumps(content | {"resigned": record.resigned}).encode(), mtime=0)
    return {"title": title, "record": record.text, "frames": base64.b64encode(packed).decode()}


def likeliest(policy: dict[Move, float]) -> list[tuple[str, float]]:
    ranked = sorted(policy.items(), key=lambda pair: -pair[1])[:_SHOWN_MOVES]
    return [(move.name, round(share, 4)) for move, share in ranked if share >= 0.001]


def _positions(
    record: Record, position: Position, seated: Sequence[Adviser | None]
) -> Iterator[tuple[Position, Move | None, Sequence[Adviser | None]]]:
    """Those where a player moves, with the move, and then the last."""
    advisers = [x and x.new_game(random.Random(0)) for x in seated]
    for move in list(record.replayed(position)):
        if position.mover is not None:
            yield position, move, advisers
        advisers = [x and x.after(position, move) for x in advisers]
        position = play(position, move)
    if position.mover is not None or position.returns is not None:
        yield position, None, advisers


def _thoughts(position: Position, advisers: Sequence[Adviser | None], judge: int) -> dict[str, Any]:
    if (seat := position.mover) is None:
        return {"mover": None, "policy": [], "value": None}
    mover, valuer = advisers[seat], advisers[judge]
    # A value is learned for play, so it says nothing of half an army.
    value = valuer.value(position, judge) if valuer and not position.is_setting_up else None
    policy = likeliest(mover.policy(position)) if mover else []
    return {"mover": seat, "policy": policy, "value": value and round(value, 3)}


def _changes(before: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    changed = {key: value for key, value in now.items() if before.get(key) != value}
    if "cells" in changed and len(before.get("cells", ())) == len(now["cells"]):
        pairs = enumerate(zip(before.get("cells", ()), changed.pop("cells"), strict=True))
        changed["someCells"] = {place: new for place, (old, new) in pairs if old != new}
    return changed
