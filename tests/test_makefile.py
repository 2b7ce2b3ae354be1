"""What `make install` would install, on machines that a mock `nvidia-smi` describes."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("answer", "project", "removed"),
    [
        ("580.65.06, 9.0", ".[cuda]", {"12"}),
        ("590.44.01, 12.0", ".[cuda]", {"12"}),
        ("580.65.06, 7.5", ".[cuda]", {"12"}),
        ("575.57.08, 9.0", ".[cuda12]", {"13"}),
        ("580.65.06, 7.0", ".[cuda12]", {"13"}),
        ("580.65.06, 8.6\n580.65.06, 6.1\n580.65.06, 8.6", ".[cuda12]", {"13"}),
        ("535.183.01, 5.0", ".", {"12", "13"}),
        ("515.65.01, 8.0", ".", {"12", "13"}),
        ("535.183.01, [N/A]", ".", {"12", "13"}),
        ('Field "compute_cap" is not a valid field to query.\n', ".", set()),
        ("No devices were found", ".", set()),
        ("", ".", set()),
    ],
)
def test_jaxs_build_suits_the_driver_and_every_card(tmp_path, answer, project, removed):
    (mock := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'\n")
    mock.chmod(0o755)
    command = ["make", "--dry-run", "--always-make", "install"]
    path = {"PATH": os.pathsep.join([str(tmp_path), os.environ["PATH"]])}
    plan = subprocess.check_output(command, cwd=ROOT, env=path, text=True)
    assert re.findall(r"-e '(.+)'", plan) == [project]
    assert set(re.findall(r"cuda(\d+)-plugin", plan)) == removed
    assert ("it will use the CPU" in plan) == (len(removed) == 2)
