import importlib
import sys

import numba
import pytest

CALLEE = """
from pathlib import Path
from rnad_core.games.native import compiler

compiled = compiler(Path(__file__).parent)

@compiled
def inner():
    return {}
"""
CALLER = """
from native_callee import compiled, inner

@compiled
def outer():
    return 10 * inner()
"""


@pytest.fixture
def fresh_import(tmp_path, monkeypatch):
    """Imports the caller as a new process would, with its callee returning the given number."""
    source = tmp_path / "source"
    source.mkdir()
    (source / "native_caller.py").write_text(CALLER)
    monkeypatch.syspath_prepend(source)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def load(number):
        (source / "native_callee.py").write_text(CALLEE.format(number))
        importlib.invalidate_caches()
        for module in ("native_callee", "native_caller"):
            sys.modules.pop(module, None)
        return importlib.import_module("native_caller").outer

    return load


def test_the_cache_is_used_until_a_callee_in_another_file_changes(fresh_import):
    assert fresh_import(1)() == 10
    again = fresh_import(1)
    assert again() == 10 and again.stats.cache_hits
    assert fresh_import(2)() == 20
    assert numba.config.CACHE_DIR == ""


def test_with_nowhere_to_write_it_compiles_without_a_cache(fresh_import, tmp_path):
    # Files in the folders' places stop root too, which permissions would not.
    (tmp_path / "cache").touch()
    (tmp_path / "source" / "__pycache__").touch()
    assert fresh_import(3)() == 30
