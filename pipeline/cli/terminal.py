"""What a person sees while a command runs. Results go to stdout, and all else to stderr."""

import contextlib
import datetime
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from rich import progress
from rich.cells import cell_len, set_cell_size
from rich.console import Console

from rnad_core.errors import RnadWarning

Advance: TypeAlias = Callable[..., None]
"""Takes the amount done so far, and perhaps a few words on how it is going."""

_SECONDS_BETWEEN_LINES = 10
_muted = threading.Event()


def say(message: str) -> None:
    if not _muted.is_set() or message.startswith("warning"):
        print(message, file=sys.stderr, flush=True)


def only_warnings() -> None:
    """Mutes all but warnings, in a process that shares its terminal with others."""
    _muted.set()
    _print_warnings_plainly()


@contextlib.contextmanager
def plain_warnings() -> Iterator[None]:
    """Inside the block, each `RnadWarning` is printed once, as one line."""
    with warnings.catch_warnings():
        _print_warnings_plainly()
        yield


def _print_warnings_plainly() -> None:
    show_other, shown = warnings.showwarning, set[str]()

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, RnadWarning):
            show_other(message, category, *where, **more)
        elif (line := " ".join(str(message).splitlines())) not in shown:
            shown.add(line)
            say(f"warning: {line}")

    warnings.showwarning = show


def print_table(header: Sequence[str], values: Iterable[Iterable[object]]) -> None:
    rows = [list(map(_cell, row)) for row in values]
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(set_cell_size, row, widths)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)


@contextlib.contextmanager
def progress_bar(label: str, total: int, done: int = 0) -> Iterator[Advance]:
    """A bar with the time left on a terminal, and now and then a plain line anywhere else."""
    if _muted.is_set() or not sys.stderr.isatty():
        yield _plain_lines(label, total, done)
        return
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total, completed=done, note="")
        yield lambda amount, note="": bar.update(task, completed=amount, note=note)


def _plain_lines(label: str, total: int, done: int) -> Advance:
    first: tuple[float, int] | None = None
    printed = time.monotonic()

    def advance(amount: int, note: str = "") -> None:
        nonlocal first, printed
        now = time.monotonic()
        # The pace is taken from the first report onwards, which leaves compilation out of it.
        first = first or (now, amount)
        if now - printed >= _SECONDS_BETWEEN_LINES and max(done, first[1]) < amount < total:
            seconds = (now - first[0]) * (total - amount) / (amount - first[1])
            left = datetime.timedelta(seconds=round(seconds))
            say(f"{label}: {amount}/{total}, {left} left  {note}".rstrip())
            printed = now

    return advance
