"""The pages of `rnad play --web` and `rnad ui`, and the requests that they make."""

import dataclasses
import secrets
from pathlib import Path
from typing import Literal

from fastapi import FastAPI, HTTPException, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from pipeline.board.hosting import refusal
from pipeline.board.lobby import Lobby
from pipeline.board.replay import replay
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


@dataclasses.dataclass(frozen=True)
class Change:
    turn: int
    """The one that the page shows, so that a request sent twice is carried out once."""
    kind: Literal["move", "swap", "suggest", "begin", "resign", "mark"]
    first: str = ""
    second: str = ""


def make_app(lobby: Lobby, seed: int | None = None, mlflow: str | None = None) -> FastAPI:
    """The handlers are coroutines that never wait, so one request ends before the next begins."""
    app = FastAPI(openapi_url=None)
    app.exception_handler(RnadError)(lambda _, error: refusal(400, str(error)))
    app.exception_handler(RequestValidationError)(lambda *_: refusal(400, "a malformed request"))
    app.mount("/web", StaticFiles(directory=WEB))
    if lobby.reports:
        app.mount("/reports", StaticFiles(directory=lobby.reports, check_dir=False))
    tables: dict[str, tuple[Seating, Table]] = {}
    seeds = iter(range(start := secrets.randbits(62) if seed is None else seed, start + 2**62))

    def find(key: str) -> tuple[Seating, Table]:
        if key not in tables:
            raise HTTPException(404, "this game is no longer here; start another")
        return tables[key]

    def shown(key: str) -> Response:
        seating, table = find(key)
        return JSONResponse(vars(seating) | table.shown())

    @app.get("/")
    async def page() -> Response:
        return FileResponse(WEB / "play.html", headers={"Content-Security-Policy": _POLICY})

    @app.get("/api/lobby")
    async def offers() -> Response:
        has_report = bool(lobby.reports and (lobby.reports / "index.html").is_file())
        study = lobby.reports and {"hasReport": has_report, "mlflow": mlflow}
        content = {"games": lobby.listing, "simulations": lobby.simulations, "study": study}
        return JSONResponse(content)

    @app.post("/api/tables")
    async def sit(seating: Seating) -> Response:
        seating = dataclasses.replace(seating, seat=seating.seat % lobby.players(seating.game))
        adviser = lobby.adviser(seating.game, seating.agent, seating.simulations)
        table = Table(lobby.start(seating.game), adviser, seating.seat, next(seeds))
        tables[key := secrets.token_urlsafe(12)] = seating, table
        for oldest in list(tables)[:-_MOST_TABLES]:
            del tables[oldest]
        return JSONResponse({"key": key})

    @app.get("/api/tables/{key}")
    async def look(key: str) -> Response:
        return shown(key)

    @app.post("/api/tables/{key}")
    async def change(key: str, change: Change) -> Response:
        if change.turn != (table := find(key)[1]).turn:
            raise HTTPException(409, "the game has moved on since then; look at the board again")
        words = {"move": 1, "swap": 2, "mark": 2}.get(change.kind, 0)
        getattr(table, change.kind)(*(change.first, change.second)[:words])
        return shown(key)

    @app.get("/api/tables/{key}/hint")
    async def hint(key: str) -> Response:
        return JSONResponse(find(key)[1].hint())

    @app.get("/api/tables/{key}/replay")
    async def look_back(key: str) -> Response:
        seating, table = find(key)
        if not table.is_over:
            raise HTTPException(409, "a replay shows everything; finish the game or resign first")
        game, seats = seating.game, range(lobby.players(seating.game))
        seated = [None if seat == table.seat else seating.agent for seat in seats]
        record = lobby.record(game, seated, table.moves, table.seat if table.has_resigned else None)
        advisers = [lobby.adviser(game, seating.agent)] * len(seats)
        judge = seats[table.seat - 1]
        return JSONResponse(replay("Your game", record, lobby.start(game), advisers, judge))

    @app.post("/api/watch")
    async def watch(asked: Watching) -> Response:
        game, seated = asked.game, asked.seated[: lobby.players(asked.game)]
        if len(seated) < lobby.players(game):
            raise RnadError("name an agent for each seat")
        moves = lobby.watch(game, seated, asked.seed)
        record, title = lobby.record(game, [*seated], moves, None), " against ".join(seated)
        advisers = [lobby.adviser(game, name) for name in seated]
        return JSONResponse(replay(title, record, lobby.start(game), advisers))

    return app
