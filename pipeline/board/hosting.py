"""Serves the board's pages to the user who asked for them, and to nobody else."""

import re
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from pipeline.cli.interrupts import exiting_on_interrupt
from rnad_core.errors import RnadError

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_LARGEST_BODY = 2**14
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}


def serve(pages: FastAPI, port: int) -> None:
    """Until Ctrl-C. Port 0 takes any that is free."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise RnadError(f"--port: {port} is taken or barred; name another") from error
    token = secrets.token_hex(16)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
    server = uvicorn.Server(uvicorn.Config(guarded(pages, token), log_level="error"))
    # Python handles signals in the main thread alone, so no agent may think there.
    serving = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    with exiting_on_interrupt(), listener, _opened_in_browser(address):
        serving.start()
        print(f"Open {address} in a browser. Ctrl-C stops.", flush=True)
        while serving.is_alive():
            serving.join(0.1)


def guarded(pages: FastAPI, token: str) -> FastAPI:
    """The pages under `/TOKEN/`.

    The token is in the path, because a browser sends a cookie to every port of the machine.
    """
    app = FastAPI(openapi_url=None)
    app.mount(f"/{token}", pages)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        headers, host = request.headers, request.headers.get("host", "")
        given = request.scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(), token.encode()):
            return refusal(403, "the token is missing or wrong; open the address that rnad printed")
        # Another site can make a browser call this port, under its own name or from its own page.
        if not _OWN_HOST.fullmatch(host) or headers.get("origin") not in (None, f"http://{host}"):
            return refusal(403, "only this server's own page may call it")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LARGEST_BODY:
            return refusal(413, f"a request states its length, of at most {_LARGEST_BODY:,} bytes")
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    return app


def refusal(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status)


@contextmanager
def _opened_in_browser(address: str) -> Iterator[None]:
    """By way of a private file, because every user can read a browser's command line."""
    with tempfile.NamedTemporaryFile("w", prefix="rnad-", suffix=".html") as file:
        print(f'<meta http-equiv="refresh" content="0; url={address}">', file=file, flush=True)
        if sys.stdout.isatty():
            page = Path(file.name).as_uri()
            threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
        yield
