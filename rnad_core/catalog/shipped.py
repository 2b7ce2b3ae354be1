"""`trained`: the name of the checkpoint that comes with a game."""

import os
from pathlib import Path

from rnad_core.catalog.games import FLAGSHIP, describe
from rnad_core.games.base import GameSettings

NAME = "trained"


def folder_named(name: str | os.PathLike[str], game: str = FLAGSHIP, root: Path = Path()) -> Path:
    """A checkpoint's path from `root`. A user's own folder called `trained` comes before ours."""
    if os.fspath(name).lower() != NAME or (root / name).exists():
        return root / name
    return describe(GameSettings(game)).family.trained or folder_named(name, FLAGSHIP, root)
