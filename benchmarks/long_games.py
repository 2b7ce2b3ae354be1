"""What each of R-NaD's options for long games is worth, on Junqi's mid board.

Each agent has one option turned off, and plays the whole recipe's agents of the other seeds.
"""

import argparse
import time
from typing import Any

import numpy as np

import rnad_core
from rnad_core.agents.base import Agent

CHANGES: dict[str, dict[str, Any]] = {
    "the recipe": {},
    "no draw penalty": {"draw_penalty": 0},
    "no discount": {"discount": 1},
    "one lambda": {"critic_lambda": None},
    "no random placements": {"deployment_exploration": 0},
    "no credit for layouts": {"deployment_games": 0},
    "every advantage": {"advantage_share": 1},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101], help="two or more")
    parser.add_argument("--updates", type=int, default=500)
    parser.add_argument("--only", choices=CHANGES, nargs="+", default=list(CHANGES))
    given = parser.parse_args()
    game = rnad_core.make_game("junqi(board=mid, moves=whole)")
    whole: dict[int, Agent] = {}
    for name in dict.fromkeys(["the recipe", *given.only]):
        keys = {"updates": given.updates, "log_every": given.updates // 5} | CHANGES[name]
        agents: dict[int, Agent] = {}
        decided, started = [], time.monotonic()
        for seed in given.seeds:
            rows: list[dict[str, float]] = []
            agents[seed] = rnad_core.train(game, seed=seed, on_metrics=rows.append, **keys)
            decided.append(f"{rows[-1]['decided_share']:.0%}")
        seconds, whole, scores = time.monotonic() - started, whole or agents, []
        for seed, agent in agents.items():
            rivals = (rival for other, rival in whole.items() if other != seed)
            results = [rnad_core.match(game, agent, rival, games=1_000) for rival in rivals]
            scores.append(f"{np.mean([x.win + x.draw / 2 for x in results]):.0%}")
        print(f"{name:22} scores", *scores, "decided", *decided, f"{seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
