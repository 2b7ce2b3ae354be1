"""A user's learner: the example, and the mistakes that one might make in it."""

from pathlib import Path

import pytest

import rnad_core
from rnad_core import RnadError, extensions
from rnad_core.learners.catalog import LEARNERS
from rnad_core.training.contract import faults_in_keys
from tests.kit import game_of, run_settings

EXAMPLE = Path(__file__).parents[3] / "examples/own_learner.py"
SMALL = {"batch_size": 16, "network": {"hidden": [4]}}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads the example with some changes to its text, for one test."""
    monkeypatch.setattr(extensions, "_digests", {})

    def changed(*pairs):
        text = EXAMPLE.read_text()
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "mine.py").write_text(text)
        rnad_core.load_module(tmp_path / "mine.py")

    yield changed
    LEARNERS.pop("magnet", None)


def test_the_example_is_short_and_solves_kuhn_poker(load):
    load()
    game = game_of("kuhn_poker")
    assert len(EXAMPLE.read_text().splitlines()) < 80
    assert rnad_core.nash_conv(game, rnad_core.train(game, "magnet", updates=2_000)) < 0.04


def test_its_keys_are_checked_as_ours_are(load):
    load()
    game = game_of("kuhn_poker")
    settings = run_settings(game, learner="Magnet", PULL="5e-1")
    assert (settings.pull, settings.learning_rate, settings.export) == (0.5, 3e-3, "average")
    for keys, message in [({"pul": 1}, "did you mean 'pull'"), ({"pull": -1}, "pull: -1.* range")]:
        with pytest.raises(RnadError, match=message):
            run_settings(game, learner="magnet", **keys)


@pytest.mark.parametrize(
    "split",
    [
        "jnp.arange(batch.valid.shape[1]).reshape(4, -1)[0]",
        "jax.random.choice(batch.key, batch.valid.shape[1], (8,), replace=False)",
        "jax.lax.top_k(batch.reward[:-1].reshape(2, 2, 16, -1).sum((0, 1, 3)), 8)[1]",
    ],
)
def test_a_learner_may_split_its_batch(load, split):
    start = "        is_due = update %"
    load(start, f"        batch, _ = batch.minibatch({split}, ())\n{start}")
    game = game_of("kuhn_poker")
    assert not [*faults_in_keys(game, run_settings(game, learner="magnet", unroll=4, **SMALL))]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Magnet(Learner)", "class Magnet", "must be a subclass of rnad_core.Learner"),
        ("def update(", "def step(", "has no `update`"),
        ("class Magnet(", "@dataclass(frozen=True)\nclass Magnet(", "must not be a dataclass"),
        ("@dataclass(frozen=True, kw_only=True)\n", "", "Settings must be a subclass"),
        ("    Settings = MagnetSettings", "    settings = MagnetSettings", "write `Settings = "),
        ("adam), metrics", "adam)", "the next state and a dict of metrics"),
        ("State(jnp.int32(0)", "State(key", "holds a random key; use batch.key"),
        ("state.update + 1", "state.update + 1.5", r"state.update from int32\[\] into float32"),
        ("    average: Any", "    mean: Any", "no weights named 'average'"),
        ('"entropy": batch.mean(online.entropy)', '"entropy": online.entropy', "mine.py, line"),
        ("adam), metrics", "adam), {'x': batch.valid}", "metric x is no single number"),
        ("adam), metrics", "adam), {'nash_conv': update}", "'nash_conv' is taken"),
        ("is_due = update %", "is_due = bool(update) and update %", "mine.py, line .*jnp.where"),
    ],
)
def test_a_mistake_gets_one_line(load, old, new, message):
    with pytest.raises(RnadError, match=message) as caught:
        load(old, new)
        rnad_core.train(game_of("kuhn_poker"), "magnet", updates=1, **SMALL)
    assert "\n" not in str(caught.value)


@pytest.mark.slow
def test_check_learner_passes_the_example_and_lists_each_fault(load):
    load()
    rnad_core.check_learner("magnet", **SMALL)
    load("self.settings.pull", "__import__('random').random()")
    with pytest.raises(RnadError, match=r"nothing reads the key pull.*a resumed run differs"):
        rnad_core.check_learner("magnet", **SMALL)
    load("state.online, steps)", "state.online, optax.tree.scale(0, steps))", "8 / (", "0 / (")
    with pytest.raises(RnadError, match="did not move the exported weights"):
        rnad_core.check_learner("magnet", **SMALL)
