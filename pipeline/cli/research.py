"""The subcommands that question a study: is there a better setting, and does it reproduce?"""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import PARAMS, AsJson, ParamsFile, Runs, Tracking, print_json
from rnad_core.errors import RnadError


def sweep(
    file: Annotated[Path, typer.Argument(help="The sweep's YAML file.")],
    params: ParamsFile = PARAMS,
    tracking: Tracking = True,
    as_json: AsJson = False,
) -> None:
    """Search a run's settings, by grid or with TPE."""
    from pipeline.config import load_study
    from pipeline.sweep.search import as_row, search
    from pipeline.sweep.space import load_sweep
    from pipeline.terminal import print_table

    study = load_study(params)
    plan = load_sweep(file, study)
    outcome = search(study, plan, file.stem, tracking=tracking)
    rows = [as_row(trial, plan) for trial in outcome.ranking]
    if as_json:
        print_json({"trials": rows, "command": outcome.command, "folder": str(outcome.folder)})
    else:
        print_table(list(rows[0]), [[_cell(value) for value in row.values()] for row in rows])
        if outcome.command:
            print(f"\nThe trials are in {outcome.folder}. To apply the best:\n{outcome.command}")
    if not outcome.command:
        raise RnadError("no trial ran to its end; see the notes, and change the space")


def verify(runs: Runs = None, params: ParamsFile = PARAMS, as_json: AsJson = False) -> None:
    """Do the work again elsewhere, and compare every byte."""
    from pipeline import verify as check
    from pipeline.config import load_study
    from pipeline.study import choose

    study = load_study(params)
    found, changes = check.verify(study, choose(study.runs, runs, "run"), with_reports=not runs)
    if as_json:
        where = {"file": found and str(found.file), "update": found and found.update}
        print_json({"identical": not found, **where, "changes": changes})
    elif not found:
        print("identical" + (f", though {'; '.join(changes)}" if changes else ""))
    if found:
        update = "" if found.update is None else f", at update {found.update}"
        cause = "; ".join(changes) or "the code, versions and device are as recorded"
        raise RnadError(f"the first difference is in {found.file}{update}; {cause}")


def _cell(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)


COMMANDS = (sweep, verify)
