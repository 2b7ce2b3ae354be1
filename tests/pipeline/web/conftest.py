"""The page's server in a thread, on a free port of loopback, and a real browser."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import threading
from urllib.parse import urlsplit

import pytest
import uvicorn

from pipeline.board.hosting import guarded
from pipeline.board.lobby import Lobby
from pipeline.board.server import make_app
from pipeline.cli.agents import checked_game


class Site:
    def __init__(self, address):
        self.address, self.port, self.root = address, urlsplit(address).port, urlsplit(address).path

    def raw(self, path, body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as line:
            headers["Content-Type"] = "application/json"
            method, path = "POST" if body else "GET", self.root + path[1:]
            line.request(method, path, body and json.dumps(body), headers)
            answer = line.getresponse()
            return answer.status, answer.read()

    def __call__(self, path, body=None):
        status, content = self.raw(f"/api/{path}", body)
        assert status == 200, content
        return json.loads(content)

    def sit(self, **choices):
        (game,) = self("lobby")["games"]
        seating = {"game": game["name"], "agent": game["agents"][0]["name"]} | choices
        return "tables/" + self("tables", seating)["key"]


def lobby_of(game, agent="uniform"):
    return Lobby.of_agent(checked_game(game, [agent]), agent, False)


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:

        def start(lobby, seed=0):
            opener = lobby if callable(lobby) else lambda: lobby
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            app = guarded(make_app(opener, seed, "http://127.0.0.1:5000"), "secret")
            # Configuring the logs would close absl's handler, and with it pytest's stream.
            server = uvicorn.Server(uvicorn.Config(app, log_level="error", log_config=None))
            (thread := threading.Thread(target=server.run, args=[[listener]])).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return Site(f"http://127.0.0.1:{listener.getsockname()[1]}/secret/")

        yield start


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("these tests need Chromium; install it, or set CHROMIUM to its path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """It fails the test on any error in a script, and on any request that leaves this machine."""
    faults, page = [], browser.new_page()
    page.on("pageerror", faults.append)
    local = ("http://127.0.0.1:", "file:", "data:", "blob:")
    page.on("request", lambda asked: asked.url.startswith(local) or faults.append(asked.url))
    page.set_default_timeout(120_000)
    yield page
    page.close()
    assert not faults


def settled(page, after=-1):
    """Until the page is past that turn, and the person's next click is no part of a double one."""
    page.wait_for_selector(f"main[data-turn]:not([data-turn='{after}'], [data-phase=waiting])")
    page.wait_for_timeout(300)
    return int(page.locator("main").get_attribute("data-turn"))


def changing(page, action):
    turn = page.locator("main[data-turn]").get_attribute("data-turn")
    action()
    settled(page, turn)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def cell(page, key):
    return page.locator(f".cell[data-key='{key}']").first
