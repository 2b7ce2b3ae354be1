"""Gives each learner of the presets kuhn, leduc, liars-dice and goofspiel the same `rnad sweep`.

Each gets six trials on seed 1000: two learning rates, and three strengths of its own regulariser.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from pipeline.study.params_file import read_yaml, to_yaml
from pipeline.study.scaffold import presets

RATES = [3e-3, 1e-2]
REGULARISERS = {"rnad_short": "uniform_penalty", "ppo": "entropy_bonus", "mmd": "magnet_weight"}
STRENGTHS = {
    "kuhn": ([0.002, 0.008, 0.016], [0.05, 0.2, 0.4]),
    "leduc": ([0.004, 0.016, 0.032], [0.05, 0.2, 0.4]),
    "liars-dice": ([0.0125, 0.025, 0.05], [0.1, 0.2, 0.4]),
    "goofspiel": ([0.005, 0.01, 0.02], [0.4, 0.8, 1.6]),
}
"""R-NaD's, and its rivals'. They differ in scale, since R-NaD does not normalise its advantages."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=list(STRENGTHS))
    given = parser.parse_args()
    for preset in given.presets:
        params = read_yaml(presets()[preset])
        (game,), (ours, theirs) = params["games"], STRENGTHS[preset]
        with tempfile.TemporaryDirectory() as study:
            Path(study, "params.yaml").write_text(to_yaml(params))
            rnad = [sys.executable, "-m", "pipeline"]
            subprocess.run([*rnad, "collect"], cwd=study, check=True)
            for learner, key in REGULARISERS.items():
                space = {"learning_rate": RATES, key: ours if learner == "rnad_short" else theirs}
                sweep = {"run": f"{game}_{learner}", "space": space}
                Path(study, "sweep.yaml").write_text(to_yaml(sweep))
                command = [*rnad, "sweep", "sweep.yaml", "--no-tracking", "--json"]
                done = subprocess.run(command, cwd=study, check=True, stdout=subprocess.PIPE)
                for trial in json.loads(done.stdout)["trials"]:
                    print(
                        sweep["run"],
                        *(trial[x] for x in ("learning_rate", key, "nash_conv")),
                        flush=True,
                    )


if __name__ == "__main__":
    main()
