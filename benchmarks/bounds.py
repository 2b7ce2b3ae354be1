"""How much of the exact NashConv the learned best response finds, for weak and trained agents.

The trained agent is a preset's run, and the weak one is that run at a twentieth of its budget.
The bound has the defaults of `rnad exploit --learned`.
"""

import argparse
import time

import rnad_core
from pipeline.study.loading import load_study
from pipeline.study.scaffold import presets
from rnad_core.exploiter import Exploiter, ExploitSettings

RUNS = {
    "leduc_rnad": "leduc",
    "liars_dice_rnad": "liars-dice",
    "ttt_rnad": "phantom",
    "hex_rnad": "phantom",
}


def measure(name: str, seed: int) -> None:
    study = load_study(presets()[RUNS[name]])
    run = study.runs[name]
    game = rnad_core.make_game(study.games[run.game].name)
    keys = {key: x for key, x in run.given.items() if key != "game"}
    exploiter = Exploiter(game, ExploitSettings(seed=seed))
    budget = "decisions" if run.settings.decisions else "updates"
    for label, divisor in (("weak", 20), ("trained", 1)):
        agent = rnad_core.train(game, seed=seed, **keys | {budget: keys[budget] // divisor})
        exact, started, used = rnad_core.nash_conv(game, agent), time.time(), time.process_time()
        value, low, high, *_ = exploiter(agent)
        print(
            f"{game.info.name}, {label}: {value:.4f} ({low:.4f} to {high:.4f}) of {exact:.4f}, "
            f"{value / exact:.0%}, in {time.time() - started:.0f} s "
            f"({time.process_time() - used:.0f} s of CPU time)",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=list(RUNS))
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for name in given.runs:
        measure(name, given.seed)
