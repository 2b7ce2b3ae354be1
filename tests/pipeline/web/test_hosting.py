"""Who may reach the server, and how it stops."""

import contextlib
import http.client
import os
import pty
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from pipeline.board.lobby import Lobby
from tests.pipeline.web.conftest import Site, lobby_of

PONDERER = """
import pyspiel

class Ponderer(pyspiel.Bot):
    def step(self, state):
        if len(state.history()) > 6:
            print("thinking", flush=True)
            go, playouts = pyspiel.load_game("go"), pyspiel.RandomRolloutEvaluator(1, 0)
            pyspiel.MCTSBot(go, playouts, 2.0, 10**8, 1000, True, 0, False).step(
                go.new_initial_state()
            )
        return state.legal_actions()[0]

AGENTS = {"ponderer": Ponderer}
"""


@contextlib.contextmanager
def running(*arguments, **options):
    """A shell's background job ignores Ctrl-C, and would hand that down."""
    start = "import signal; signal.signal(2, signal.default_int_handler); import pipeline.cli; "
    command = [sys.executable, "-c", start + "pipeline.cli.main()", *arguments]
    with subprocess.Popen(command, **options) as server:
        try:
            yield server
        finally:
            server.kill()


def test_nothing_is_served_without_the_token(serve, tmp_path):
    (tmp_path / "index.html").write_text("the report")
    site = serve(Lobby(lobby_of("kuhn_poker").games, tmp_path))
    paths = ("/", "/api/lobby", "/reports/index.html", "/web/play.js", f"/api/{site.sit()}")
    assert {site.raw(path)[0] for path in paths} == {200}
    for guess in ("", "secre/", "secrets/", "%C3%A9/", "x/secret/"):
        stranger = Site(f"http://127.0.0.1:{site.port}/{guess}")
        assert {stranger.raw(path)[0] for path in paths} == {403}
        assert stranger.raw("/api/tables", {"game": "kuhn_poker", "agent": "uniform"})[0] == 403


def test_ctrl_c_stops_the_server_while_an_agent_thinks(tmp_path):
    (module := tmp_path / "ponderer.py").write_text(PONDERER)
    command = ("--module", module, "play", "hex", "ponderer", "--web")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with ThreadPoolExecutor() as pool, running(*command, **pipes) as server:
        site = Site(server.stdout.readline().split()[1])
        asked = {"game": "hex", "seated": ["ponderer"] * 2, "seed": 0}
        watching = pool.submit(site, "watch", asked)
        assert server.stdout.readline() == "thinking\n"
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 130 and not server.stderr.read()
    assert isinstance(watching.exception(), http.client.RemoteDisconnected)


@pytest.mark.slow
def test_the_browser_is_opened_with_no_token_on_its_command_line(page, tmp_path):
    os.mkfifo(told := tmp_path / "told")
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$@" > {told}\n')
    browser.chmod(0o700)
    reader, terminal = pty.openpty()
    options = {"stdout": terminal, "env": os.environ | {"BROWSER": str(browser)}}
    with (
        os.fdopen(reader) as printed,
        os.fdopen(terminal),
        running("play", "kuhn_poker", "uniform", "--web", **options) as server,
    ):
        address, opened = printed.readline().split()[1], told.read_text().strip()
        token, file = urlsplit(address).path.strip("/"), Path(urlsplit(opened).path)
        assert len(token) == 32 and token not in opened
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        page.goto(opened)
        page.wait_for_selector(".moves")
        assert page.url.startswith(address) and not page.context.cookies()
        assert page.goto(address.replace(f"{token}/", "")).status == 403
        page.goto(address.rstrip("/"))
        page.wait_for_selector(".moves")
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 130 and not file.exists()
