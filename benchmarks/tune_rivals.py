"""Gives R-NaD, PPO and magnetic mirror descent the same `rnad sweep` on each game of a preset.

Each gets a grid on seed 1000, of learning rates and of strengths of its own regulariser.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.study.params_file import read_yaml, to_yaml
from pipeline.study.scaffold import presets


class Grid(NamedTuple):
    """The strengths differ in scale, since R-NaD does not normalise its advantages."""

    preset: str
    rnad: list[float]
    rivals: list[float]
    rates: tuple[float, ...] = (3e-3, 1e-2)
    """With none, each learner keeps the preset's."""


GRIDS = {
    "kuhn": Grid("kuhn", [0.002, 0.008, 0.016], [0.05, 0.2, 0.4]),
    "leduc": Grid("leduc", [0.004, 0.016, 0.032], [0.05, 0.2, 0.4]),
    "liars_dice": Grid("liars-dice", [0.0125, 0.025, 0.05], [0.1, 0.2, 0.4]),
    "goofspiel": Grid("goofspiel", [0.005, 0.01, 0.02], [0.4, 0.8, 1.6]),
    "ttt": Grid("phantom", [0.015, 0.035], [0.1, 0.25], (2e-3, 5e-3)),
    "hex": Grid("phantom", [0.008, 0.02], [0.08, 0.25], (5e-3,)),
    "abrupt_ttt": Grid("phantom-abrupt", [0.1, 0.14], [0.35, 0.7], ()),
}
"""By the game's name in its preset."""


def tune(game: str, grid: Grid) -> None:
    params: Any = read_yaml(presets()[grid.preset])
    ours = next(x for x in (f"{game}_rnad_short", f"{game}_rnad") if x in params["runs"])
    spaces = {
        ours: {"uniform_penalty": grid.rnad},
        f"{game}_ppo": {"entropy_bonus": grid.rivals},
        f"{game}_mmd": {"magnet_weight": grid.rivals},
    }
    with tempfile.TemporaryDirectory() as study:
        Path(study, "params.yaml").write_text(to_yaml(params))
        rnad = [sys.executable, "-m", "pipeline"]
        subprocess.run([*rnad, "collect", game], cwd=study, check=True)
        for run, strengths in spaces.items():
            space = {"learning_rate": list(grid.rates or [params["runs"][run]["learning_rate"]])}
            space |= strengths
            Path(study, "sweep.yaml").write_text(to_yaml({"run": run, "space": space}))
            command = [*rnad, "sweep", "sweep.yaml", "--no-tracking", "--json"]
            done = subprocess.run(command, cwd=study, check=True, stdout=subprocess.PIPE)
            for trial in json.loads(done.stdout)["trials"]:
                print(run, *(trial[x] for x in (*space, "nash_conv")), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(GRIDS))
    for game in parser.parse_args().games:
        tune(game, GRIDS[game])


if __name__ == "__main__":
    main()
