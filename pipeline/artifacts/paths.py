"""Where a study keeps its files."""

import dataclasses
from pathlib import Path

ROUNDED = "+rounded"
"""Ends the name of an agent whose policy is rounded."""


@dataclasses.dataclass(frozen=True)
class Layout:
    root: Path
    """The folder of the params file, where its paths start."""
    scratch: Path | None = None
    """Another folder that takes all the results."""
    sweep: Path | None = None
    """Another folder that takes the runs."""

    @property
    def stamps(self) -> Path:
        return self._results / "artifacts" / "check"

    @property
    def reports(self) -> Path:
        return self._results / "reports"

    @property
    def sweeps(self) -> Path:
        return self._results / "sweeps"

    @property
    def work(self) -> Path:
        """State that must outlive a stage, which DVC's outputs do not: it deletes them first."""
        return (self.sweep or self._results) / ".rnad"

    @property
    def named(self) -> Path:
        """Holds a copy of each checkpoint that the params name by its path in a run's artifacts."""
        return self.work / "named"

    def attempts(self, run: str) -> Path:
        """Holds a folder for each training digest that the run has had."""
        return self.work / "runs" / run

    def collected(self, game: str) -> Path:
        return self._results / "artifacts" / "collect" / game

    def trained(self, game: str, run: str) -> Path:
        """The runs of a grid lie in one folder, since DVC has one stage for them all."""
        if self.sweep:
            return self.sweep / run
        return self._results.joinpath("artifacts", "train", game, *run.split(".", 1))

    def run_folders(self) -> list[Path]:
        """Every folder that holds a run's record: the attempts, and then the artifacts."""
        trained, shapes = self._results / "artifacts" / "train", ("*/[!.]*", "*/[!.]*/[!.]*")
        patterns = [(self.work, "runs/*/*"), *((trained, x) for x in shapes if not self.sweep)]
        return [x.parent for root, y in patterns for x in sorted(root.glob(f"{y}/run.json"))]

    def report(self, game: str) -> Path:
        return self.reports / game

    def drawn(self, game: str) -> Path:
        return self._results / "artifacts" / "draw" / f"{game}.json"

    @property
    def _results(self) -> Path:
        return self.scratch or self.root


@dataclasses.dataclass(frozen=True)
class SeedFiles:
    """What one seed of a run leaves behind."""

    folder: Path

    @classmethod
    def under(cls, run_folder: Path, seed: int) -> "SeedFiles":
        return cls(run_folder / f"seed-{seed}")

    @property
    def metrics(self) -> Path:
        return self.folder / "metrics.csv"

    @property
    def final(self) -> Path:
        return self.folder / "final"

    @property
    def seal(self) -> Path:
        return self.folder / "checksums.json"

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def states(self) -> Path:
        """Where the seed saves its states while it trains."""
        return self.folder.parent / "resume" / self.folder.name.removeprefix("seed-")

    @property
    def ended(self) -> Path:
        """Where the last of them stays afterwards, for a longer run to go on from."""
        return self.states.with_name(f"ended-{self.states.name}")

    def is_begun(self) -> bool:
        return self.is_finished() or any(self.states.glob("[!.]*"))

    def is_finished(self) -> bool:
        return self.seal.exists()


def numbered_folders(parent: Path) -> list[Path]:
    """The folders that are named by an update, oldest first."""
    found = [folder for folder in parent.glob("*") if folder.name.isdigit()]
    return sorted(found, key=lambda folder: int(folder.name))


def agent_name(run: str, seed: int, update: int | None = None) -> str:
    """Names the checkpoint at an update, or else the final one."""
    return f"{run}/seed-{seed}" + ("" if update is None else f"@{update}")


def searching(agent: str, simulations: int | None) -> str:
    return f"{agent}+{simulations}" if simulations else agent
