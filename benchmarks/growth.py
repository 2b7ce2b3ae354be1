"""What ten times the batch, the updates or the collected games cost. Compilation is left out."""

import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import rnad_core
from pipeline.collect import collect
from pipeline.study.loading import load_study
from pipeline.study.params_file import to_yaml
from rnad_core.bench import time_updates
from rnad_core.learners.catalog import resolve_run
from rnad_core.training.loop import Trainer

GAME = "junqi(board=tiny)"
BATCH, UPDATES, EPISODES = 64, 300, 2_000


def trainer_of(batch: int) -> Trainer:
    game = rnad_core.make_game(GAME)
    keys = {"learner": "rnad", "updates": 10**6, "batch_size": batch, "unroll": 16}
    return Trainer(game, resolve_run(keys | {"network": {"hidden": [64, 64]}}, game.info))


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def for_updates(times: int) -> float:
    trainer = trainer_of(BATCH)
    seconds = seconds_of(trainer.advance, trainer.advance(trainer.start(0), 1), times * UPDATES)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"  peak memory after {times * UPDATES:,} updates: {peak >> 10:,} MiB")
    return seconds


def for_batch(times: int) -> float:
    trainer = trainer_of(times * BATCH)
    timing, _ = time_updates(trainer, trainer.advance(trainer.start(0), 1), 4.0)
    return timing.seconds / timing.updates


def for_episodes(times: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        params = Path(folder, "params.yaml")
        games = {"g": {"name": GAME, "collect": {"episodes": times * EPISODES}}}
        runs = {"r": {"game": "g", "learner": "rnad", "updates": 1}}
        params.write_text(to_yaml({"seeds": [0], "games": games, "runs": runs}))
        study = load_study(params)
        collect(study, "g")
        return seconds_of(collect, study, "g")


def main() -> None:
    for name, cost in {"updates": for_updates, "batch": for_batch, "games": for_episodes}.items():
        small, large = cost(1), cost(10)
        print(f"ten times the {name}: {small:.3g} s, then {large:.3g} s: {large / small:.1f} times")


if __name__ == "__main__":
    main()
