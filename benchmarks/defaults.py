"""R-NaD given only the game and a budget: how much of uniform's NashConv it removes."""

import argparse
import time

import rnad_core

TUNED_ON = [
    "kuhn_poker",
    "leduc_poker",
    "phantom_ttt",
    "dark_hex(board_size=3)",
    "battleship(board_width=2,board_height=2,ship_sizes=[1],ship_values=[1],num_shots=3)",
    "oshi_zumo(coins=5,size=1,horizon=5)",
]
UNSEEN = [
    "dark_hex(board_size=2)",
    "dark_hex(num_rows=2,num_cols=3,gameversion=adh)",
    "oshi_zumo(coins=5,size=1,min_bid=1)",
    "liars_dice(dice_sides=4,bidding_rule=reset-quantity)",
    "blotto(coins=6,fields=3)",
    "tic_tac_toe",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=[*TUNED_ON, *UNSEEN])
    parser.add_argument("--decisions", type=float, default=1e7)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for name in given.games:
        started, game = time.perf_counter(), rnad_core.make_game(name)
        agent = rnad_core.train(game, decisions=given.decisions, seed=given.seed)
        seconds = time.perf_counter() - started
        before, after = (
            rnad_core.nash_conv(game, x) for x in (rnad_core.make_agent("uniform", game), agent)
        )
        cut = f"{before:.3f} to {after:.4f}, a cut of {1 - after / before:.1%}"
        print(f"{name}: {cut}, in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
