"""Decisions in a second, here and in the R-NaD of `ntu-agents/nashpg`, which is all JAX too.

Both sides play 64 games of 64 steps for each update, learn from them once with Adam, and have two
MLPs of 3 × 256. Ours is the published algorithm, with the target network and the second anchor that
NashPG leaves out. Both may use every core, and compiling is left out.
"""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path

import rnad_core
from rnad_core.bench import Timing, time_updates
from rnad_core.learners.catalog import resolve_run
from rnad_core.training.loop import Trainer

KEYS = {
    **{"learner": "rnad", "variant": "published", "updates": 10**7, "batch_size": 64, "unroll": 64},
    "network": {"hidden": [256] * 3, "shared_torso": False},
}


def time_theirs(python: str, checkout: Path, game: str, seconds: float) -> Timing:
    command = [python, "-P", str(Path(__file__).with_name("nashpg_worker.py")), game, str(seconds)]
    variables = os.environ | {"PYTHONPATH": str(checkout), "TQDM_DISABLE": "1"}
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=variables).stdout
    return Timing(**json.loads(output.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="of NashPG")
    parser.add_argument("python", help="a Python that has its requirements")
    parser.add_argument("games", nargs="+", choices=["leduc_poker", "phantom_ttt"])
    parser.add_argument("--seconds", type=float, default=5, help="for each side, in each round")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    for name in given.games:
        game = rnad_core.make_game(name)
        trainer = Trainer(game, resolve_run(KEYS, game.info))
        progress, ratios = trainer.advance(trainer.start(seed=0), 20), []
        for _ in range(given.rounds):
            theirs = time_theirs(given.python, given.checkout, name, given.seconds)
            ours, progress = time_updates(trainer, progress, given.seconds)
            ratios.append(ours.speed / theirs.speed)
            print(f"NashPG {theirs.speed:,.0f}, ours {ours.speed:,.0f}: {ratios[-1]:.2f} times")
        print(f"{name}: the median is {statistics.median(ratios):.2f} times NashPG")


if __name__ == "__main__":
    main()
