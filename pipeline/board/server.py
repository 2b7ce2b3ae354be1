"""The pages of `rnad play --web` and `rnad ui`, and the requests that they make."""

import dataclasses
import random
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from fastapi import FastAPI, HTTPException, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from pipeline.board.hosting import refusal
from pipeline.board.lobby import Lobby
from pipeline.board.record import Record
from pipeline.board.replay import Analyst, play_out, replay
from pipeline.board.score import Score
from pipeline.board.table import Table
from rnad_core.errors import RnadError

WEB = Path(__file__).parent / "web"
_MOST_TABLES = 64
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"


@dataclasses.dataclass(frozen=True)
class Seating:
    game: str
    agent: str
    seat: int = 0
    simulations: int = 0


@dataclasses.dataclass(frozen=True)
class Watching:
    game: str
    seated: list[str]
    seed: int
    simulations: int = 0
    """The size of the first seat's search."""


@dataclasses.dataclass(frozen=True)
class Change:
    turn: int
    """The turn that the page shows. With it, a request that is sent twice is carried out once."""
    kind: Literal["move", "answer", "swap", "suggest", "begin", "resign", "mark"]
    first: str = ""
    second: str = ""


class _Game(NamedTuple):
    """It keeps the agent that it began with, whatever is trained meanwhile."""

    seating: Seating
    table: Table
    record: Record
    analysts: list[Analyst]


def make_app(
    open_lobby: Callable[[], Lobby], seed: int | None = None, mlflow: str | None = None
) -> FastAPI:
    """The lobby is opened anew for each page and each game, since a study changes.

    The handlers are coroutines that never wait, so one request ends before the next begins.
    """
    app = FastAPI(openapi_url=None)
    app.exception_handler(RnadError)(lambda _, error: refusal(400, str(error)))
    app.exception_handler(RequestValidationError)(lambda *_: refusal(400, "a malformed request"))
    app.mount("/web", StaticFiles(directory=WEB))
    if reports := open_lobby().reports:
        app.mount("/reports", StaticFiles(directory=reports, check_dir=False))
    tables: dict[str, _Game] = {}
    scores: dict[tuple[str, str], Score] = {}
    seeds = iter(range(start := secrets.randbits(62) if seed is None else seed, start + 2**62))

    def find(key: str) -> _Game:
        if key not in tables:
            raise HTTPException(404, "this game is no longer here; start another")
        return tables[key]

    def shown(key: str) -> Response:
        seating, table, _, analysts = find(key)
        opponent = "".join(x.name for seat, x in enumerate(analysts) if seat != table.seat)
        return JSONResponse(vars(seating) | {"opponent": opponent} | table.shown())

    @app.get("/")
    async def page() -> Response:
        return FileResponse(WEB / "play.html", headers={"Content-Security-Policy": _POLICY})

    @app.get("/api/lobby")
    async def offers() -> Response:
        lobby, has_report = open_lobby(), bool(reports and (reports / "index.html").is_file())
        study = reports and {"hasReport": has_report, "mlflow": mlflow}
        content = {"games": lobby.listing, "simulations": lobby.simulations, "study": study}
        return JSONResponse(content)

    @app.post("/api/tables")
    async def sit(seating: Seating) -> Response:
        key = secrets.token_urlsafe(12)
        tables[key] = _begin(open_lobby(), seating, next(seeds), scores)
        for oldest in list(tables)[:-_MOST_TABLES]:
            tables.pop(oldest).table.line[-1].close()
        return JSONResponse({"key": key})

    @app.get("/api/tables/{key}")
    async def look(key: str) -> Response:
        return shown(key)

    @app.post("/api/tables/{key}")
    async def change(key: str, change: Change) -> Response:
        if change.turn != (table := find(key).table).turn:
            raise HTTPException(409, "the game has moved on since then; look at the board again")
        words = {"move": 1, "swap": 2, "mark": 2}.get(change.kind, 0)
        getattr(table, change.kind)(*(change.first, change.second)[:words])
        return shown(key)

    @app.get("/api/tables/{key}/hint")
    async def hint(key: str) -> Response:
        return JSONResponse(find(key).table.hint())

    @app.get("/api/tables/{key}/replay")
    async def look_back(key: str) -> Response:
        _, table, record, analysts = find(key)
        if table.phase != "over":
            raise HTTPException(409, "a replay shows everything; finish the game or resign first")
        record = dataclasses.replace(record, resigned=table.resigned)
        game = analysts[0].bot.game.info
        return JSONResponse(replay(game, "Your game", record, table.line, analysts))

    @app.post("/api/watch")
    async def watch(asked: Watching) -> Response:
        return JSONResponse(_watch(open_lobby(), asked))

    return app


def _begin(
    lobby: Lobby, seating: Seating, seed: int, scores: dict[tuple[str, str], Score]
) -> _Game:
    """There is one score for each game and opponent."""
    game, seats = seating.game, range(lobby.players(seating.game))
    seating = dataclasses.replace(seating, seat=seating.seat % len(seats))
    player, start = lobby.player(game, seating.agent, seating.simulations), lobby.start(game)
    record = lobby.blank_record(game, [None if x == seating.seat else player for x in seats])
    # A search of the person's every move would keep them waiting for the replay.
    own, plain = (lobby.analyst(game, x) for x in (player, lobby.player(game, seating.agent)))
    analysts = [plain if x == seating.seat else own for x in seats]
    score = scores.setdefault((game, own.name), Score(own.bot.game.info))
    return _Game(seating, Table(start, own.bot, seating.seat, seed, score), record, analysts)


def _watch(lobby: Lobby, asked: Watching) -> dict[str, str]:
    game, names = asked.game, asked.seated[: lobby.players(asked.game)]
    if len(names) < lobby.players(game):
        raise RnadError("name an agent for each seat")
    sizes = asked.simulations, 0
    seated = [lobby.player(game, name, size) for name, size in zip(names, sizes, strict=False)]
    analysts = [lobby.analyst(game, player) for player in seated]
    line = play_out(lobby.start(game), analysts, random.Random(asked.seed))
    title = " against ".join(x.name for x in analysts)
    record = lobby.blank_record(game, seated)
    return replay(analysts[0].bot.game.info, title, record, line, analysts)
