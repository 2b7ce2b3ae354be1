"""Which of a module's names are taken as tables."""

import warnings

import pytest

from rnad_core import RnadError, extensions, load_module
from rnad_core.errors import RnadWarning
from rnad_core.learners.catalog import LEARNERS


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(extensions, "_digests", {})

    def run(text):
        (tmp_path / "mine.py").write_text(f"class Mine:\n    def step(self): ...\n{text}\n")
        load_module(tmp_path / "mine.py")

    return run


def test_a_modules_learner_joins_the_catalogue(load):
    load("from rnad_core.learners import catalog\nLEARNERS = {'mine': catalog.LEARNERS['ppo']}")
    assert LEARNERS.pop("mine") is LEARNERS["ppo"]
    with pytest.raises(RnadError, match="LEARNERS: 'ppo' is taken"):
        load("LEARNERS = {'ppo': Mine}")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("LEARNER = {'mine': Mine}", "LEARNER is ignored; write LEARNERS = "),
        ("LEARNERS = [Mine]", "LEARNERS is ignored; write LEARNERS = "),
        ("AGENT = {'mine': Mine}", "AGENT is ignored; write AGENTS = "),
        ("GAME = Mine()", "GAME is ignored; write GAMES = "),
        ("OPTIMIZERS = {'mine': Mine}", "OPTIMIZERS is ignored; the tables are GAMES, NETWORKS"),
    ],
)
def test_an_unknown_table_gets_a_message(load, text, advice):
    with pytest.warns(RnadWarning, match=f"mine.py: {advice}"):
        load(text)


def test_ordinary_constants_pass_in_silence(load):
    constants = [
        "AGENTS = {'red': 0, 'blue': 1}",
        "LEARNERS = ['ppo']",
        "GAME = 'kuhn_poker'",
        "VALUES = {'jack': 0}",
        "EMPTY = {}",
        "START = Mine()",
        "_RULES = {'mine': Mine}",
    ]
    with warnings.catch_warnings(action="error"):
        load("\n".join(constants))
        load("import enum\nSide = enum.Enum('Side', 'RED')\nAGENTS = {'red': Side.RED}")
        load("import pyspiel\nGAME = pyspiel.load_game('kuhn_poker')")
        load("from rnad_core.learners.catalog import LEARNERS")
