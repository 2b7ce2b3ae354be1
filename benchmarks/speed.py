"""Decisions a second in training, ours and then OpenSpiel 1.5's. `make benchmark` runs it.

Both run the published algorithm with an MLP of 256 × 256, and compilation is left out of both. The
reference's trajectories are as long as the longest game and no longer, which is its best case.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import rnad_core
from rnad_core.learners.catalog import resolve_run
from rnad_core.training.loop import Trainer


class Timing(NamedTuple):
    seconds: float
    updates: int
    decisions: int

    @property
    def speed(self) -> float:
        return self.decisions / self.seconds

    def __str__(self) -> str:
        return (
            f"{self.speed:9,.0f} decisions/s, {1000 * self.seconds / self.updates:6.1f} ms/update"
        )


def time_ours(trainer: Trainer, seconds: float) -> Timing:
    first = progress = trainer.advance(trainer.start(seed=0), 2)
    started = time.perf_counter()
    while time.perf_counter() - started < seconds:
        progress = trainer.advance(progress, 100)
    elapsed = time.perf_counter() - started
    return Timing(elapsed, progress.update - first.update, progress.decisions - first.decisions)


def time_reference(python: str, *arguments: object) -> Timing:
    command = [python, str(Path(__file__).with_name("reference_worker.py")), *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return Timing(**json.loads(output.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference_python", help="a Python with reference-requirements.txt")
    parser.add_argument("--game", default="leduc_poker")
    parser.add_argument("--batch-size", type=int, default=512)
    parser.add_argument("--seconds", type=float, default=10, help="for each side, in each round")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()

    game = rnad_core.make_game(given.game)
    keys = {"learner": "rnad", "variant": "published", "batch_size": given.batch_size}
    trainer = Trainer(game, resolve_run(keys | {"updates": 10**7}, game.info))
    ratios = []
    for _ in range(given.rounds):
        theirs = time_reference(
            given.reference_python, given.game, given.batch_size, game.info.longest, given.seconds
        )
        ours = time_ours(trainer, given.seconds)
        ratios.append(ours.speed / theirs.speed)
        print(f"reference {theirs} | ours {ours} | {ratios[-1]:.1f} times", flush=True)
    print(f"median: {statistics.median(ratios):.1f} times the reference")


if __name__ == "__main__":
    main()
