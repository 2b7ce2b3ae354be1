"""Times OpenSpiel 1.5's R-NaD for `speed.py`, which runs this in an environment of its own."""

import json
import sys
import time

from open_spiel.python.algorithms.rnad import rnad


def main(game: str, batch_size: int, longest: int, seconds: float) -> None:
    config = rnad.RNaDConfig(game_name=game, batch_size=batch_size, trajectory_max=longest)
    solver = rnad.RNaDSolver(config)
    for _ in range(2):
        solver.step()
    first_update, first_decision = solver.learner_steps, solver.actor_steps
    started, used = time.perf_counter(), time.process_time()
    while time.perf_counter() - started < seconds:
        logs = solver.step()
    logs["loss"].block_until_ready()
    timing = {
        "seconds": time.process_time() - used,
        "updates": solver.learner_steps - first_update,
        "decisions": solver.actor_steps - first_decision,
    }
    print(json.dumps(timing))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
