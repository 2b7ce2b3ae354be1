"""CSV tables, with the same bytes on every platform."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from rnad_core.errors import RnadError
from rnad_core.storage import write_file

_Row = TypeVar("_Row")


def tidy(number: float) -> float:
    """Ten significant digits, and no negative zero."""
    return float(f"{number:.10g}") + 0.0


def write_table(path: Path, rows: Sequence[Mapping[str, Any]], columns: Iterable[str] = ()) -> None:
    """The `columns` come first, then any others. A row's missing cells are left empty."""
    names = dict.fromkeys([*columns, *(name for row in rows for name in row)])
    write_rows(path, list(names), ([row.get(name) for name in names] for row in rows))


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_cell, row) for row in rows)
    write_file(path, text.getvalue().encode())


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula, unless an apostrophe leads it."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return tidy(value) if isinstance(value, float) else value


def read_numbers(path: Path) -> list[dict[str, float]]:
    """A table of numbers, without its empty cells."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        try:
            return [
                {name: int(c) if c.isdigit() else float(c) for name, c in row.items() if c != ""}
                for row in csv.DictReader(file)
            ]
        except (ValueError, AttributeError, csv.Error):
            raise RnadError(f"{path} is cut short or damaged; run `dvc repro` again") from None


def align_seeds(curves: Sequence[Sequence[_Row]]) -> list[tuple[_Row, ...]]:
    """The seeds' rows side by side. With a budget of decisions they end at different updates."""
    shared = zip(*(rows[:-1] for rows in curves), strict=False)
    return [*shared, tuple(rows[-1] for rows in curves)]
