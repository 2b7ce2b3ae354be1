"""The guide's example of a game that brings parts of its own, and mistakes in it."""

import re
import shutil
from pathlib import Path

import pytest

import rnad_core
from pipeline.study.loading import load_study

ROOT = Path(__file__).parents[2]
PARAMS = """\
modules: [mine.py]
seeds: [0]
games:
  six: {name: matches(pile=6)}
runs:
  tuned: {game: six, learner: ppo, updates: 2}
  given: {game: six, learner: ppo, updates: 2, batch_size: 8}
  other: {game: six, learner: reinforce, updates: 2}
"""

pytestmark = pytest.mark.usefixtures("forgetting")


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/own_game.py", tmp_path)
    Path("params.yaml").write_text(PARAMS)
    blocks = re.findall(r"```python\n(.+?)```", (ROOT / "docs/extending.md").read_text(), re.S)
    (text,) = (x for x in blocks if "(Family)" in x)
    Path("mine.py").write_text(text)
    return Path("mine.py")


def test_the_guides_family_brings_defaults_and_a_baseline(module, rnad):
    study = load_study(Path("params.yaml"))
    assert [run.settings.batch_size for run in study.runs.values()] == [64, 8, 32]
    assert "heuristic" in study.games["six"].evaluate.baselines
    # From six matches the first player wins with best play, whatever the other does.
    result = rnad("match", "matches(pile=6)", "heuristic", "uniform", "--games", 40, "--json").json
    assert result["first_seat_win"] == 1 and result["second_seat_win"] < 1


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("family=MatchesFamily()", "family=MatchesFamily", "info.family is no Family"),
        ("    baselines =", "    baseline =", "MatchesFamily.baseline is no part"),
        ('{"heuristic": LeaveFours}', "[LeaveFours]", "MatchesFamily.baselines is no dict"),
        ('"heuristic"', '"perfect"', "call it heuristic or greedy"),
        ("    def defaults(", "    defaults = {}\n    def _unused(", "defaults cannot be called"),
        ('"batch_size"', '"batchsize"', "MatchesFamily.defaults: batchsize: unknown key"),
        (": 64", ": -64", "MatchesFamily.defaults: batch_size"),
        ("if learner ==", "if learner.name ==", "mine.py, line"),
        ("learner, given, game", "learner", "write `def defaults(self, learner, given, game)`"),
        ("max(left % 4, 1) - 1", "7", "heuristic"),
        ("    baselines =", "    __hash__ = None\n    baselines =", "cannot be hashed"),
    ],
)
def test_a_mistake_in_a_family_gets_one_line(module, rnad, right, wrong, message):
    assert right in module.read_text()
    module.write_text(module.read_text().replace(right, wrong))
    outcome = rnad("check")
    assert outcome.is_refusal(message), outcome


@pytest.mark.slow
def test_trained_is_the_checkpoint_that_the_game_brings(module, rnad):
    assert rnad("match", "matches(pile=6)", "trained", "uniform").is_refusal("trained on junqi")

    rnad_core.train("matches(pile=6)", "reinforce", updates=1, batch_size=2, save_to="best")
    brought = "    trained = __import__('pathlib').Path('best').resolve()\n    baselines ="
    module.write_text(module.read_text().replace("    baselines =", brought))
    params = PARAMS.replace("6)}", "6), evaluate: {guests: {old: trained}}}")
    Path("params.yaml").write_text(params.replace("reinforce,", "reinforce, start_from: trained,"))
    assert rnad("check", "--stamp").status == 0
    assert rnad("match", "matches(pile=6)", "trained", "uniform", "--games", 2).status == 0
    assert rnad_core.load_agent("trained").signature.game.startswith("junqi(board=standard")
