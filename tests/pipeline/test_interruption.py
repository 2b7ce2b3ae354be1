"""Real processes, stopped by real signals."""

import signal
import subprocess
import sys
import time

import pytest

from pipeline.artifacts.paths import numbered_folders
from pipeline.cli.interrupts import StoppedError, deferred_stop
from tests.kit import contents

PROGRAM = """
import gc, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
from pipeline.cli import environment, main
assert not {{"typer", "jax"}} & set(sys.modules), "slow imports must follow the handler"

def interrupt(*arguments):
    signal.raise_signal(signal.SIGINT)

def work():
    try:
        {}
    finally:
        print("cleaned up", flush=True)

environment.prepare = work
main(["--help"])
"""
EXTENSION = """
import signal
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    raise ImportError("as an extension module does")
"""


@pytest.mark.parametrize(
    ("moment", "printed"),
    [
        ("interrupt()", "cleaned up\n"),
        ("gc.callbacks.append(interrupt); gc.collect()", ""),
        ("import extension", ""),
    ],
)
def test_ctrl_c_stops_the_command_wherever_it_lands(tmp_path, moment, printed):
    (tmp_path / "extension.py").write_text(EXTENSION)
    (tmp_path / "program.py").write_text(PROGRAM.format(moment))
    done = subprocess.run([sys.executable, tmp_path / "program.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, printed, "")


def test_a_signal_after_the_last_update_still_stops_the_command():
    with pytest.raises(StoppedError, match="is saved"), deferred_stop() as stop:
        signal.raise_signal(signal.SIGTERM)
        assert stop.requested


def saved_states(study):
    return [
        state
        for seed in study.glob(".rnad/runs/main/*/resume/1")
        for state in numbered_folders(seed)
    ]


def stop_in_the_second_seed(study, number):
    command = [sys.executable, "-m", "pipeline", "train", "main", "--no-tracking", "--fresh"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not any(int(state.name) for state in saved_states(study)):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        process.send_signal(number)
        return process.communicate()[1], process.returncode


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "at_once"), [(signal.SIGKILL, 1), (signal.SIGINT, 2)], ids=["killed", "Ctrl-C"]
)
def test_a_stopped_run_goes_on_to_the_same_bytes(study, rnad, edit, number, at_once):
    edit("updates: 600", f"updates: 2000\n    seeds_at_once: {at_once}")
    assert rnad("train", "main", "--no-tracking").status == 0
    whole = contents(study / "artifacts")

    said, status = stop_in_the_second_seed(study, number)
    latest = saved_states(study)[-1]
    assert contents(study / "artifacts") == whole
    if number == signal.SIGINT:
        assert status == 130 and f"main/seed-1 is saved at update {latest.name};" in said
    else:
        # A damaged state costs only the work since the one before.
        (latest / "state.safetensors").write_bytes(b"")
        latest = saved_states(study)[-2]

    resumed = rnad("train", "main", "--no-tracking")
    assert resumed.err.count("trained before") == 2 - at_once
    assert f"main/seed-1: going on from update {latest.name}\n" in resumed.err
    assert contents(study / "artifacts") == whole
