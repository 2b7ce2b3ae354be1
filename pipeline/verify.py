"""`rnad verify`: does a study's work again in a scratch folder, and compares the bytes."""

import contextlib
import dataclasses
import itertools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts.paths import Layout, SeedFiles, numbered_folders
from pipeline.artifacts.trained import read_record
from pipeline.collect import collect
from pipeline.evaluate import evaluate
from pipeline.results.summary import read_summary
from pipeline.results.tables import read_numbers
from pipeline.study import Run, Study
from pipeline.train import train
from rnad_core.errors import warn

_PROVENANCE = ("release", "key", "software", "checksum")


class Difference(NamedTuple):
    file: Path
    update: int | None = None


class Finding(NamedTuple):
    difference: Difference | None
    """The first difference in the order of the work, or None if all is identical."""
    changes: list[str]
    """What has changed in the code, the libraries or the device since the results were made."""


def verify(study: Study, runs: list[str], *, with_reports: bool) -> Finding:
    games = list(study.games if with_reports else dict.fromkeys(study.runs[r].game for r in runs))
    records = [read_record(study, study.runs[name], whole=False) for name in runs]
    for game in games if with_reports else ():
        read_summary(study, game)
    with tempfile.TemporaryDirectory(prefix="rnad-verify-") as scratch:
        again = dataclasses.replace(study, layout=Layout(study.layout.root, Path(scratch)))
        found = next(_differences(study, again, games, runs, with_reports), None)
    changes = itertools.chain.from_iterable(record.changes_since(study) for record in records)
    return Finding(found, list(dict.fromkeys(changes)))


def _differences(
    study: Study, again: Study, games: list[str], runs: list[str], with_reports: bool
) -> Iterator[Difference]:
    for game in games:
        collect(again, game)
        yield from _in_folder(study.layout.collected(game), again.layout.collected(game))
    for run in (study.runs[name] for name in runs):
        train(again, run.name, tracking=False)
        yield from _in_run(study, again, run)
    for game in games if with_reports else ():
        if not read_summary(study, game).get("repeatable", True):
            warn(f"the round robin of {game} is not compared, since a program plays in it")
            continue
        evaluate(again, game)
        yield from _in_folder(study.layout.report(game), again.layout.report(game))


def _in_run(study: Study, again: Study, run: Run) -> Iterator[Difference]:
    for seed in run.seeds:
        old, new = (SeedFiles.under(s.output_of(run), seed) for s in (study, again))
        found = list(_in_metrics(old.metrics, new.metrics))
        for folder in numbered_folders(new.checkpoints):
            found += _in_folder(old.checkpoints / folder.name, folder, int(folder.name))
        found += _in_folder(old.final, new.final, int(read_numbers(new.metrics)[-1]["update"]))
        yield from sorted(found, key=lambda difference: difference.update or 0)


def _in_metrics(old: Path, new: Path) -> Iterator[Difference]:
    for before, now in itertools.zip_longest(*(_read(path).split(b"\n") for path in (old, new))):
        if before != now:
            update = (now or b"").partition(b",")[0]
            yield Difference(old, int(update) if update.isdigit() else None)
            return


def _in_folder(old: Path, new: Path, update: int | None = None) -> Iterator[Difference]:
    """A manifest holds the others' checksums, so it comes last: they say more."""
    files = [path for path in new.rglob("*") if path.is_file()]
    for file in sorted(files, key=lambda path: (path.name == "manifest.json", path)):
        if _results_in(stored := old / file.relative_to(new)) != _results_in(file):
            yield Difference(stored, update)


def _results_in(path: Path) -> object:
    """Other software may give the same results, so what records the software is left out."""
    with contextlib.suppress(ValueError, AttributeError):
        if path.suffix == ".json":
            return [x for x in json.loads(_read(path)).items() if x[0] not in _PROVENANCE]
    return _read(path)


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
