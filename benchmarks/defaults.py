"""The exact NashConv that a learner reaches when it is given only the game and a budget."""

import argparse
import time

import rnad_core


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="+")
    parser.add_argument("--learners", nargs="+", default=["rnad"])
    parser.add_argument("--decisions", type=float, default=1e7)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    given = parser.parse_args()
    for name in given.games:
        game = rnad_core.make_game(name)
        uniform = rnad_core.nash_conv(game, rnad_core.make_agent("uniform", game))
        print(f"{name}: uniform has NashConv {uniform:.3f}")
        for learner in given.learners:
            for seed in given.seeds:
                started = time.process_time()
                agent = rnad_core.train(game, learner, decisions=given.decisions, seed=seed)
                seconds, found = time.process_time() - started, rnad_core.nash_conv(game, agent)
                print(
                    f"  {learner}, seed {seed}: {found:.4f}, in {seconds:.0f} s of CPU time",
                    flush=True,
                )


if __name__ == "__main__":
    main()
