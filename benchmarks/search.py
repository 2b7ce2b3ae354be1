"""What search with hidden information gains against its own network, and what it adds to NashConv.

In a small game both figures are exact. The trained agent is a preset's run, and the weak one is
that run at a twentieth of its budget. On Junqi, the shipped agent plays sampled games.
"""

import argparse
import tempfile
import time
from pathlib import Path

import rnad_core
from pipeline.study.loading import load_study
from pipeline.study.scaffold import presets
from rnad_core.evaluation.matches import exact_round_robin

PRESETS = {"leduc_rnad": "leduc", "liars_dice_rnad": "liars-dice"}


def exact(name: str, seeds: list[int], sizes: list[int], folder: Path) -> None:
    study = load_study(presets()[PRESETS[name]])
    run = study.runs[name]
    game = rnad_core.make_game(study.games[run.game].name)
    keys = {key: x for key, x in run.given.items() if key != "game"}
    for label, updates in (("trained", keys["updates"]), ("weak", keys["updates"] // 20)):
        for seed in seeds:
            path = folder / (f"{name}-{seed}" if label == "trained" else f"{name}-weak-{seed}")
            if not path.exists():
                rnad_core.train(game, seed=seed, save_to=path, **keys | {"updates": updates})
            agents = {f"+{x}": rnad_core.make_agent(path, game, simulations=x) for x in sizes}
            found = exact_round_robin(game, agents | {"network": rnad_core.load_agent(path)})
            own = found.exploitations["network"].nash_conv
            figures = (
                f"{x} has {found.exploitations[x].nash_conv:.4f} and gains "
                f"{found.meetings[x, 'network'].result().mean_return:+.4f}"
                for x in agents
            )
            print(f"{name}, {label}, seed {seed}: NashConv {own:.4f}", *figures, sep="; ")


def junqi(seeds: list[int], sizes: list[int], games: int) -> None:
    game = rnad_core.make_game("junqi(moves=whole)")
    network = rnad_core.make_agent("trained", game)
    for size in sizes:
        search = rnad_core.make_agent("trained", game, simulations=size)
        for seed in seeds:
            started = time.process_time()
            result = rnad_core.match(game, search, network, games=games, seed=seed)
            wins, draws, losses = (round(games * x) for x in (result.win, result.draw, result.loss))
            print(
                f"junqi, +{size}, seed {seed}: {wins} wins, {draws} draws, {losses} losses, "
                f"in {time.process_time() - started:.0f} s of CPU time"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=[*PRESETS, "junqi"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--simulations", type=int, nargs="+", help="64 and 1024; on Junqi, 64")
    parser.add_argument("--games", type=int, default=64, help="of Junqi, for each seed")
    parser.add_argument("--keep", type=Path, help="a folder of agents, as for preset_runs.py")
    given = parser.parse_args()
    if given.run == "junqi":
        junqi(given.seeds, given.simulations or [64], given.games)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sizes = given.simulations or [64, 1024]
            exact(given.run, given.seeds, sizes, given.keep or Path(scratch))
