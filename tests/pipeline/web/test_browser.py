"""Whole games by mouse and by keyboard, in Chromium."""

import random
import re
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

import pyspiel
import pytest
from playwright.sync_api import expect

import rnad_core
from pipeline.board.lobby import Lobby
from pipeline.cli.agents import checked_game
from pipeline.report.replays import listed, write_viewer
from pipeline.study.loading import load_study
from tests.kit import FLOP
from tests.pipeline.web.conftest import cell, changing, lobby_of, press, settled

pytestmark = pytest.mark.slow

LABEL = "50% & </script><b>"


def board(page):
    return page.locator(".stage").inner_html()


def click_through(page, rng):
    """Any move that the page marks as legal, until the game is over."""
    settled(page)
    while page.get_by_role("status").inner_text() == "Your move.":
        if movable := page.locator(".cell.movable").all():
            rng.choice(movable).click()
        changing(page, rng.choice(page.locator(".cell.target, .moves button, .play").all()).click)
    return float(re.search(r"\((.+)\)", page.get_by_role("status").inner_text())[1])


def saved(page, path):
    press(page, "Replay")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save the record").click()
    download.value.save_as(path)
    return path.read_text().partition("moves:\n")[2].splitlines()


@pytest.mark.parametrize("name", ["connect_four", "leduc_poker"])
def test_a_whole_game_ends_as_it_does_in_openspiel(name, serve, page, tmp_path):
    page.goto(serve(lobby_of(name)).address)
    earned, state = (
        click_through(page, random.Random(0)),
        pyspiel.load_game(name).new_initial_state(),
    )
    for move in saved(page, tmp_path / "game.txt"):
        state.apply_action(int(move) - 1 if move.isdigit() else state.string_to_action(move))
    assert state.is_terminal() and state.returns()[0] == earned


def test_flop_holdem_is_played_at_a_table(serve, page, tmp_path):
    page.goto(serve(lobby_of(FLOP)).address)
    page.wait_for_selector(".moves")
    assert (page.locator(".card").count(), page.locator(".card.hidden").count()) == (4, 2)
    earned = click_through(page, random.Random(0))
    state = pyspiel.load_game(FLOP).new_initial_state()
    for move in saved(page, tmp_path / "game.txt"):
        state.apply_action(state.string_to_action(f"player={state.current_player()} move={move}"))
    assert state.is_terminal() and state.returns()[0] == earned


def test_tiny_junqi_is_played_reloaded_and_stepped_through(serve, page, rnad, tmp_path):
    page.goto(serve(lobby_of("junqi(board=tiny)")).address)
    changing(page, lambda: press(page, "Start the game"))
    start = board(page)
    page.locator(".cell.movable").first.click()
    changing(page, page.locator(".cell.target").first.click)
    labels = page.locator(".cell").evaluate_all("cells => cells.map(cell => cell.ariaLabel)")
    assert board(page) != start
    page.reload()
    page.wait_for_selector(".cell.last")
    assert page.locator(".cell").evaluate_all("cells => cells.map(x => x.ariaLabel)") == labels
    earned = click_through(page, random.Random(0))
    moves = saved(page, tmp_path / "game.txt")

    assert rnad("replay", tmp_path / "game.txt").status == 0
    page.goto((tmp_path / "game.txt.html").as_uri())
    for move in moves[8:]:
        assert page.get_by_role("status").inner_text().endswith(f"Next: {move}")
        assert not page.locator(".piece.hidden").count() and page.locator(".policy text").count()
        page.keyboard.press("ArrowRight")
    assert f"you {earned:+g}".replace("+0", "0") in page.get_by_role("status").inner_text()
    page.get_by_label("Step").fill("8")
    page.get_by_role("combobox", name="View").select_option("1")
    assert page.locator(".piece.hidden.red").count() == page.locator(".piece.blue").count() == 4


def test_a_program_is_played_until_it_forfeits(serve, page):
    """It places its army, and then answers with markup."""
    script = "print('ARRAY abccddeeffggghhhiiikkjjlj\\nBESTMOVE <b>', flush=True); [*open(0)]"
    name = "program:" + shlex.join([sys.executable, "-c", script])
    page.goto(
        serve(Lobby.of_agent(checked_game("junqi", [name], programs=True), name, False)).address
    )
    changing(page, lambda: press(page, "Start the game"))
    assert page.locator(".piece.hidden").count() == 25
    page.locator(".cell.movable").first.click()
    changing(page, page.locator(".cell.target").first.click)
    assert "forfeits" in page.get_by_role("log").inner_text() and not page.locator("b").count()


def test_rummikub_is_played_to_its_end_by_picking_tiles(serve, page):
    page.goto(serve(lobby_of("rummikub", "greedy")).address)
    page.locator(".pick").first.click()
    press(page, "Play the picked tiles")
    page.get_by_role("alert").get_by_text("make no runs and groups").wait_for()
    assert not page.locator(".pick[aria-pressed=true]").count()
    laid = 0
    while page.get_by_role("status").inner_text() == "Your move.":
        assert page.locator(".moves button:enabled").all_inner_texts() == ["draw"]
        press(page, "Hint")
        page.wait_for_selector(".shares li")
        tiles = page.locator(".moves button:enabled").all_inner_texts()[:2][-1].split()
        for tile in (x for x in tiles if x != "draw"):
            page.locator(f".pick[data-key='{tile}'][aria-pressed=false]").first.click()
            laid += 1
        changing(
            page, lambda x=tiles: press(page, "draw" if "draw" in x else "Play the picked tiles")
        )
    assert laid > 10 and re.match("You (won|lost)", page.get_by_role("status").inner_text())


def test_the_command_serves_the_standard_board_to_deploy_and_move_on(page):
    command = [sys.executable, "-m", "pipeline", "play", "junqi", "trained", "--web", "--seed", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.set_viewport_size({"width": 390, "height": 664})
            page.goto(server.stdout.readline().split()[1])
            deploy_and_move(page)
        finally:
            server.terminate()


def test_a_suggested_stratego_army_is_rearranged_and_played(serve, page):
    page.goto(serve(lobby_of("stratego", "trained")).address)
    scout = page.locator(".cell[aria-label*='Scout']").last.get_attribute("data-key")
    if scout != "a4":
        changing(page, lambda: cell(page, scout).drag_to(cell(page, "a4")))
    changing(page, lambda: press(page, "Start the game"))
    assert page.locator(".piece.hidden").count() == 40
    changing(page, lambda: cell(page, "a4").drag_to(cell(page, "a7")))
    assert "Your Scout (2) from a4" in page.get_by_role("log").inner_text()
    assert cell(page, "a7").locator(".fallen .piece").count()


def covered_controls(page):
    return page.get_by_role("alert").evaluate("""alert => {
        const a = alert.getBoundingClientRect();
        const meets = (b) =>
            a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        const controls = [...document.querySelectorAll("button, select, a")];
        return controls.filter((control) => meets(control.getBoundingClientRect())).length;
    }""")


def deploy_and_move(page):
    flag = page.locator(".cell", has_text="Flag").get_attribute("data-key")
    other = {"b1": "d1", "d1": "b1"}[flag]
    cell(page, flag).click()
    cell(page, "c6").click()
    alert = page.get_by_role("alert")
    alert.get_by_text("The flag must stand in a headquarters").wait_for()
    assert not page.locator(".selected").count() and not covered_controls(page)
    alert.wait_for(state="hidden")
    page.get_by_role("combobox", name="Piece names").select_option("chinese")
    cell(page, flag).drag_to(cell(page, "c6"))
    assert alert.inner_text() == "军旗必须放在大本营"
    changing(page, lambda: cell(page, flag).drag_to(cell(page, other)))
    assert cell(page, other).inner_text() == "军旗"
    changing(page, lambda: press(page, "Start the game"))

    cell(page, "b12").click()
    press(page, "Flag")
    page.wait_for_selector(".cell[aria-label*='marked Flag']")
    press(page, "Hint")
    page.wait_for_selector(".policy text")
    changing(page, lambda: cell(page, "a6").drag_to(cell(page, "b5")))
    page.reload()
    assert cell(page, "b12").inner_text() == "军旗?" and "red" in cell(page, "b5").inner_html()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for shown in (page.locator(".events li").last, page.get_by_role("button", name="Resign")):
        expect(shown).to_be_in_viewport(ratio=0.9)
    press(page, "Rules")
    page.get_by_role("dialog").get_by_text("in a round camp cannot be attacked").wait_for()
    press(page, "Close")
    press(page, "Resign")
    changing(page, lambda: press(page, "Yes, resign"))
    assert not page.locator(".cell > .hidden").count()
    press(page, "Replay")
    page.wait_for_selector(".values polyline")


def test_a_phantom_game_is_played_by_keyboard_alone(serve, page):
    page.goto(serve(lobby_of("dark_hex(num_rows=2,num_cols=2)")).address)
    page.wait_for_selector(".cell")
    while not page.evaluate("document.activeElement.matches('.cell')"):
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    changing(page, lambda: page.keyboard.press("Enter"))
    assert page.evaluate("document.activeElement.ariaLabel") == "b1, red cross, last"


def test_a_game_is_played_on_its_board_from_its_hand_or_by_buttons(serve, page, forgetting):
    rnad_core.load_module(Path(rnad_core.__file__).parents[1] / "examples/own_game.py")
    games = {"matches(pile=9)": ".cell.target", "liars_dice": ".die circle", "nim": ".stage pre"}
    for name, selector in (games | {"goofspiel(num_cards=4)": ".play"}).items():
        page.goto(serve(lobby_of(name)).address)
        page.wait_for_selector(selector)
        assert abs(click_through(page, random.Random(0))) == 1
        assert "The opponent" in page.get_by_role("log").inner_text()


def test_a_study_has_its_report_its_agents_and_replays_that_need_no_server(
    study, edit, rnad, serve, page
):
    edit("updates: 600", f"updates: 600\n    label: '{LABEL}'")
    edit(
        "episodes: 50}", "episodes: 50}\n    evaluate: {exploit: {updates: 4, tries: 1, games: 8}}"
    )
    assert rnad("evaluate", "kuhn").status == rnad("report", "kuhn").status == 0
    page.goto((study / "reports/index.html").as_uri())
    titles = page.get_by_role("link", name=LABEL).all_inner_texts()
    assert [x.split(": ")[1][:6] for x in titles] == ["A win ", "A loss", "The le"]
    page.get_by_role("link", name=titles[0]).click()
    page.wait_for_selector(".values")
    press(page, "Last")
    assert "main/seed-0 +" in page.get_by_role("status").inner_text()
    assert page.locator("h2").inner_text() == titles[0]
    assert re.search(f"seat: main/seed-0 · {LABEL}", page.locator(".about").inner_text())
    page.get_by_role("link", name="Back to the report").click()
    page.get_by_role("link", name=titles[0]).wait_for()

    # MLflow shows an artifact from a blob, in a frame that may only run scripts.
    page.evaluate(
        """html => document.body.replaceChildren(Object.assign(document.createElement("iframe"), {
            src: URL.createObjectURL(new Blob([html], { type: "text/html" })),
            sandbox: "allow-scripts", width: 1000, height: 600,
        }))""",
        (study / "reports/kuhn/replays.html").read_text(),
    )
    frame = page.frame_locator("iframe")
    frame.get_by_role("combobox", name="Game").select_option("1")
    frame.get_by_role("heading", name=titles[1]).wait_for()
    frame.get_by_role("button", name="Last").click()
    assert "took the pot" in frame.get_by_role("log").inner_text()

    page.goto(serve(Lobby.of_study(load_study(study / "params.yaml"))).address)
    page.frame_locator("iframe").get_by_text("Study report").last.wait_for()
    assert page.get_by_role("link", name="MLflow").get_attribute("href").endswith(":5000")
    page.get_by_role("combobox", name="Watch it against").select_option("cfr")
    press(page, "Watch")
    assert page.locator("h2").inner_text() == "main/seed-0 against cfr"
    page.get_by_role("combobox", name="Search").select_option("16")
    press(page, "Watch")
    page.get_by_role("heading", name="main/seed-0+16 against cfr").wait_for()
    page.get_by_text("The probabilities of main/seed-0+16").wait_for()
    page.get_by_text("The value for main/seed-0+16:").wait_for()
    press(page, "New game")
    page.wait_for_selector(".moves")
    assert abs(click_through(page, random.Random(0))) in (1, 2)


def test_a_replay_from_the_last_release_is_stepped_through(page, tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "stored/v2/study.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    replays = listed(tmp_path / "reports/junqi", {"junqi": "Junqi"})
    write_viewer(tmp_path / "old.html", "junqi", replays)
    page.goto((tmp_path / "old.html").as_uri())
    press(page, "Last")
    assert "The end" in page.get_by_role("status").inner_text() and page.locator(".piece").count()
