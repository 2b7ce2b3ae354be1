"""A finished seed's checksums. They are written last, so they also say that it is finished."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from pipeline.artifacts.keys import digest
from pipeline.artifacts.paths import SeedFiles, numbered_folders
from rnad_core import storage
from rnad_core.errors import RnadError

FORMAT = storage.Format("finished seed", 1, sealed=True)


def seal(files: SeedFiles) -> None:
    paths = [files.metrics, *files.final.glob("*"), *files.checkpoints.glob("[!.]*/*")]
    sums = {x.relative_to(files.folder).as_posix(): storage.checksum(x.read_bytes()) for x in paths}
    storage.write_versioned(files.seal, FORMAT, {"sha256": dict(sorted(sums.items()))})


def damaged_file(files: SeedFiles) -> Path | None:
    """The first file that is missing or not as it was sealed. None, if the seed is whole."""
    try:
        sums = storage.read_versioned(files.seal, FORMAT)["sha256"]
    except (FileNotFoundError, KeyError, RnadError):
        return files.seal
    return storage.first_mismatch(files.folder, sums)


def seals_digest(run_folder: Path, seeds: Iterable[int]) -> str | None:
    """Changes with any file of the seeds. None, if one of them is not finished there."""
    seals = [SeedFiles.under(run_folder, seed).seal for seed in seeds]
    if not all(seal.is_file() for seal in seals):
        return None
    return digest([storage.checksum(seal.read_bytes()) for seal in seals])


def copy_seed(source: SeedFiles, destination: SeedFiles) -> None:
    """With the last state, which a longer run goes on from."""
    # A kill just after the seal leaves the state where it was during training.
    for last in [*numbered_folders(source.ended), *numbered_folders(source.states)][-1:]:
        copy_folder(last, destination.ended / last.name)
    copy_folder(source.folder, destination.folder)


def copy_folder(source: Path, destination: Path) -> None:
    with storage.replacing_folder(destination) as folder:
        # Not `copytree`, which would keep DVC's read-only modes and garble a full disk's error.
        for file in sorted(path for path in source.rglob("*") if path.is_file()):
            copy = folder / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            with storage.naming(copy):
                shutil.copyfile(file, copy)
