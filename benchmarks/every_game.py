"""Tries a few updates on every two-player zero-sum OpenSpiel game, at its default parameters.

Each game must train, or be refused with a reason. Anything else is a failure, and exits 1.
"""

import argparse
import collections
import sys
import time

import jax
import numpy as np

import rnad_core
from rnad_core.games.openspiel.loading import constant_sum_names


def attempt(name: str) -> tuple[str, str]:
    try:
        game = rnad_core.make_game(name)
    except rnad_core.RnadError as refusal:
        return "refused", str(refusal)
    # Games that are all truncated before any reward teach nothing, so they get a longer try.
    for decisions in (64, 1_000):
        agent = rnad_core.train(game, updates=3, batch_size=8, max_decisions=decisions)
        # The policy's last layer starts at zero.
        if np.any(agent.weights["policy"]["head"]["kernel"]):
            return "trained", "compiled" if game.info.tabulated else "on the host"
    return "FAILED", "the policy did not move"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", help="only these")
    counts: collections.Counter[str] = collections.Counter()
    for name in parser.parse_args().games or constant_sum_names():
        started = time.monotonic()
        try:
            outcome, detail = attempt(name)
        except Exception as error:
            outcome, detail = "FAILED", repr(error)
        counts[f"{outcome} {detail}" if outcome == "trained" else outcome] += 1
        print(f"{name:24} {time.monotonic() - started:4.0f} s  {outcome}: {detail}", flush=True)
        jax.clear_caches()
    print(
        f"{counts.total()} games:", ", ".join(f"{n} {what}" for what, n in sorted(counts.items()))
    )
    sys.exit(1 if counts["FAILED"] else 0)


if __name__ == "__main__":
    main()
