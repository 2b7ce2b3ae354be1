"""The time of an update here, against that of another checkout, as `rnad bench` measures it.

    git worktree add ../before REVISION
    python benchmarks/side_by_side.py ../before kuhn_poker leduc_poker

A shared machine's speed drifts by more than most changes are worth. So each side keeps one process,
the two take short turns, and the result is the median of the turns' ratios.
"""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

WORKER = """
import dataclasses, sys
from rnad_core import make_game
from rnad_core.bench import time_updates
from rnad_core.learners.catalog import resolve_run
from rnad_core.training.loop import Trainer

game = make_game(sys.argv[1])
settings = resolve_run({"learner": "rnad", "updates": 10_000}, game.info)
endless = dict.fromkeys(("updates", "log_every", "checkpoint_every"), 10**9)
trainer = Trainer(game, dataclasses.replace(settings, **endless))
progress = trainer.advance(trainer.start(0), 1)
for seconds in sys.stdin:
    timing, progress = time_updates(trainer, progress, float(seconds))
    print(timing.seconds / timing.updates, flush=True)
"""


def start(checkout: Path, game: str) -> "subprocess.Popen[str]":
    command = [sys.executable, "-P", "-c", WORKER, game]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)


def turn(worker: "subprocess.Popen[str]", seconds: float) -> float:
    assert worker.stdin and worker.stdout
    print(seconds, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("games", nargs="+")
    parser.add_argument("--turns", type=int, default=21)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each turn")
    given = parser.parse_args()
    for game in given.games:
        with start(given.other, game) as other, start(Path(__file__).parents[1], game) as here:
            pairs = [
                (turn(other, given.seconds), turn(here, given.seconds))
                for _ in range(given.turns + 1)
            ][1:]
        before, now = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
        low, middle, high = statistics.quantiles(new / old for old, new in pairs)
        print(
            f"{game}: {before:.2f} ms there, {now:.2f} ms here; "
            f"ratio {middle:.3f}, quartiles {low:.2f} to {high:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
