"""Other programs as agents, and ours as a program. Every program here is a script of the test's."""

import io
import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import rnad_core
from pipeline.artifacts.keys import evaluation_key
from pipeline.board.lobby import Lobby
from pipeline.board.table import Table
from pipeline.cli.agents import checked_game
from pipeline.study.loading import load_study
from rnad_core.agents.programs.json_lines import JSON_LINES
from rnad_core.agents.programs.protocol import Played, Players
from rnad_core.catalog.agents import make_bot
from rnad_core.catalog.games import read_position
from rnad_core.evaluation.matches import Meeting
from rnad_core.evaluation.refereed import Forfeit
from rnad_core.games.base import GameSettings
from rnad_core.games.text.position import play
from tests.kit import game_of

SCRIPT = """
import json, os, subprocess, sys, time
with open("started", "a") as file:
    print(os.getpid(), json.dumps(sys.argv[1:]), file=file)
for line in sys.stdin:
    told = json.loads(line)
    with open("told", "a") as file:
        file.write(line)
    if told["type"] == "start":
        seat = told["seat"]
    if told["type"] == "decide":
        action = told["legal_actions"][-1]
        {act}
        print("thinking\\r\\n" + json.dumps({{"action": action}}), end="\\r\\n", flush=True)
"""
SPAWN = (
    "child = subprocess.Popen(['sleep', '600']); "
    "print(child.pid, file=open('started', 'a'), flush=True); time.sleep(600)"
)


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(act="pass"):
        Path("my bot.py").write_text(SCRIPT.format(act=act))
        return f"program:{shlex.quote(sys.executable)} 'my bot.py'"

    return write


def started():
    lines = Path("started").read_text().splitlines() if Path("started").exists() else []
    return [int(line.split()[0]) for line in lines]


def have_ended(numbers):
    def is_alive(number):
        try:
            return psutil.Process(number).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(200):
        if not any(map(is_alive, numbers)):
            return bool(numbers)
        time.sleep(0.05)
    return False


def test_a_program_earns_what_its_policy_is_worth(rnad, program):
    """Two players who always bet in Kuhn poker win or lose 2, and the seats cancel on each deal."""
    result = rnad("match", "kuhn_poker", name := program(), name, "--games", 8, "--json").json
    assert (result["win"], result["loss"], result["mean_return"]) == (0.5, 0.5, 0)
    assert (result["repeatable"], result["forfeits"], result["first_forfeit"]) == (False, 0, None)
    told = list(map(json.loads, Path("told").read_text().splitlines()))
    assert sorted(x["return"] for x in told if x["type"] == "end") == [-2] * 8 + [2] * 8
    assert not any("history" in x for x in told) and len(set(started())) == 16
    assert have_ended(started())


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        ("action = 7", "its action is not legal"),
        ("action = True", "its action is not legal"),
        ("print('{' * 5000)", "its answer is not like"),
        ("sys.exit('out of \\x1b[2J luck')", "it exited with 1; the last lines"),
        ("os.kill(os.getpid(), 9)", "it was killed by signal 9"),
        ("os.close(1); time.sleep(600)", "it closed its output"),
        ("while True: print('x' * 999, end='')", "it wrote over 1 MiB"),
        ("while True: print('log', file=sys.stderr)", "it wrote over 1 MiB"),
        (SPAWN, "no answer in 2 s"),
    ],
)
def test_a_program_that_misbehaves_forfeits(rnad, program, act, reason):
    patience = ["--answer-seconds", 2] * (act == SPAWN)
    done = rnad("match", "kuhn_poker", "uniform", program(act), "--games", 2, *patience)
    assert done.status == 0 and "left out: 2 forfeited by program:" in done.out
    assert f"forfeits: {reason}" in done.out and "\x1b" not in done.out + done.err
    assert "win " not in done.out and have_ended(started())
    assert "luck" not in act or "< out of ?[2J luck" in done.out


def test_forfeits_are_counted_apart_from_the_games(program):
    game = game_of("kuhn_poker")
    moody = rnad_core.make_agent(program("action = action if seat else 'Fold'"), game)
    with pytest.warns(match="in game 1, program:"):
        result = rnad_core.match(game, moody, rnad_core.make_agent("uniform", game), games=6)
    assert (result.games, result.forfeits, result.opponent_forfeits) == (6, 3, 0)
    assert result.win + result.loss == 1 and "first_seat_win" not in result.by_seat


def test_a_forfeit_is_no_win():
    forfeits = Forfeit(0, False, "late"), Forfeit(1, False, "later")
    meeting = Meeting(np.array([1.0, 1.0, -1.0, 0.0]), None, 1.0, forfeits=forfeits)
    own, other = meeting.result(), meeting.reversed().result()
    assert (own.win, own.loss, own.opponent_forfeits) == (0, 0.5, 2)
    assert (other.win, other.forfeits, other.first_forfeit) == (0.5, 2, "game 1: late")


def test_a_command_goes_through_no_shell(rnad, program):
    words = ["$HOME", ";", "touch", "x", "*", "trained+64"]
    name = " ".join([program().replace("program:", "Program: "), *words])
    assert rnad("match", "kuhn_poker", name, "uniform", "--games", 1).status == 0
    assert json.loads(Path("started").read_text().partition(" ")[2]) == words


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("program:", "has no command"),
        ("program:./absent", "there is no program ./absent"),
        ("program:'open", "not closed"),
        ("program:'./my bot.py'", "chmod +x"),
        ("program:./text", "cannot start (Exec format error)"),
    ],
)
def test_a_command_that_cannot_start_is_an_error(rnad, program, name, reason):
    program()
    Path("text").write_text("no program")
    Path("text").chmod(0o755)
    assert rnad("match", "kuhn_poker", "uniform", name).is_refusal(reason)


@pytest.mark.parametrize("command", ["exploit", "policy", "engine"])
def test_what_needs_a_policy_refuses_a_program(rnad, program, command):
    assert rnad(command, "kuhn_poker", program()).is_refusal("can only play matches")
    assert not started()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("critic: none", "opponent: 'program:true'", "runs.main.opponent: program:true has no"),
        ("{episodes: 50}", "{teacher: 'program:true'}", "games.kuhn.collect: program:true has no"),
        ("{games_per_pair: 64}", "{guests: {x: 'program:true'}}", "under baselines"),
        ("{games_per_pair: 64}", "{baselines: ['program:./absent']}", "there is no program"),
    ],
)
def test_a_study_refuses_a_program_out_of_place(rnad, edit, old, new, reason):
    edit(old, new)
    assert rnad("check").is_refusal(reason)


@pytest.mark.slow
def test_a_program_enters_the_round_robin_and_the_gates(rnad, study, edit, program):
    name = program("action = action if seat else print('<b>') or 9")
    quoted = json.dumps(name)
    edit("{games_per_pair: 64}", f"{{games_per_pair: 6, baselines: [uniform, {quoted}]}}")
    edit("gates:", f"gates:\n  - {{run: small, metric: win_rate, opponent: {quoted}, max: 1}}")
    for stage in (["collect", "hosted"], ["evaluate", "hosted"], ["report"], ["track"]):
        assert rnad(*stage).status == 0
    summary = json.loads(Path("reports/hosted/summary.json").read_text())
    assert not summary["repeatable"] and summary["agents"][name]["forfeits"] == 6
    assert summary["agents"]["small/seed-3"]["vs"][name]["opponent_forfeits"] == 3
    page = Path("reports/index.html").read_text()
    assert "It forfeited 6 games" in page and "&lt;b&gt;" in page and "not repeatable" in page
    assert f"win_rate vs {name}" in rnad("gate").out
    before = evaluation_key(load_study(Path("params.yaml")), "hosted")
    program()
    assert evaluation_key(load_study(Path("params.yaml")), "hosted").files != before.files
    assert rnad("gate").is_refusal("before my bot.py changed")


def table_with(name, game="kuhn_poker"):
    lobby = Lobby.of_agent(checked_game(game, [name], programs=True), name, False)
    lobby.warm_up()
    (key,) = lobby.games
    return Table(lobby.start(key), lobby.analyst(key, lobby.player(key, name)).bot, 0, 0)


def test_a_person_plays_a_program_and_is_told_of_its_forfeit(program):
    (table := table_with(program())).move("Bet")
    table.answer()
    assert table.shown()["result"].endswith("2).") and have_ended(started())
    (table := table_with(program("action = 9"))).move("Bet")
    table.answer()
    assert "forfeits: its action is not legal" in table.shown()["reason"] and table.resigned == 1


def test_a_program_places_its_army_once_however_often_the_person_does(program):
    table = table_with(program(), "junqi(board=tiny)")
    table.suggest()
    table.begin()
    assert table.hint() and Path("told").read_text().count('"decide"') == 4
    table.resign()
    assert have_ended(started())


def test_a_record_never_starts_a_program(rnad, program):
    heading = f"rnad game record 2\ngame: kuhn_poker\nfirst: {program()}\nsecond: you\n"
    Path("game.txt").write_text(f"{heading}moves:\nDeal:0\nDeal:1\nBet\nBet\n")
    assert rnad("replay", "game.txt").status == 0 and not started()


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_command(program, number):
    words = [sys.executable, "-m", "pipeline", "match", "kuhn_poker", program(SPAWN), "uniform"]
    with subprocess.Popen(words, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as command:
        while len(started()) < 4 and command.poll() is None:
            time.sleep(0.1)
        os.kill(command.pid, number)
    assert have_ended(started())


class Wire:
    """Stands in for a process, with our engine at its other end."""

    def __init__(self, players):
        self.lines = []
        self.answers = JSON_LINES.engine(iter(lambda: self.lines.pop(0), None), players, random)
        self.tell = self.lines.append

    def ask(self, line, is_answer):
        self.tell(line)
        return next(self.answers)


@pytest.mark.parametrize(
    ("name", "agent"),
    [
        ("kuhn_poker", "cfr"),
        ("junqi(board=tiny)", "heuristic"),
        ("tic_tac_toe", "uniform"),
        pytest.param("rummikub", "greedy", marks=pytest.mark.slow),
        pytest.param("connect_four", "mcts", marks=pytest.mark.slow),
    ],
)
def test_our_engine_makes_only_its_agents_moves(name, agent):
    settings, dice = GameSettings(name), random.Random(0)
    bot, start = make_bot(agent, settings), read_position(settings)
    for seat in (0, 1) * (5 if agent == "cfr" else 1):
        wire = Wire(lambda _: Players(start, bot, bot))
        referee, here, played = JSON_LINES.referee(wire, bot.game.info, seat, seat), start, []
        while here.returns is None:
            move = referee.ask(here, played) if here.mover == seat else bot.choose(here, dice)[0]
            assert agent == "mcts" or move.chance or bot.policy(here)[move] > 1e-3
            played.append(Played(here, move, here := play(here, move)))


@pytest.mark.parametrize("line", ["hello", "[]", '{"type": "decide"}'])
def test_our_engine_refuses_what_is_no_message(rnad, monkeypatch, line):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(line.encode())))
    assert rnad("engine", "kuhn_poker", "uniform").is_refusal("is no message")


def test_our_engine_reads_lines_as_windows_writes_them(rnad, monkeypatch):
    lines = "\ufeffINFORMATION 1.0\r\n\r\nSTART 0 1800 31\r\nGO 0000 0 00\r\nEND 2\r\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
    answers = rnad("engine", "junqi(moves=whole)", "uniform").out.split()
    assert answers[::2] == ["NAME", "ARRAY", "BESTMOVE"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "agent"),
    [
        ("junqi(rules=competition)", "trained+16"),
        ("stratego", "trained"),
        ("leduc_poker", "uniform"),
    ],
)
def test_whole_games_through_our_own_engine(rnad, game, agent):
    words = [sys.executable, "-m", "pipeline", "engine", game.partition("(")[0], agent]
    options = "--games", 2, "--answer-seconds", 300, "--json"
    result = rnad("match", game, f"program:{shlex.join(words)}", "uniform", *options).json
    assert result["first_forfeit"] is None and (agent == "uniform" or result["win"] == 1)
