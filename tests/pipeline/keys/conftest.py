import sys

import pytest

from rnad_core import extensions
from rnad_core.catalog.baselines import BASELINES
from rnad_core.catalog.games import OWN_GAMES, describe
from rnad_core.learners.catalog import LEARNERS
from rnad_core.networks.catalog import NETWORKS


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(extensions, "_digests", {})
    tables = {id(x): (x, dict(x)) for x in (OWN_GAMES, NETWORKS, LEARNERS, BASELINES)}
    yield
    for table, entries in tables.values():
        if table != entries:
            table.clear(), table.update(entries), describe.cache_clear()
    sys.modules.pop("widths", None)
