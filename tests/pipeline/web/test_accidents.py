"""Back, double clicks and a slow agent, in Chromium."""

import dataclasses
import threading

import pytest

from pipeline.board.lobby import Lobby
from rnad_core.agents.bot import Bot
from tests.pipeline.web.conftest import cell, changing, lobby_of, press, settled

pytestmark = pytest.mark.slow


def events(page):
    return page.locator(".events li").all_inner_texts()


def resign(page):
    press(page, "Resign")
    changing(page, lambda: press(page, "Yes, resign"))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_back_and_forward_keep_each_game(serve, page):
    elsewhere = serve(lobby_of("kuhn_poker")).address + "api/lobby"
    page.goto(elsewhere)
    page.goto(serve(lobby_of("connect_four")).address)
    changing(page, cell(page, "4").click)
    first = events(page)
    page.go_back()
    assert page.url == elsewhere
    page.go_forward()
    settled(page)
    assert events(page) == first and len(first) == 2

    changing(page, lambda: press(page, "New game"))
    assert events(page) == []
    changing(page, page.go_back)
    assert events(page) == first
    resign(page)
    press(page, "Replay")
    page.wait_for_selector(".steps")
    page.go_back()
    button(page, "Play again").wait_for()
    assert events(page) == [*first, "You resigned."]


def twice(page, target, counted):
    """The second click comes once the first has been answered, on whatever is then there."""
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    if not counted:
        # As a finger's taps are, in a browser that does not count them.
        page.mouse.down(), page.mouse.up(), page.mouse.down(), page.mouse.up()
        return
    for count in (1, 2):
        page.mouse.down(click_count=count), page.mouse.up(click_count=count)
        page.wait_for_timeout(700)
        page.wait_for_selector("main[aria-busy=false]")


@pytest.fixture(params=[True, False], ids=["slowly", "uncounted"])
def once(request, page):
    """Double-clicks, and gives what the page then asked the server to do."""
    asked = []

    def note(sent):
        last = sent.url.rpartition("/")[2]
        if last in ("hint", "replay", "watch", "tables") or sent.method == "POST":
            asked.append((sent.post_data_json or {}).get("kind", last))

    page.on("request", note)

    def double_click(target):
        page.wait_for_timeout(300)
        asked.clear()
        twice(page, button(page, target) if isinstance(target, str) else target, request.param)
        page.wait_for_timeout(500)
        page.wait_for_selector("main[aria-busy=false]")
        return [kind for kind in asked if kind != "answer"]

    return double_click


def test_a_double_click_at_a_poker_table_is_one_action(serve, page, once):
    page.goto(serve(lobby_of("leduc_poker")).address)
    assert once("Hint") == ["hint"]
    assert once("Rules") == [] and page.get_by_role("dialog").count() == 1
    assert once("Close") == once("Resign") == once("Keep playing") == []
    assert page.get_by_role("status").inner_text() == "Your move."
    for name in ("check", "bet 2"):
        assert once("New game") == ["tables"]
        assert once(name) == ["move"]
    for name in ("fold", "call 2", "raise to 4"):
        while not button(page, name).count():
            press(page, "New game")
            page.wait_for_timeout(500)
            changing(page, lambda: press(page, "check"))
        assert once(name) == ["move"]
    assert once("New game") == ["tables"] and once("Resign") == []
    assert once("Yes, resign") == ["resign"]
    assert once("Play again") == ["tables"] and not page.get_by_role("dialog").count()
    resign(page)
    assert once("Replay") == ["replay"] and once("Watch") == ["watch"]


def test_a_double_click_on_a_board_or_a_rack_is_one_action(serve, page, once):
    page.goto(serve(lobby_of("junqi(board=tiny)")).address)
    assert once("Suggest another") == ["suggest"] and once("Start the game") == ["begin"]
    assert once(page.locator(".cell.movable").first) == [] and page.locator(".selected").count()
    assert once(page.locator(".cell.target").first) == ["move"]
    for guess in (".guess", "fieldset button:last-child"):
        once(page.locator(".cell:has(> .hidden)").first)
        assert once(page.locator(guess).first) == ["mark"]

    for name, target in (("connect_four", ".cell"), ("goofspiel", ".play")):
        page.goto(serve(lobby_of(name)).address)
        assert once(page.locator(target).first) == ["move"]

    page.goto(serve(lobby_of("rummikub")).address)
    assert once("draw") == ["move"] and sum("You drew" in x for x in events(page)) == 1
    assert once(page.locator(".pick").first) == [] and once("Play the picked tiles") == ["move"]


@dataclasses.dataclass(frozen=True)
class Slow(Bot):
    permits: threading.Semaphore = None

    def choose(self, position, rng):
        assert self.permits.acquire(timeout=100)
        return super().choose(position, rng)


def test_my_move_shows_while_a_slow_agent_thinks_and_nothing_else_happens(serve, page):
    lobby, permits = lobby_of("connect_four"), threading.Semaphore(0)

    class Patient(Lobby):
        def analyst(self, *choices):
            real = lobby.analyst(*choices)
            return real._replace(bot=Slow(real.bot.agent, real.bot.game, permits=permits))

    page.goto(serve(Patient(lobby.games)).address)
    cell(page, "4").click()
    page.get_by_role("status").get_by_text("uniform is thinking").wait_for()
    cell(page, "1").click()
    page.wait_for_timeout(1_000)
    assert events(page) == ["You dropped a disc in column 4."]
    assert page.locator(".cell .piece").count() == 1 and button(page, "Resign").is_disabled()
    permits.release()
    settled(page)
    assert page.locator(".cell .piece").count() == len(events(page)) == 2
    assert page.locator(".cell.earlier .red").count() == page.locator(".last .yellow").count() == 1

    # The answer must not draw its game over the one that the person has gone back to.
    changing(page, lambda: press(page, "New game"))
    cell(page, "7").click()
    page.wait_for_selector("main[data-phase=waiting]")
    page.go_back()
    permits.release()
    page.get_by_text("You dropped a disc in column 4.").wait_for()
    page.wait_for_timeout(1_000)
    assert events(page)[0].endswith("column 4.")
    page.go_forward()
    page.get_by_text("You dropped a disc in column 7.").wait_for()
    assert len(events(page)) == 2


def test_play_again_takes_the_seat_and_the_search_just_chosen_and_keeps_the_score(serve, page):
    page.goto(serve(lobby_of("connect_four", "mcts")).address)
    settled(page)
    resign(page)
    changing(page, lambda: press(page, "Play again"))
    resign(page)
    assert "2 lost; total return -2" in page.locator(".notes").inner_text()
    page.get_by_role("combobox", name="Your seat").select_option("1")
    page.get_by_role("combobox", name="Search").select_option("16")
    press(page, "Play again")
    page.get_by_role("heading", name="Connect Four against mcts+16").wait_for()
    assert "You are Yellow" in page.locator(".about").inner_text()
