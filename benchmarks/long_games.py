"""What each of R-NaD's options for long games is worth, on Junqi's mid board.

Each agent has one option changed. Results between two Junqi agents are far from transitive, so
every agent plays all the others. A change's interval comes from the spread between its seeds.
"""

import argparse
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import rnad_core

CHANGES: dict[str, dict[str, Any]] = {
    "none": {},
    "no draw penalty": {"draw_penalty": 0},
    "no discount": {"discount": 1},
    "no random placements": {"deployment_exploration": 0},
    "no credit for layouts": {"deployment_games": 0},
    "no lag": {"actor_lag": 0},
    "no advantage filtering": {"advantage_share": 1},
    "random moves": {"exploration": 0.25},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keep", type=Path, help="a folder for the checkpoints, which are reused")
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102, 103, 104])
    parser.add_argument("--updates", type=int, default=500)
    parser.add_argument("--games", type=int, default=200, help="of each pair")
    given = parser.parse_args()
    game = rnad_core.make_game("junqi(board=mid, moves=whole)")

    agents = []
    for name, seed in itertools.product(CHANGES, given.seeds):
        folder = given.keep / f"{name}-{given.updates}-{seed}".replace(" ", "_")
        if not folder.exists():
            rnad_core.train(game, seed=seed, updates=given.updates, save_to=folder, **CHANGES[name])
        agents.append(rnad_core.make_agent(str(folder), game))

    percentages = np.zeros((2, len(agents)))
    for seed, (one, other) in enumerate(itertools.combinations(range(len(agents)), 2)):
        result = rnad_core.match(game, agents[one], agents[other], games=given.games, seed=seed)
        percentages[:, one] += result.win + result.draw / 2, result.draw
        percentages[:, other] += result.loss + result.draw / 2, result.draw
    scores, draws = 100 / (len(agents) - 1) * percentages.reshape(2, len(CHANGES), -1)

    for name, score, drawn in zip(CHANGES, scores, draws, strict=True):
        low, high = stats.ttest_ind(score, scores[0], equal_var=False).confidence_interval()
        gain = f"{score.mean() - scores[0].mean():+.1f} ({low:+.1f} to {high:+.1f})"
        print(f"{name:22} scores {score.round(1)}, gains {gain}, draws {drawn.mean():.1f}%")


if __name__ == "__main__":
    main()
