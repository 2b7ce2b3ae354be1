"""The files and folders that a study's params name, and where they are found."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rnad_core.errors import RnadError
from rnad_core.settings import flattened

_exists = os.path.exists
"""Unlike `Path.exists`, it takes a value that is too long for a path."""


def files_in_game(name: str, root: Path) -> dict[str, Path]:
    """The parameters, at any depth, whose values are files: `efg_game(filename=kuhn.efg)`."""
    return _files(_parameters(name), root)


def files_in_settings(settings: Mapping[str, Any], root: Path) -> dict[str, Path]:
    groups = (x if isinstance(x, list) else [x] for x in flattened(settings).values())
    # A word such as `adam` or `average` is a choice, even beside a file of that name.
    paths = (x for group in groups for x in group if isinstance(x, str) and re.search("[./]", x))
    return _files(paths, root)


def paths_in(content: Any, root: Path) -> Iterator[Path]:
    """Whatever exists at a path that a key or a value spells, at any depth and for any purpose."""
    if isinstance(content, Mapping | list):
        for part in [*content, *content.values()] if isinstance(content, Mapping) else content:
            yield from paths_in(part, root)
    elif isinstance(content, str):
        # `final+64` is the checkpoint `final`, with search.
        for value in (content, content.rpartition("+")[0], *_parameters(content)):
            if value and _exists(root / value):
                yield root / value


def _parameters(game: str) -> list[str]:
    return [x.strip(" '\"") for x in re.findall(r"(?<=[=\[,])[^=,()\[\]]+(?=[,)\]])", game)]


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
