"""Trains runs of a preset without DVC, and prints each seed's result and CPU time.

The weights are those that the preset's study would get on the same number of cores. The result is
the exact NashConv if the game has one, and otherwise a match against each baseline.
"""

import argparse
import time
from pathlib import Path

import rnad_core
from pipeline.study.loading import load_study
from pipeline.study.scaffold import presets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", choices=presets())
    parser.add_argument("runs", nargs="+", help="not cloning, nor a run that names another run")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--updates", type=int, help="in place of the preset's")
    parser.add_argument("--games", type=int, default=1_000, help="of each match")
    parser.add_argument("--keep", type=Path, help="a folder for the checkpoints")
    given = parser.parse_args()
    study = load_study(presets()[given.preset])
    for name in given.runs:
        entry = study.games[study.runs[name].game]
        game = rnad_core.make_game(entry.name)
        keys = {key: x for key, x in study.runs[name].given.items() if key != "game"}
        keys |= {"updates": given.updates} if given.updates else {}
        for seed in given.seeds:
            folder, started = given.keep and given.keep / f"{name}-{seed}", time.process_time()
            agent = rnad_core.train(game, seed=seed, save_to=folder, **keys)
            results = [f"trained in {time.process_time() - started:.0f} s of CPU time"]
            if game.info.solvable:
                results.append(f"NashConv {rnad_core.nash_conv(game, agent):.4f}")
            else:
                for baseline in entry.evaluate.baselines or ():
                    rival = rnad_core.make_agent(baseline, game)
                    result = rnad_core.match(game, agent, rival, games=given.games)
                    results.append(f"{baseline}: wins {result.win:.1%}, loses {result.loss:.1%}")
            print(f"{name}, seed {seed}", *results, sep="; ", flush=True)


if __name__ == "__main__":
    main()
