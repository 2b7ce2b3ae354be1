"""A full disk, a moved folder, and two trainings at once."""

import errno
import itertools
import os
import shutil
import subprocess
import sys

import pytest

from tests.kit import contents


@pytest.mark.parametrize(
    "stage", ["collect kuhn", "train main --no-tracking --fresh", "evaluate kuhn"]
)
def test_a_full_disk_loses_nothing_and_the_same_command_then_finishes(
    study, rnad, monkeypatch, stage
):
    before, writes = (contents(study / "artifacts"), contents(study / "reports")), itertools.count()

    def fill_up(descriptor):
        if next(writes) >= 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", fill_up)
        outcome = rnad(*stage.split())
    assert outcome.status == 1 and "the disk is full; free some space" in outcome.err
    assert (contents(study / "artifacts"), contents(study / "reports")) == before
    assert rnad(*stage.removesuffix(" --fresh").split()).status == 0
    assert (contents(study / "artifacts"), contents(study / "reports")) == before


def test_a_moved_study_keeps_its_work(study, rnad, monkeypatch, tmp_path_factory):
    before = contents(study / "artifacts")
    monkeypatch.chdir(moved := tmp_path_factory.mktemp("an étude"))
    shutil.copytree(study, moved, dirs_exist_ok=True)
    shutil.rmtree(study)
    assert rnad("train", "main", "--no-tracking").err.count("trained before") == 2
    assert rnad("gate").status == 0 and contents(moved / "artifacts") == before


@pytest.mark.slow
def test_two_trainings_at_once_do_the_work_once(study):
    before = contents(study / "artifacts")
    shutil.rmtree(study / ".rnad"), shutil.rmtree(study / "artifacts/train/kuhn/main")
    command = [sys.executable, "-m", "pipeline", "train", "main", "--no-tracking"]
    both = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    said = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert said.count("trained before") == 2 and contents(study / "artifacts") == before
