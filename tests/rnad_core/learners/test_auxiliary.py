"""The manual's example of a game's own critic and auxiliary, and its table of R-NaD's defaults."""

import re
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from ruamel.yaml import YAML

import rnad_core
from rnad_core.catalog.checkpoint import load_critics
from rnad_core.settings import flattened, plain
from tests.kit import game_of, run_settings

ROOT = Path(__file__).parents[3]


def test_a_users_critic_and_auxiliary_train_beside_ppo_and_are_kept(tmp_path):
    page = (ROOT / "docs/critics-and-auxiliaries.md").read_text()
    (tmp_path / "helped.py").write_text(re.search(r"```python\n(.+?)```", page, re.S)[1])
    shutil.copy(ROOT / "examples/own_game.py", tmp_path)
    rnad_core.load_module(tmp_path / "helped.py")
    game = rnad_core.make_game("helped(pile=4)")
    keys = {"learning_rate": 0, "critic_rate": 0.02, "endings_rate": 0.2, "gae_lambda": 1}
    rnad_core.train(game, "ppo", updates=300, save_to=tmp_path / "agent", **keys)

    # Play stays uniform, so n matches end the game once in n tries, and four never do.
    saved = load_critics(tmp_path / "agent")
    chances = jax.nn.sigmoid(saved.learned["endings"]["logits"])
    np.testing.assert_allclose(chances[1:], [1, 1 / 2, 1 / 3, 0], atol=0.08)
    # From four, each move leaves a position that is worth 0, 0 and 1 to the other player.
    wanted = [0, 0, -1]
    np.testing.assert_allclose(np.asarray(saved.critic["table"])[[4, 9]].sum(0), wanted, atol=0.15)


def table_of_defaults():
    page = (ROOT / "docs/learners/rnad.md").read_text().partition("### Defaults by game")[2]
    head, _, *rows = (x.split("|")[1:-1] for x in page.splitlines() if x.startswith("|"))
    for column, title in enumerate(head[1:], 1):
        cells = {row[0].strip("` "): YAML(typ="safe").load(row[column]) for row in rows}
        yield pytest.param(title.strip("` "), cells, id=title.strip("` "))


@pytest.mark.parametrize(("column", "cells"), [*table_of_defaults()])
def test_the_manual_gives_the_defaults_of_each_kind_of_game(column, cells):
    keys = {"variant": column} if column == "published" else {}
    game = game_of("junqi(moves=whole)" if keys else column)
    settings = run_settings(game, **keys)
    found, unused = flattened(plain(settings)), settings.unused(game.info)
    for key, cell in cells.items():
        assert cell == found.get(key) or (cell is None and key in unused), key
