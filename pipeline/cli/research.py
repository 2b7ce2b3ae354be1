"""The subcommands that question a study: a better setting, the same bytes, and the speed."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipeline.cli import options
from pipeline.cli.terminal import print_table
from rnad_core.errors import RnadError


def sweep(
    file: Annotated[Path, Argument(help="The sweep's YAML file.")],
    params: options.ParamsFile = options.PARAMS,
    tracking: options.Tracking = True,
    as_json: options.AsJson = False,
) -> None:
    """Search a run's settings, by grid or with TPE."""
    from pipeline.sweep.command import command_for
    from pipeline.sweep.search import as_row, search
    from pipeline.sweep.space import load_sweep

    study = options.open_study(params)
    plan = load_sweep(file, study)
    outcome = search(study, plan, file.stem, tracking=tracking)
    rows = [as_row(trial, plan) for trial in outcome.ranking]
    command = outcome.best and command_for(params, study.runs[plan.run], outcome.best.point)
    if as_json:
        options.print_json({"trials": rows, "command": command, "folder": str(outcome.folder)})
    else:
        print_table(list(rows[0]), [row.values() for row in rows])
        if command:
            print(f"\nThe trials are in {outcome.folder}. To apply the best:\n{command}")
    if not command:
        raise RnadError("no trial ran to its end; see the notes, and change the space")


def verify(
    runs: options.Runs = None,
    params: options.ParamsFile = options.PARAMS,
    as_json: options.AsJson = False,
) -> None:
    """Do the work again elsewhere, and compare every byte."""
    from pipeline import verify as check

    study = options.open_study(params)
    found, changes = check.verify(study, study.runs_named(runs), with_reports=not runs)
    if as_json:
        where = {"file": found and str(found.file), "update": found and found.update}
        options.print_json({"identical": not found, **where, "changes": changes})
    elif not found:
        print("identical" + (f", though {'; '.join(changes)}" if changes else ""))
    if found:
        update = "" if found.update is None else f", at update {found.update}"
        cause = "; ".join(changes) or "the code, versions and device are as recorded"
        raise RnadError(f"the first difference is in {found.file}{update}; {cause}")


def bench(
    game: options.GameName = "leduc_poker",
    learner: Annotated[str, Option(help="Any learner that suits the game.")] = "rnad",
    network: Annotated[str | None, Option(help="A kind of network.")] = None,
    batch_size: Annotated[int | None, Option(help="Games for each update.")] = None,
    keys: Annotated[
        str, Option(help="Other keys of a run, as in 'unroll: 8, network: {hidden: [64]}'.")
    ] = "",
    seconds: Annotated[float, Option(min=0, max=3_600, help="For each timing.")] = 3.0,
    as_json: options.AsJson = False,
) -> None:
    """Measure how fast a learner trains on this machine."""
    from pipeline.study.params_file import parse_yaml
    from rnad_core.bench import bench as measure
    from rnad_core.catalog.games import make_game
    from rnad_core.learners.catalog import resolve_run
    from rnad_core.settings import lower_keys

    given = lower_keys(parse_yaml(f"{{{keys}}}", "--keys"))
    given |= {} if batch_size is None else {"batch_size": batch_size}
    if network:
        given["network"] = lower_keys(given.get("network"), "network") | {"kind": network}
    played = make_game(game)
    settings = resolve_run({"learner": learner, "updates": 10_000} | given, played.info)
    found = measure(played, settings, seconds)
    if as_json:
        options.print_json(found._asdict())
        return
    playing, each = found.play_decisions_per_second, 1e3 * found.seconds_per_update
    useful, peak = found.useful_flops / 1e9, found.matmul_flops / 1e9
    lines = {
        "play alone": f"{playing:,.0f} decisions/s" if playing else "none",
        "whole updates": f"{found.decisions_per_second:,.0f} decisions/s, {each:,.2f} ms each",
        "compiling": f"{found.compile_seconds:.1f} s",
        "peak memory": f"{found.peak_memory_bytes / 2**20:,.0f} MiB",
        "useful work": f"{useful:,.1f} GFLOP/s",
        "matrix product": f"{peak:,.0f} GFLOP/s, so the share is {found.share_of_matmul:.0%}",
    }
    print(f"{settings.learner} with {settings.network.kind} on {played.info.name}, {found.device}")
    print("\n".join(f"  {name:16}{figure}" for name, figure in lines.items()))


COMMANDS = (sweep, verify, bench)
