"""The checkpoint that comes with the package: `trained`, for standard Junqi."""

import os
from pathlib import Path

NAME = "trained"


def folder_named(name: str | os.PathLike[str], root: Path = Path()) -> Path:
    """A checkpoint's path from `root`. A user's own folder called `trained` comes before ours."""
    is_ours = os.fspath(name).lower() == NAME and not (root / name).exists()
    return Path(__file__).parent / "junqi" if is_ours else root / name
