"""What the server tells, and what it refuses."""

import dataclasses
import json
import random
import socket

import pytest

from pipeline.board.lobby import Lobby
from pipeline.board.record import Record, read_record
from pipeline.board.table import Table
from rnad_core.agents.bot import Bot
from rnad_core.games.text.narration import scene_of
from rnad_core.games.text.position import find_move, play
from tests.kit import game_of
from tests.pipeline.web.conftest import lobby_of


@dataclasses.dataclass(frozen=True)
class Scripted(Bot):
    """Chance and the second seat make the moves of a list, in turn."""

    script: list = dataclasses.field(default_factory=list)

    def policy(self, position, seed=0):
        if position.mover == 0:
            return super().policy(position, seed)
        return {find_move(position, self.script.pop(0)): 1.0}


def scripted(lobby, script):
    class Fixed(Lobby):
        def analyst(self, *choices):
            real = lobby.analyst(*choices)
            made = Scripted(real.bot.agent, real.bot.game, script=[*script])
            return real._replace(bot=made)

    return Fixed(lobby.games)


def transcript(site, requests, **choices):
    table, said = site.sit(**choices), []
    for kind, *words in requests:
        said += [site.raw(f"/api/{table}{end}") for end in ("", "/hint", "/replay")]
        change = dict(zip(("first", "second"), words, strict=False))
        said.append(site.raw(f"/api/{table}", {"turn": site(table)["turn"], "kind": kind} | change))
        if (now := site(table))["phase"] == "waiting":
            said[-1] = (
                said[-1][0],
                said[-1][1],
                site(table, {"turn": now["turn"], "kind": "answer"}),
            )
    assert site(table)["phase"] == "playing"
    return said, table


def blue_army(seed, game="junqi", public=("9@a7", "3@e7")):
    """Random, but for the pieces that make the public moves."""
    position, rng, placed = game_of(game).position(None), random.Random(seed), []
    while position.is_setting_up:
        names = [x.name for x in position.moves]
        wanted = [x for x in names if x in public]
        move = find_move(
            position, rng.choice(wanted or [x for x in names if x[2:] not in ("a7", "e7")])
        )
        placed += [move.name] * position.mover
        position = play(position, move)
    return placed


@pytest.mark.slow
def test_two_hidden_armies_get_the_same_responses_to_one_public_history(serve):
    requests = [["swap", "b1", "c6"], ["begin"], ["mark", "a7", "9"], ["move", "a6-a8"]]
    requests += [["move", "a6-b5"], ["move", "e6-e7"], ["move", "c6-d5"], ["mark", "b7", "X"]]
    lobby, found = lobby_of("junqi", "trained"), []
    for army in map(blue_army, (1, 2)):
        site = serve(scripted(lobby, [*army, "a7-b8", "b8-a7", "a7-a6"]))
        said, _ = transcript(site, requests, simulations=16)
        found.append(said)
    assert found[0] == found[1] and blue_army(1) != blue_army(2)
    last = json.loads(found[0][-4][1])
    assert last["marks"] == {"a6": "9"} and found[0][-3][0] == 200


@pytest.mark.slow
def test_two_stratego_armies_get_the_same_responses_until_a_fight_tells_them_apart(serve):
    """Here even the pieces that move have other ranks."""
    requests = [["begin"], *(["move", f"{file}4-{file}5"] for file in "bfi"), ["mark", "a6", "9"]]
    lobby, found = lobby_of("stratego", "trained"), []
    for seed, public in enumerate([("9@a7", "3@e7"), ("X@a7", "2@e7")]):
        script = [*blue_army(seed, "stratego", public), "a7-a6", "e7-e6", "e6-e7"]
        found.append(transcript(serve(scripted(lobby, script)), requests, simulations=16)[0])
    assert found[0] == found[1] and json.loads(found[0][-1][1])["marks"] == {"a6": "9"}


@pytest.mark.parametrize(
    ("game", "scripts", "moves"),
    [
        (
            "leduc_poker",
            [["Chance outcome:0", f"Chance outcome:{x}", "Raise"] for x in (2, 5)],
            ["Call"],
        ),
        # In one, the agent first runs into the person's stone, which the person must not learn.
        ("phantom_ttt", [["o(1,1)", "o(0,0)"], ["o(2,2)"]], ["x(1,1)"]),
    ],
)
def test_hidden_cards_and_hidden_tries_change_no_response(game, scripts, moves, serve):
    requests = [*(["move", name] for name in moves), ["move", "nonsense"]]
    first, second = (transcript(serve(scripted(lobby_of(game), x)), requests)[0] for x in scripts)
    assert first == second and [status for status, *_ in first[-4:]] == [200, 200, 409, 400]


def test_rummikubs_scene_is_the_same_whatever_the_opponent_holds():
    twins = [game_of("rummikub").position(f"rack: R1; opponent: {x}") for x in ("B1 B2", "J K9")]
    seen = [scene_of(position, player) for player in (0, None) for position in twins]
    assert seen[0] == seen[1] and seen[2] != seen[3]


def test_an_illegal_or_repeated_move_leaves_the_game_as_it_was(serve):
    site = serve(lobby_of("connect_four"))
    table, move = site.sit(), {"turn": 0, "kind": "move", "first": "4"}
    site(table, move)
    assert site.raw(f"/api/{table}", move | {"turn": 1})[0] == 400
    after = site(table, {"turn": 1, "kind": "answer"})
    refused = [move, move | {"turn": 2, "first": "8"}, {"turn": 2, "kind": "answer"}, {"turn": "x"}]
    assert [site.raw(f"/api/{table}", x)[0] for x in refused] == [409, 400, 400, 400]
    assert site(table) == after and sum(bool(x["piece"]) for x in after["scene"]["cells"]) == 2


def test_only_its_own_page_may_call_it_and_only_for_what_is_on_offer(serve, tmp_path):
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/index.html").write_text("the report")
    (tmp_path / "params.yaml").write_text("private")
    (tmp_path / "reports/link").symlink_to(tmp_path / "params.yaml")
    site = serve(Lobby(lobby_of("kuhn_poker").games, tmp_path / "reports"))
    assert site.raw("/reports/index.html") == (200, b"the report")
    assert site.raw("/", Origin=f"http://127.0.0.1:{site.port}")[0] == 200
    for headers in ({"Host": "other.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}):
        assert site.raw("/api/lobby", **headers)[0] == 403
    for path in ("/reports/../params.yaml", "/reports/%2e%2e/params.yaml", "/reports/link"):
        assert site.raw(path)[0] == 404
    seating = {"game": "kuhn_poker", "agent": "uniform"}
    for change in ({"agent": str(tmp_path)}, {"game": "chess"}, {"simulations": 9_999}):
        assert site.raw("/api/tables", seating | change)[0] == 400
    assert site.raw("/api/tables", seating | {"agent": "x" * 20_000})[0] == 413


def test_a_port_in_use_gets_one_line(rnad):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert rnad("play", "kuhn_poker", "uniform", "--web", "--port", port).is_refusal("taken")


def test_a_second_suggestion_differs_and_the_agent_keeps_its_army():
    lobby = lobby_of("junqi(board=tiny)")
    (game,) = lobby.games
    bot = lobby.analyst(game, lobby.player(game, "uniform")).bot
    table, layouts = Table(lobby.start(game), bot, 1, 0), set()
    for _ in range(6):
        moves = tuple(step.move for step in table.line[1:])
        layouts.add((moves[::2], moves[1::2]))
        table.suggest()
    assert len({x for x, _ in layouts}) == 1 < len(layouts)


GOOD = "rnad game record 2\ngame: connect_four\nfirst: <b>\nsecond: uniform\nmoves:\n4\n4\n"


def test_a_record_as_an_editor_saves_it_reads_the_same(tmp_path):
    text = ("\n\xa0\n" + GOOD).replace("game:", "Game :").replace("\n", " \r\n")
    (tmp_path / "game.txt").write_bytes(text.encode("utf-8-sig"))
    record = read_record(tmp_path / "game.txt")
    assert record == Record("connect_four", ("<b>", "uniform"), ("4", "4")) and record.text == GOOD


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (GOOD + "\n9\n8\n", "line 9, move 3: '9' is not a legal move"),
        (GOOD + "4\n" * 5, "move 7: '4' is not a legal move, as that column is full"),
        (GOOD.replace("record 2", "record 3"), "upgrade"),
        (GOOD.replace("moves:", "movs:"), "line 5: 'movs' is not known; did you mean 'moves'"),
        (GOOD.partition("first")[0], "'moves:' alone on a line"),
        ("\n" + GOOD.replace("second", "first"), "line 5 gives 'first' a second time"),
        ("", "begins 'rnad game record 2'"),
        (GOOD + " " * 2**20, "at most 1 MiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_record_gets_one_line(text, reason, rnad, tmp_path):
    (tmp_path / "game.txt").write_text(text)
    assert rnad("replay", tmp_path / "game.txt").is_refusal(reason)
    assert not (tmp_path / "game.txt.html").exists()
