"""One run on two real processes, which meet on this machine's loopback address."""

import os
import socket
import subprocess
import sys
import time

import pytest

from tests.kit import contents

PARAMS = """\
seeds: [0]
games:
  kuhn: {name: kuhn_poker, collect: {episodes: 9}}
runs:
  main: {game: kuhn, learner: reinforce, updates: 150, log_every: 30, devices: 2}
"""


def launch():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, "-m", "pipeline", "train", "main", "--no-tracking"]
    command += ["--coordinator", address, "--processes", "2", "--process"]
    one_each = os.environ | {"JAX_NUM_CPU_DEVICES": "1"}
    return [
        subprocess.Popen([*command, n], env=one_each, stderr=subprocess.PIPE, text=True)
        for n in "01"
    ]


def finish(processes):
    try:
        return [(process.communicate(timeout=120)[1], process.returncode) for process in processes]
    finally:
        for process in processes:
            process.kill()


@pytest.mark.slow
def test_two_processes_survive_a_kill_and_give_the_bytes_of_two_devices(rnad, edit, tmp_path):
    (tmp_path / "params.yaml").write_text(PARAMS)
    assert rnad("collect").status == 0
    leader, follower = launch()
    for _ in range(12_000):
        if [*tmp_path.glob(".rnad/runs/main/*/resume/0/[1-9]*")] or leader.poll() is not None:
            break
        time.sleep(0.01)
    follower.kill()
    (said, status), _ = finish([leader, follower])
    assert (
        status == 1
        and "another process of this run has stopped" in said
        and "Traceback" not in said
    )

    (said, status), (_, other) = finish(launch())
    assert (status, other) == (0, 0) and "going on from update" in said
    together = contents(tmp_path / "artifacts/train")
    assert rnad("train", "--no-tracking", "--fresh").status == 0
    assert contents(tmp_path / "artifacts/train") == together
