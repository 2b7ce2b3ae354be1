import subprocess
import sys

import pytest

import rnad_core
from tests.kit import game_of, same_arrays


def test_the_public_names_load_without_the_pipelines_libraries():
    script = (
        "import sys, rnad_core; assert 'jax' not in sys.modules;"
        "[getattr(rnad_core, name) for name in rnad_core.__all__];"
        "print(*{'mlflow', 'dvc', 'pandas', 'pydantic', 'pyspiel'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_save_to_replaces_a_checkpoint_and_nothing_else(tmp_path):
    game = game_of("kuhn_poker")
    for seed in (0, 1):
        agent = rnad_core.train(game, updates=5, seed=seed, save_to=tmp_path)
    assert same_arrays(rnad_core.load_agent(tmp_path), agent)

    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(rnad_core.RnadError, match="holds more than a checkpoint"):
        rnad_core.train(game, updates=5, save_to=tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"
