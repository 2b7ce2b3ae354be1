"""Decisions in a second of CPU time, in our training and OpenSpiel 1.5's. `make benchmark` runs it.

Both run the published algorithm with an MLP of 256 × 256, and compilation is left out of both. The
reference's trajectories are as long as the longest game and no longer, which is its best case.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import rnad_core
from rnad_core.bench import Timing, time_updates
from rnad_core.learners.catalog import resolve_run
from rnad_core.training.loop import Trainer


def describe(timing: Timing) -> str:
    each = 1000 * timing.seconds / timing.updates
    return f"{timing.speed:9,.0f} decisions/s, {each:6.1f} ms/update"


def time_reference(python: str, *arguments: object) -> Timing:
    worker = Path(__file__).with_name("reference_worker.py")
    command = [python, "-W", "ignore", str(worker), *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return Timing(**json.loads(output.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference_python", help="a Python with reference-requirements.txt")
    parser.add_argument("--game", default="leduc_poker")
    parser.add_argument("--batch-size", type=int, default=512)
    parser.add_argument("--seconds", type=float, default=10, help="for each side, in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--precision", default="float32", help="of our network's arithmetic")
    given = parser.parse_args()

    game = rnad_core.make_game(given.game)
    keys = {"learner": "rnad", "variant": "published", "batch_size": given.batch_size}
    keys |= {"network": {"precision": given.precision}, "updates": 10**7}
    trainer = Trainer(game, resolve_run(keys, game.info))
    progress, ratios = trainer.advance(trainer.start(seed=0), 20), []
    for _ in range(given.rounds):
        theirs = time_reference(
            given.reference_python, given.game, given.batch_size, game.info.longest, given.seconds
        )
        used = time.process_time()
        ours, progress = time_updates(trainer, progress, given.seconds)
        ours = ours._replace(seconds=time.process_time() - used)
        ratios.append(ours.speed / theirs.speed)
        print(f"reference {describe(theirs)} | ours {describe(ours)} | {ratios[-1]:.1f} times")
    print(f"median: {statistics.median(ratios):.1f} times the reference")


if __name__ == "__main__":
    main()
