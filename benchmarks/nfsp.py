"""Our NFSP beside OpenSpiel's on Leduc, at equal games. Theirs needs `pip install torch dm-tree`.

Theirs has the settings of its example `nfsp_leduc_pytorch.py`, and ours has its defaults.
"""

import argparse
import time
from typing import Any

import numpy as np
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms import exploitability
from open_spiel.python.pytorch import nfsp

import rnad_core

_EXAMPLE = {
    "hidden_layers_sizes": [128],
    "reservoir_buffer_capacity": 2_000_000,
    "replay_buffer_capacity": 200_000,
    "anticipatory_param": 0.1,
    "update_target_network_every": 19_200,
    "discount_factor": 1.0,
    "epsilon_decay_duration": 20_000_000,
    "epsilon_start": 0.06,
    "epsilon_end": 0.001,
}
_BATCH = 64


def theirs(games: int, seed: int) -> float:
    np.random.seed(seed)
    table = rl_environment.Environment("leduc_poker")
    table.seed(seed)
    sizes = table.observation_spec()["info_state"][0], table.action_spec()["num_actions"]
    seats = [nfsp.NFSP(seat, *sizes, seed=2 * seed + seat, **_EXAMPLE) for seat in range(2)]
    for _ in range(games):
        step = table.reset()
        while not step.last():
            step = table.step([seats[step.current_player()].step(step).action])
        for seat in seats:
            seat.step(step)
    average = policy.TabularPolicy(table.game)
    for row, state in enumerate(average.states):
        table.set_state(state)
        seat = seats[state.current_player()]
        with seat.temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            shares = seat.step(table.get_time_step(), is_evaluation=True).probs
        average.action_probability_array[row] = shares
    return float(exploitability.nash_conv(table.game, average))


def ours(games: int, seed: int) -> float:
    game: Any = rnad_core.make_game("leduc_poker")
    agent = rnad_core.train(game, "nfsp", updates=games // _BATCH, batch_size=_BATCH, seed=seed)
    return float(rnad_core.nash_conv(game, agent))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=256_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    given = parser.parse_args()
    for seed in given.seeds:
        for side in (ours, theirs):
            started, found = time.process_time(), side(given.games, seed)
            took = time.process_time() - started
            print(f"{side.__name__}, seed {seed}: NashConv {found:.3f}, {took:.0f} s", flush=True)
