"""Times the R-NaD of `ntu-agents/nashpg`, which must be on the Python path.

Its own `main` trains, with one epoch, layers 256 wide, and neither logs nor checkpoints.
"""

import contextlib
import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any
from unittest import mock

import jax
from omegaconf import OmegaConf

GAMES = {"leduc_poker": "leduc_poker", "phantom_ttt": "phantom_tic_tac_toe_classic"}
UPDATES_A_CALL, WARM_CALLS = 10, 2


def main(game: str, seconds: float) -> None:
    sys.modules["train.loggers"] = mock.Mock()
    rnad, mlp = map(importlib.import_module, ("train.rnad", "agents.mlp_agent"))
    vars(mlp)["MLP_DIM"] = 256
    algorithm = OmegaConf.load(Path(str(rnad.__file__)).parents[1] / "conf/algorithm/rnad.yaml")
    algorithm.num_epoch, ends = 1, []
    config = {
        "seed": 0,
        "algorithm": algorithm,
        "env": {"env_name": GAMES[game]},
        "agent": {"agent_name": GAMES[game]},
        "logging": {"log_interval": UPDATES_A_CALL, "save_interval": 0},
    }

    def note_time(state: Any, *_: object) -> None:
        jax.block_until_ready(state.key)
        ends.append(time.perf_counter())
        if len(ends) > WARM_CALLS and ends[-1] - ends[WARM_CALLS - 1] > seconds:
            raise TimeoutError

    vars(rnad)["log_metrics"] = note_time
    with contextlib.suppress(TimeoutError):
        rnad.main(OmegaConf.create(config))
    updates = UPDATES_A_CALL * (len(ends) - WARM_CALLS)
    timing = {
        "seconds": ends[-1] - ends[WARM_CALLS - 1],
        "updates": updates,
        "decisions": updates * algorithm.num_envs * algorithm.num_steps,
    }
    print(json.dumps(timing))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
