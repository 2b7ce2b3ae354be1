"""A study's own Python files: loading them, and what each contributes to a result's digest."""

import ast
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts import code
from pipeline.study.named_files import find, original
from pipeline.study.params_file import read_yaml
from pipeline.study.schema import Params
from rnad_core import extensions
from rnad_core.errors import ErrorContext, RnadError, warn
from rnad_core.settings import lower_keys, parse_field

_TABLES = ("GAMES", "NETWORKS", "LEARNERS", "AGENTS")
_OUR_PACKAGES = ("pipeline", "rnad_core")


class OwnModule(NamedTuple):
    """A module as it was when the study was loaded, with the user's files that it imports."""

    texts: dict[str, str]
    """By path from the study's folder, each file without its comments and docstrings."""
    offers: frozenset[str] | None
    """The names that it adds to the catalogues. None if it may have any other effect."""
    uses: frozenset[str]
    """The dotted names that it takes from elsewhere, such as `rnad_core.Output`."""
    words: frozenset[str]
    """The words in its strings, since any of them could name an entry of a catalogue."""

    def serves(self, chosen: Collection[str]) -> bool:
        return self.offers is None or not self.offers.isdisjoint(chosen)


def load_modules(root: Path, paths: Sequence[str]) -> tuple[OwnModule, ...]:
    """Runs the files, and reads them for the digests."""
    _run_modules(root, paths)
    files = [find(path, root).resolve() for path in paths]
    listed = [_read(file, root) for file in files]
    # `rnad --module` loads a file that the params do not list.
    taken = {name for module in listed for name in module.offers or ()}
    others = [
        _read(x, root) for x in map(Path, extensions.loaded()) if x not in files and x.exists()
    ]
    return (*listed, *(x for x in others if x.offers and taken.isdisjoint(x.offers)))


def run_modules_of(params: Path) -> None:
    """For a command that needs no study, and so goes on if the study is at fault.

    Other DVC projects have a `params.yaml` too, which is left alone.
    """
    try:
        content = read_yaml(params)
        if isinstance(content, dict) and {"games", "runs"} <= content.keys():
            with ErrorContext(str(params)):
                paths = parse_field(Params, {"modules": ()} | lower_keys(content), "modules")
                _run_modules(params.parent, paths)
    except RnadError as error:
        warn(f"the study's modules are left out: {error}")


def _run_modules(root: Path, paths: Sequence[str]) -> None:
    """They can import from their own folders, and then from the study's."""
    for path in paths:
        for folder in (find(path, root).resolve().parent, root.resolve()):
            extensions.allow_imports_from(folder)
        extensions.load_module(find(path, root))


def _read(file: Path, root: Path) -> OwnModule:
    trees: dict[Path, ast.Module] = {}
    waiting = [file]
    while waiting:
        if (path := waiting.pop()) not in trees:
            trees[path] = _tree(path)
            waiting += _imported_files(trees[path], path)
    strings = (
        node.value
        for tree in trees.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    home = original(root.resolve())
    return OwnModule(
        {os.path.relpath(original(path), home): ast.unparse(x) for path, x in trees.items()},
        _offers(trees[file]),
        frozenset(name for tree in trees.values() for name in _uses(tree)),
        frozenset(word for text in strings for word in re.findall(r"^\w+", text.lower())),
    )


def _tree(path: Path) -> ast.Module:
    """An import that never runs may name a file that Python could not parse."""
    try:
        return code.without_docstrings(path.read_bytes())
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _imported_files(tree: ast.Module, file: Path) -> Iterator[Path]:
    """Those that are the user's: in a folder on the import path that is not Python's own."""
    installed = (sys.prefix, sys.base_prefix)
    folders = [
        folder
        for folder in (Path(entry).resolve() for entry in sys.path)
        if not any(folder.is_relative_to(Path(prefix, "lib").resolve()) for prefix in installed)
        and folder.name not in ("site-packages", "dist-packages")
    ]
    imported = {name for names in code.imports_in(tree).values() for name in names}
    imported |= {x.name for n in ast.walk(tree) if isinstance(n, ast.Import) for x in n.names}
    for dotted in imported:
        parts, level = dotted.lstrip(".").split("."), len(dotted) - len(dotted.lstrip("."))
        if not level and (parts[0] in _OUR_PACKAGES or parts[0] in sys.stdlib_module_names):
            continue
        for folder in file.parents[level - 1 : level] if level else folders:
            stems = [folder.joinpath(*parts[:length]) for length in range(1, len(parts) + 1)]
            found = [x for stem in stems for x in (Path(f"{stem}.py"), stem / "__init__.py")]
            yield from (path.resolve() for path in found if path.is_file())


def _uses(tree: ast.Module) -> Iterator[str]:
    imports = code.imports_in(tree)
    yield from imports.get("*", ())
    for dotted in code.names_in(tree):
        name, dot, rest = dotted.partition(".")
        yield from (target + dot + rest for target in imports.get(name, ()))


def _offers(tree: ast.Module) -> frozenset[str] | None:
    """Read from tables that are written out, and from games that are registered with OpenSpiel."""
    names: list[ast.expr | None] = []
    for statement in tree.body:
        defined, value = code.defined_by(statement), getattr(statement, "value", None)
        if set(defined) & set(_TABLES):
            names += value.keys if isinstance(value, ast.Dict) else [None]
        elif isinstance(value, ast.Call) and ast.unparse(value.func).endswith("register_game"):
            keywords = (node for node in ast.walk(tree) if isinstance(node, ast.keyword))
            names += [word.value for word in keywords if word.arg == "short_name"] or [None]
        elif not (defined or code.is_preamble(statement) or _is_main_guard(statement)):
            return None
    spelled = [str(name.value).lower() for name in names if isinstance(name, ast.Constant)]
    return frozenset(spelled) if spelled and len(spelled) == len(names) else None


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"
