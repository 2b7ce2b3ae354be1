"""What the `rnad` command does around every subcommand."""

import errno
import importlib.metadata
import os
import re
import sys
import tomllib
import warnings
from pathlib import Path

import pytest
from jax._src.lru_cache import LRUCache

from pipeline.study import scaffold
from rnad_core.errors import RnadWarning
from rnad_core.runtime import GPU_REMEDY

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
CACHE = ("JAX_COMPILATION_CACHE_DIR", "JAX_COMPILATION_CACHE_MAX_SIZE")


@pytest.fixture
def environment(monkeypatch, tmp_path):
    """A user's, with none of the variables that the tests set."""
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path)})
    return os.environ


def test_the_version_is_the_projects(rnad):
    assert rnad("--version") == (0, f"rnad-pipeline {PROJECT['version']}\n", "")


def test_the_extras_that_a_message_offers_bring_jax_for_their_cuda():
    extras = PROJECT["optional-dependencies"]
    offered = {name: extras[name][0] for name in re.findall(r"\[(\w+)\]", GPU_REMEDY)}
    (jax,) = (x for x in PROJECT["dependencies"] if x.startswith("jax>"))
    builds = {"cuda": "cuda13", "cuda12": "cuda12"}
    assert offered == {name: jax.replace("jax", f"jax[{x}]") for name, x in builds.items()}
    assert {*builds.values()} <= {*importlib.metadata.metadata("jax").get_all("Provides-Extra")}


def test_our_own_cache_has_a_limit(rnad, environment, tmp_path):
    assert rnad("--help").status == 0
    folder, limit = map(environment.get, CACHE)
    assert Path(folder).parent == tmp_path / "rnad-pipeline" and int(limit) == 2**30


def test_a_write_that_was_cut_off_does_not_stop_the_cache(rnad, environment):
    rnad("--help")
    cache = LRUCache(environment.pop(CACHE[0]), max_size=2**30)
    cache.put("earlier", b"whole")
    (cache.path / "killed-cache").write_bytes(b"wh")
    assert rnad("--help").status == 0
    for key in ("later", "killed"):
        cache.put(key, b"whole")
    assert [cache.get(key) for key in ("earlier", "killed", "later")] == [b"whole"] * 3


def test_a_cache_that_the_user_chose_has_none(rnad, environment, tmp_path):
    environment[CACHE[0]] = "mine"
    assert rnad("--help").status == 0
    assert [*map(environment.get, CACHE)] == ["mine", None] and not [*tmp_path.iterdir()]


def test_telemetry_and_64_bit_mode_are_off(rnad, environment):
    environment["JAX_ENABLE_X64"] = "1"
    assert rnad("--help").status == 0
    off = {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1", "JAX_ENABLE_X64": "false"}
    assert environment.items() >= off.items()


def test_dvc_sends_no_analytics_from_a_new_study_or_the_checkout(rnad, tmp_path, monkeypatch):
    from dvc import analytics

    assert rnad("init", tmp_path).status == 0
    monkeypatch.delenv("DVC_NO_ANALYTICS")
    for folder in (tmp_path, Path(__file__).parents[2]):
        monkeypatch.chdir(folder)
        assert not analytics.is_enabled()


def test_windows_is_refused_in_one_line(rnad, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert rnad("games").is_refusal("runs on Linux and macOS; on Windows, install it in WSL 2")


@pytest.mark.parametrize(
    ("number", "said"),
    [
        (errno.ENOSPC, "weights: the disk is full; free some space, and run the command again"),
        (errno.EFBIG, "weights: the disk or `ulimit -f` allows no file this large; raise"),
        (errno.EACCES, "weights: Permission denied"),
    ],
)
def test_a_failed_write_names_its_cause(rnad, monkeypatch, number, said):
    def fail(*arguments):
        raise OSError(number, os.strerror(number), "weights")

    monkeypatch.setattr(scaffold, "init", fail)
    assert rnad("init", "new").is_refusal(said)


def test_our_warnings_are_single_lines_said_once_and_others_pass(rnad, monkeypatch):
    def advise(*arguments):
        warnings.warn("lower\nthis", RnadWarning, stacklevel=1)
        warnings.warn("lower\nthis", RnadWarning, stacklevel=2)
        warnings.warn("raise that", RnadWarning, stacklevel=1)
        warnings.warn("a library's", UserWarning, stacklevel=1)

    monkeypatch.setattr(scaffold, "init", advise)
    with pytest.warns(UserWarning) as others:
        assert rnad("init", "new") == (0, "", "warning: lower this\nwarning: raise that\n")
    assert [str(other.message) for other in others] == ["a library's"]
