"""Kills each stage of a small study at seeded random moments, and compares what comes out.

After each SIGKILL the same command runs again, and every file in `artifacts/` and `reports/` must
then equal that of a run that was never stopped.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PARAMS = """\
seeds: [0, 1]
games:
  kuhn: {name: kuhn_poker, collect: {episodes: 20000}}
runs:
  kuhn_rnad: {game: kuhn, learner: rnad, updates: 2000, checkpoint_every: 100, log_every: 100}
gates:
  - {run: kuhn_rnad, metric: nash_conv, max: 0.1}
"""
STAGES = ["check --stamp --quiet", "collect", "train", "evaluate", "report", "track", "gate"]
TURNS = [*STAGES, "train", "train", "collect"]


def start(stage: str, study: Path) -> subprocess.Popen[bytes]:
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_TRACKING_URI": ""}
    command = [sys.executable, "-m", "pipeline", *stage.split()]
    return subprocess.Popen(
        command, cwd=study, env=os.environ | quiet, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def finish(stage: str, study: Path) -> float:
    """The seconds that it took."""
    started, process = time.monotonic(), start(stage, study)
    said = process.communicate()[0].decode()
    if process.returncode:
        sys.exit(f"{stage} failed:\n{said}")
    return time.monotonic() - started


def results(study: Path) -> dict[Path, bytes]:
    files = (x for folder in ("artifacts", "reports") for x in (study / folder).rglob("*"))
    return {file.relative_to(study): file.read_bytes() for file in files if file.is_file()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    rng, failures = random.Random(given.seed), 0
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch) / "étude 1"
        study.mkdir()
        (study / "params.yaml").write_text(PARAMS)
        seconds, wanted = {}, {}
        for stage in STAGES:
            shutil.copytree(study, Path(scratch) / stage)
            seconds[stage], wanted[stage] = finish(stage, study), results(study)
        for number in range(given.kills):
            stage, was_running = TURNS[number % len(TURNS)], False
            while not was_running:
                shutil.rmtree(study)
                shutil.copytree(Path(scratch) / stage, study)
                # The first part of a stage is only imports.
                moment, process = rng.uniform(0.3, 1) * seconds[stage], start(stage, study)
                try:
                    process.communicate(timeout=moment)
                    seconds[stage] = moment
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.communicate()
                    was_running = True
            finish(stage, study)
            differing = {str(name) for name, _ in results(study).items() ^ wanted[stage].items()}
            failures += bool(differing)
            verdict = f"DIFFERENT in {', '.join(sorted(differing))}" if differing else "same"
            print(f"{stage.split()[0]:9} killed at {moment:5.2f} s: {verdict}", flush=True)
    print(f"{given.kills - failures} of {given.kills} ended in the same bytes")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
