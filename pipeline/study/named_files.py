"""The files and folders that a study's params name, and where they are found."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pipeline.artifacts.paths import Layout
from rnad_core.catalog.baselines import is_program
from rnad_core.catalog.checkpoint import folder_named
from rnad_core.catalog.programs import words_of
from rnad_core.errors import RnadError
from rnad_core.settings import flattened

_exists, _is_file = os.path.exists, os.path.isfile
"""Unlike the methods of `Path`, these take a value that is too long for a path."""


def files_in_game(name: str, root: Path) -> dict[str, Path]:
    """The parameters, at any depth, whose values are files: `efg_game(filename=kuhn.efg)`."""
    return _files(_parameters(name), root)


def files_in_settings(settings: Mapping[str, Any], root: Path) -> dict[str, Path]:
    groups = (x if isinstance(x, list) else [x] for x in flattened(settings).values())
    # A word such as `adam` or `average` is a choice, even beside a file of that name.
    paths = (x for group in groups for x in group if isinstance(x, str) and re.search("[./]", x))
    return _files(paths, root)


def files_in_commands(names: Iterable[str], root: Path) -> dict[str, Path]:
    """Each program, and the script that it runs. A later word may name a file that it writes."""
    words = (word for name in filter(is_program, names) for word in words_of(name)[:2])
    return {x: original(root) / x for x in words if _is_file(original(root) / x)}


def paths_in(content: Any, root: Path) -> Iterator[tuple[str, Path]]:
    """Each key or value that spells the path of something, at any depth, and where that is."""
    if isinstance(content, Mapping | list):
        for part in [*content, *content.values()] if isinstance(content, Mapping) else content:
            yield from paths_in(part, root)
    elif isinstance(content, str):
        for value in (content, _without_search(content), *_parameters(content)):
            if value and _exists(path := find(value, root)):
                yield value, path


def find(value: str, root: Path) -> Path:
    """Where a path of the params leads. It starts in the study's folder, with two exceptions.

    A checkpoint in a run's artifacts is missing while DVC redoes that run, so check keeps a copy.
    And the copy of a study that a DVC experiment runs in has only what git and DVC track.
    """
    homes = [root, *([Layout(root).named] if is_in_artifacts(value) else []), original(root)]
    found = (x for x in homes if _exists(x / value) or _exists(x / _without_search(value)))
    return next(found, root) / value


def find_checkpoint(name: str, game: str, root: Path) -> Path:
    return path if (path := find(name, root)) != root / name else folder_named(name, game, root)


def is_in_artifacts(value: str) -> bool:
    return Path(value).is_relative_to(Layout(Path()).trained("", "")) and ".." not in value


def original(path: Path) -> Path:
    """What a path in a DVC experiment's copy stands for. Any other path stands for itself."""
    if not (scratch := _dvc_scratch(resolved := path.resolve())):
        return path
    copy = next(folder for folder in (resolved, *resolved.parents) if (folder / ".dvc").is_dir())
    return scratch.parents[1] / resolved.relative_to(copy)


def _dvc_scratch(path: Path) -> Path | None:
    """The `.dvc/tmp` that a path lies in."""
    return next((x for x in path.parents if x.parts[-2:] == (".dvc", "tmp")), None)


def _without_search(agent: str) -> str:
    return re.sub(r"(?<=.)\+\d+$", "", agent)


def _parameters(game: str) -> list[str]:
    return [x.strip(" '\"") for x in re.findall(r"(?<=[=\[,])[^=,()\[\]]+(?=[,)\]])", game)]


def _files(values: Iterable[str], root: Path) -> dict[str, Path]:
    """Whatever takes such a value opens it from the working folder, so that must be the study's."""
    found = {}
    for value in values:
        meant, opened = root / value, Path(value)
        if not _exists(meant) and _is_file(outside := original(root) / value):
            _link(value, root, outside)
        if not any(map(_is_file, (meant, opened))):
            continue
        if meant.resolve() != opened.resolve():
            raise RnadError(
                f"{value} is opened from the working folder; run this command in {root.resolve()}"
            )
        found[value] = meant
    return found


def _link(value: str, root: Path, file: Path) -> None:
    """Lets a DVC experiment open a file that its copy lacks, by the path that the params give.

    The link must lie among DVC's temporary files, so the path can climb only a few folders.
    """
    link = (root / value).resolve()
    if _dvc_scratch(link) != _dvc_scratch(root.resolve()):
        raise RnadError(f"{value} is out of a DVC experiment's reach; write {file.resolve()}")
    link.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(os.path.relpath(file.resolve(), link.parent))
