"""Checks the GPU path in under ten minutes. Without a GPU it runs small, on the CPU.

1. Training agrees with the CPU's: the first gradient, the policy after 30 updates across changes
   of anchor, and the NashConv of a whole run.
2. Two runs with one seed give equal bytes, with and without XLA's deterministic flags.
   Eight seeds side by side are timed against one.
3. Decisions a second and peak memory, by game, precision and batch size.
4. Some real training on the largest Junqi board, and its result against random play.

Each measurement has a process of its own, since XLA reads its flags once and a peak never falls.
Neither DVC nor MLflow is needed.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import time
from typing import Any

import jax
import numpy as np

import rnad_core
from rnad_core.bench import bench, time_updates
from rnad_core.learners.catalog import resolve_run
from rnad_core.training.loop import Trainer

DETERMINISTIC = "--xla_gpu_deterministic_ops=true --xla_gpu_autotune_level=0"
SMALL, LARGE = "junqi(board=tiny)", "junqi(moves=whole)"
TABLE_SECONDS = 200


def trainer_of(name: str, **keys: Any) -> Trainer:
    game = rnad_core.make_game(name)
    return Trainer(game, resolve_run({"learner": "rnad", "updates": 10**6, **keys}, game.info))


def agreement() -> dict[str, Any]:
    def first_update(device: str) -> np.ndarray:
        trainer = trainer_of("leduc_poker", device=device, variant="published")
        with jax.default_matmul_precision("highest"):
            adam = trainer.advance(trainer.start(0), 1).state.adam
        return np.concatenate([np.ravel(part) for part in jax.tree.leaves(adam.mu)])

    def trained(device: str, updates: int, **keys: Any) -> Any:
        return rnad_core.train(game, updates=updates, device=device, **keys)

    def early_policy(device: str) -> np.ndarray:
        # SOAP's axes are arbitrary while the gradients span few of them, so this takes Adam.
        with jax.default_matmul_precision("highest"):
            agent = trained(device, 30, optimizer="adam", learning_rate=1e-3, export="online")
            return np.asarray(agent.policy(game.views))

    game: Any = rnad_core.make_game("leduc_poker")
    cpu, other = first_update("cpu"), first_update("auto")
    gradient = float(np.abs(cpu - other).max() / np.abs(cpu).max())
    policy = float(np.abs(early_policy("cpu") - early_policy("auto")).mean())
    # Rounding soon changes which games are played, so whole runs agree only as two seeds do.
    ends = [rnad_core.nash_conv(game, trained(device, 2_000)) for device in ("cpu", "auto")]
    return {
        "gradient_difference": gradient,
        "policy_difference": policy,
        "nash_conv": ends,
        "passed": gradient < 1e-3 and policy < 1e-2 and max(ends) < 1.5 * min(ends),
    }


def repeat(updates: int) -> dict[str, Any]:
    trainer = trainer_of("leduc_poker")
    progress = trainer.advance(trainer.start(0), updates)
    content = b"".join(np.asarray(part).tobytes() for part in jax.tree.leaves(progress.state))
    speed = time_updates(trainer, progress, 1.0)[0].speed
    return {
        "sha256": hashlib.sha256(content).hexdigest()[:16],
        "decisions_per_second": round(speed),
    }


def seeds(count: int, updates: int) -> dict[str, Any]:
    trainer = trainer_of("leduc_poker")

    def seconds(count: int) -> float:
        compiled = trainer.advance_all(list(map(trainer.start, range(count))), 1)
        started = time.perf_counter()
        trainer.advance_all(compiled, updates)
        return round(time.perf_counter() - started, 3)

    return {"seconds_for_one": seconds(1), "seconds_for_all": seconds(count)}


def speed(name: str, precision: str, batch: int) -> dict[str, Any]:
    game = rnad_core.make_game(name)
    keys = {
        "learner": "rnad",
        "updates": 10**4,
        "batch_size": batch,
        "device": jax.default_backend(),
        "network": {"precision": precision},
    }
    found = bench(game, resolve_run(keys, game.info), 1.0)
    return {
        "decisions_per_second": round(found.decisions_per_second),
        "MiB": found.peak_memory_bytes >> 20,
    }


def training(name: str, batch: int, seconds: float) -> dict[str, Any]:
    trainer = trainer_of(name, batch_size=batch, export="online", device=jax.default_backend())
    _, progress = time_updates(trainer, trainer.advance(trainer.start(0), 1), seconds)
    game = rnad_core.make_game(name)
    result = rnad_core.match(
        game, trainer.export(progress), rnad_core.make_agent("uniform", game), games=512
    )
    return {"decisions": progress.decisions, "win": result.win, "loss": result.loss}


JOBS: dict[str, Any] = {
    "agreement": agreement,
    "repeat": repeat,
    "seeds": seeds,
    "speed": speed,
    "training": training,
}


def apart(*job: Any, flags: str = "") -> dict[str, Any]:
    settings = {"XLA_FLAGS": f"{os.environ.get('XLA_FLAGS', '')} {flags}".strip()}
    command = [sys.executable, __file__, "--job", json.dumps(job)]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    failure = {"failed": done.stderr.strip().splitlines()[-1:]}
    found = failure if done.returncode else json.loads(done.stdout.splitlines()[-1])
    print(" ", *job, "deterministic" * bool(flags), found, flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", help=argparse.SUPPRESS)
    if job := parser.parse_args().job:
        name, *arguments = json.loads(job)
        print(json.dumps(JOBS[name](*arguments)))
        return
    # This process must leave the GPU's memory to the others.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    is_small = jax.default_backend() == "cpu"
    print(
        "No GPU: a small run on the CPU, which checks only this script."
        if is_small
        else jax.devices()[0].device_kind
    )
    results = [apart("agreement")]
    for flags in ("", DETERMINISTIC)[is_small:]:
        results += [apart("repeat", 20 if is_small else 200, flags=flags) for _ in range(2)]
        is_repeatable = results[-1].get("sha256", 0) == results[-2].get("sha256", 1)
        print("  equal bytes:", is_repeatable)

    results.append(apart("seeds", 8, 20 if is_small else 200))

    names = ["leduc_poker", "phantom_ttt", LARGE]
    cells = [(x, p, b) for p in ("float32", "bfloat16") for b in (4_096, 512) for x in names]
    started = time.monotonic()
    for cell in [(SMALL, "bfloat16", 16)] if is_small else cells:
        if time.monotonic() - started > TABLE_SECONDS:
            print("  no time for", *cell)
        else:
            results.append(apart("speed", *cell))
    results.append(apart("training", *((SMALL, 16, 3) if is_small else (LARGE, 512, 60))))
    sys.exit(
        not (results[0].get("passed") and is_repeatable) or any("failed" in x for x in results)
    )


if __name__ == "__main__":
    main()
