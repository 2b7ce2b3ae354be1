"""The stages of one DVC command run in forks of one process. A shell stands in for DVC here."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="Linux only")]

PROBE = """
import json, os, sys, time
import jax._src.xla_bridge, pipeline

print(json.dumps({
    "pid": os.getpid(),
    "stage": os.environ["DVC_STAGE"],
    "mine": os.environ.get("MINE"),
    "is_fork": os.getsid(0) != int(os.environ["SESSION"]),
    "is_used": hasattr(pipeline, "used") or jax._src.xla_bridge.backends_are_initialized(),
}), flush=True)
pipeline.used = True
if os.environ["DVC_STAGE"] == "crash":
    os.kill(os.getpid(), 9)
if os.environ["DVC_STAGE"] == "wait":
    time.sleep(600)
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stage(name, command="games"):
    return (
        f"DVC_STAGE={name} {sys.executable} -m pipeline --module probe.py {command} 2>&1 | grep ."
    )


def dvc(*lines):
    Path("probe.py").write_text(PROBE)
    script = "\n".join(["export SESSION=$$", *lines, "exit"])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(["bash", "-c", script], start_new_session=True, **pipes)


def probes(lines):
    return [json.loads(line) for line in lines if line.startswith("{")]


def left_running():
    """Waits a while for the processes in this folder to end."""
    for _ in range(200):
        here = [x for x in psutil.process_iter(["cwd"]) if x.info["cwd"] == str(Path.cwd())]
        if not (others := [x for x in here if x.pid != os.getpid()]):
            break
        time.sleep(0.05)
    return others


def test_a_stage_has_its_own_arguments_streams_and_status_and_nothing_of_the_one_before():
    status = 'echo "status ${PIPESTATUS[0]}"'
    shell = dvc(
        *(stage("first"), stage("second", "check"), "sleep 6", stage("crash"), status),
        *(stage("wrong", "check missing.yaml"), status, "MINE=1 " + stage("other")),
    )
    lines = shell.communicate()[0].splitlines()
    found = probes(lines)
    assert [x["stage"] for x in found] == ["first", "second", "crash", "wrong", "other"]
    assert [x["is_fork"] for x in found] == [False, True, True, True, False]
    assert found[-1]["mine"] == "1" and not any(x["is_used"] for x in found)
    assert [x for x in lines if x.startswith("status")] == ["status 137", "status 1"]
    assert any(x.startswith("error:") and "missing.yaml" in x for x in lines)
    assert not left_running()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, 137)])
def test_a_signal_to_the_stage_reaches_its_fork(number, status):
    waiting = stage("wait").partition(" 2>&1")[0]
    shell = dvc(stage("first", "games >/dev/null"), waiting, 'echo "status $?"')
    fork = psutil.Process(probes([shell.stdout.readline()])[0]["pid"])
    (own,) = psutil.Process(shell.pid).children()

    own.send_signal(signal.SIGTSTP)
    while {own.status(), fork.status()} != {psutil.STATUS_STOPPED}:
        time.sleep(0.01)
    own.send_signal(signal.SIGCONT)
    while fork.status() == psutil.STATUS_STOPPED:
        time.sleep(0.01)

    own.send_signal(number)
    assert shell.communicate()[0].splitlines() == [f"status {status}"]
    assert not left_running()
