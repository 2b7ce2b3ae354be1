"""The data files that a study names: in a game string, or in a setting of a user's own class."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rnad_core.errors import RnadError
from rnad_core.settings import flattened


def files_in_game(name: str, root: Path) -> dict[str, Path]:
    """The parameters, at any depth, whose values are files: `efg_game(filename=kuhn.efg)`."""
    values = re.findall(r"(?<=[=\[,])[^=,()\[\]]+(?=[,)\]])", name)
    return _files((value.strip(" '\"") for value in values), root)


def files_in_settings(settings: Mapping[str, Any], root: Path) -> dict[str, Path]:
    groups = (x if isinstance(x, list) else [x] for x in flattened(settings).values())
    # A word such as `adam` or `average` is a choice, even beside a file of that name.
    paths = (x for group in groups for x in group if isinstance(x, str) and re.search("[./]", x))
    return _files(paths, root)


def _files(values: Iterable[str], root: Path) -> dict[str, Path]:
    """Whatever takes such a value opens it from the working folder, so that must be the study's."""
    found = {}
    for value in values:
        meant, opened = root / value, Path(value)
        # Unlike `Path.is_file`, this takes a value that is too long for a path.
        if not any(map(os.path.isfile, (meant, opened))):
            continue
        if meant.resolve() != opened.resolve():
            raise RnadError(
                f"{value} is opened from the working folder; run this command in {root.resolve()}"
            )
        found[value] = meant
    return found
