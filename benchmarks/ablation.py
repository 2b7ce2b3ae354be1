"""What each option of R-NaD's recipe is worth: NashConv with that one turned off."""

import argparse
from typing import Any

import rnad_core

BASES = {
    "leduc_poker": {"updates": 2_000, "batch_size": 2_048, "uniform_penalty": 0.008, "gap": 6.5},
    "liars_dice": {"updates": 1_500, "batch_size": 512, "uniform_penalty": 0.025},
}
CHANGES: dict[str, dict[str, Any]] = {
    "the recipe": {},
    "no critic": {"critic": "none"},
    "Adam": {"optimizer": "adam"},
    "no floor": {"force_floor": 0},
    "NeuRD's force": {"force": "neurd"},
    "no spring": {"spring": 0},
    "no exploration": {"exploration": 0},
    "no uniform penalty": {"uniform_penalty": 0},
    "no averaging": {"export": "online"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--game", choices=BASES, default="leduc_poker")
    parser.add_argument("--only", choices=CHANGES, nargs="+", default=list(CHANGES))
    given = parser.parse_args()
    game = rnad_core.make_game(given.game)
    for name in given.only:
        keys: dict[str, Any] = BASES[given.game] | CHANGES[name]
        agents = (rnad_core.train(game, seed=seed, **keys) for seed in given.seeds)
        print(f"{name:26}", *(f"{rnad_core.nash_conv(game, x):.3f}" for x in agents), flush=True)


if __name__ == "__main__":
    main()
