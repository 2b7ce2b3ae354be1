"""A page shows the agent that it names. `rnad position` says what that agent plays."""

import base64
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from pipeline.board.lobby import Lobby
from pipeline.report.replays import stored_runs
from pipeline.study.loading import load_study
from tests.pipeline.web.conftest import lobby_of

MAIN = Path("artifacts/train/kuhn/main")
HAND = "rnad game record 1\ngame: kuhn_poker\nfirst: {}\nsecond: {}\nmoves:\n"
HAND += "Deal:0\nDeal:2\nBet\nBet\n"


def unpacked(replay):
    return json.loads(gzip.decompress(base64.b64decode(replay["frames"])))


def policies(replay):
    return [dict(frame["policy"]) for frame in unpacked(replay)["frames"][:-1]]


@pytest.fixture
def site(study, serve):
    return serve(lambda: Lobby.of_study(load_study(study / "params.yaml")))


@pytest.fixture
def replayed(rnad, tmp_path):
    """The replay that `rnad replay` makes of a record, and what the command says."""

    def replay(record, *options):
        (tmp_path / "game.txt").write_text(record)
        done = rnad("replay", tmp_path / "game.txt", *options)
        assert done.status == 0
        page = (tmp_path / "game.txt.html").read_text()
        return json.loads(re.search("const replays = (.*);", page)[1])[0], done.err

    return replay


@pytest.fixture
def opening(rnad):
    """What an agent would play in the first position of a replay."""

    def policy(replay, agent, *options):
        deal = " ".join(replay["record"].partition("moves:")[2].split()[:2])
        found = rnad("position", "kuhn_poker", "--play", deal, "--agent", agent, "--json", *options)
        shares = {move: x for move, x in found.json["policy"].items() if x >= 0.001}
        return pytest.approx(shares, abs=1e-4)

    return policy


def watch(site, *seated, **choices):
    return site("watch", {"game": "kuhn", "seated": seated, "seed": 1} | choices)


def retrain():
    shutil.rmtree(MAIN / "seed-0/final")
    shutil.copytree(MAIN / "seed-0/checkpoints/0", MAIN / "seed-0/final")


def test_a_new_game_has_the_new_weights_and_one_in_play_keeps_the_old(site, opening):
    before = watch(site, "main/seed-0", "uniform")
    table = site("tables", {"game": "kuhn", "agent": "main/seed-0", "seat": 1})["key"]
    shutil.copytree(MAIN / "seed-0/final", "old")
    retrain()
    after = watch(site, "main/seed-0", "uniform")
    assert policies(after)[0] == opening(after, MAIN / "seed-0/final") != policies(before)[0]

    site(f"tables/{table}", {"turn": 0, "kind": "answer"})
    site(f"tables/{table}", {"turn": 1, "kind": "resign"})
    begun = site(f"tables/{table}/replay")
    assert policies(begun)[0] == opening(begun, "old")
    assert begun["record"].splitlines()[4] == before["record"].splitlines()[4]


@pytest.mark.parametrize("seat", [0, 1])
def test_a_replay_has_the_reports_names_and_the_trained_seats_values(site, replayed, seat):
    shutil.copytree(MAIN / "seed-0/checkpoints/0", MAIN / "seed-0/checkpoints/7")
    names = ["main/seed-1", "cfr"][:: -1 if seat else 1]
    watched = watch(site, *names)
    for game in map(unpacked, (watched, replayed(watched["record"])[0])):
        assert (game["players"], game["judge"]) == (names, seat)
        assert None not in [frame["value"] for frame in game["frames"][:-1]]
    again, _ = replayed(HAND.format(MAIN / "seed-0/checkpoints/7", f"{MAIN}/seed-1/final+16"))
    assert unpacked(again)["players"] == ["main/seed-0@7", "main/seed-1+16"]


def test_a_run_is_offered_as_soon_as_it_is_trained(site):
    def offered():
        return [agent["name"] for agent in site("lobby")["games"][0]["agents"]]

    MAIN.rename("elsewhere")
    assert offered() == ["uniform", "cfr"]
    Path("elsewhere").rename(MAIN)
    assert offered() == ["main/seed-0", "main/seed-1", "uniform", "cfr"]


def test_cfr_makes_the_studys_iterations(site, edit, replayed):
    """The average policy after one iteration is uniform."""
    even = {"Pass": 0.5, "Bet": 0.5}
    assert policies(watch(site, "cfr", "cfr"))[1] != even
    edit("episodes: 50}", "episodes: 50}\n    evaluate: {cfr_iterations: 1}")
    watched = watch(site, "cfr", "cfr")
    assert policies(watched)[0] == even
    assert policies(replayed(watched["record"])[0]) == policies(watched)


def test_watching_uses_the_search_and_its_record_names_it(site, opening, replayed):
    retrain()
    watched, final = watch(site, "main/seed-0", "uniform", simulations=16), MAIN / "seed-0/final"
    assert watched["title"] == "main/seed-0+16 against uniform"
    assert policies(watched)[0] == opening(watched, f"{final}+16") != opening(watched, final)
    assert policies(replayed(watched["record"])[0]) == policies(watched)


def test_a_rounded_agent_is_replayed_rounded(study, serve, opening, replayed):
    final = str(MAIN / "seed-0/final")
    site = serve(Lobby.of_agent(lobby_of("kuhn_poker").games["kuhn_poker"].settings, final, True))
    again, _ = replayed(watch(site, final, final, game="kuhn_poker")["record"])
    assert policies(again)[0] == opening(again, final, "--rounded") != opening(again, final)


def test_a_record_from_the_report_shows_each_seats_own_agent(study, replayed, monkeypatch):
    saved = stored_runs(Path("reports/kuhn"))["main"]["replays"][0]
    again, said = replayed(saved["record"])
    assert unpacked(again) == unpacked(saved) and not said

    monkeypatch.chdir("reports")
    assert unpacked(replayed(saved["record"], "--params", "../params.yaml")[0]) == unpacked(saved)
    again, said = replayed(saved["record"])
    assert "the probabilities of main/seed-0 are left out" in said
    seat = unpacked(saved)["players"].index("main/seed-0")
    assert policies(again)[seat] == {} and policies(again)[1 - seat] == policies(saved)[1 - seat]

    monkeypatch.chdir(study)
    retrain()
    again, said = replayed(saved["record"])
    assert "other weights" in said and policies(again)[seat] == {}


def test_a_record_of_version_1_goes_by_its_names(study, replayed, opening):
    again, said = replayed(HAND.format("main/seed-1", "uniform"))
    assert policies(again) == [opening(again, MAIN / "seed-1/final"), {"Pass": 0.5, "Bet": 0.5}]
    assert unpacked(again)["analysts"] == ["main/seed-1", "uniform"] and not said

    advised = unpacked(replayed(HAND.format("you", "main/seed-1"))[0])
    assert advised["analysts"] == ["main/seed-1"] * 2 and advised["judge"] == 1
    chosen = unpacked(replayed(HAND.format("Ann", "Bo"), "--agent", "main/seed-0")[0])
    assert (chosen["players"], chosen["analysts"]) == (["Ann", "Bo"], ["main/seed-0"] * 2)


@pytest.mark.slow
def test_an_older_record_of_rummikub_finds_its_older_checkpoint(replayed):
    old = Path(__file__).parents[2] / "stored/v2/checkpoints/rummikub"
    again, said = replayed(
        f"rnad game record 1\ngame: rummikub\nfirst: {old}\nsecond: you\nmoves:\ndeal-0\ndraw\n"
    )
    assert sum(policies(again)[0].values()) == pytest.approx(1, abs=0.05) and not said
