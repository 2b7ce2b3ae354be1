"""Training that a run can take over: its own, under another name or at another length."""

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.artifacts.keys import Key, run_key
from pipeline.artifacts.paths import SeedFiles, numbered_folders
from pipeline.artifacts.seals import copy_folder, copy_seed, damaged_file
from pipeline.artifacts.trained import RunRecord, find_record
from pipeline.artifacts.work import Work
from pipeline.cli.terminal import say
from pipeline.study import Run, Study
from pipeline.study.loading import make_run
from pipeline.study.variants import LENGTH_KEYS
from rnad_core.catalog.games import build_game, describe
from rnad_core.errors import RnadError
from rnad_core.training.contract import follows_length
from rnad_core.training.resume import counters_of


class Earlier(NamedTuple):
    folder: Path
    record: RunRecord
    is_same_length: bool
    obstacles: list[str]
    """The keys that follow the length, and so would have made it train differently."""

    def finished(self, seed: int) -> bool:
        """Whether it has the very seed that the run would end with."""
        return self.is_same_length and not damaged_file(SeedFiles.under(self.folder, seed))


class Saved(NamedTuple):
    spent: int
    """The updates or the decisions made, whichever the run's budget counts."""
    state: Path
    files: SeedFiles


def earlier_training(study: Study, run: Run) -> list[Earlier]:
    @functools.cache
    def at_length(*length: Any) -> tuple[Run, Key] | None:
        keys = run.given | dict(zip(LENGTH_KEYS, length, strict=True))
        with contextlib.suppress(RnadError), warnings.catch_warnings(action="ignore"):
            then = make_run(keys, run.name, study)
            return then, run_key(study, then)
        return None

    found, own = [], run_key(study, run)
    for folder in study.layout.run_folders():
        record = find_record(folder)
        if not record or record.settings["learner"] != run.settings.learner:
            continue
        if record.key == own:
            found.append(Earlier(folder, record, True, []))
        elif (then := at_length(*map(record.settings.get, LENGTH_KEYS))) and then[1] == record.key:
            found.append(Earlier(folder, record, False, _obstacles(study, run, then[0])))
    return found


def furthest(earlier: Sequence[Earlier], run: Run, seed: int) -> Saved | None:
    """The latest saved state that lies on this seed's way."""
    (counter, budget), found = run.settings.budget, []
    for folder in (x.folder for x in earlier if not x.obstacles):
        files = SeedFiles.under(folder, seed)
        if files.is_finished() and damaged_file(files):
            continue
        for state in (*numbered_folders(files.states), *numbered_folders(files.ended)):
            with contextlib.suppress(RnadError):
                found.append(Saved(counters_of(state)[counter], state, files))
    return max((x for x in found if 0 < x.spent <= budget), key=lambda x: x.spent, default=None)


def why_afresh(earlier: Sequence[Earlier], run: Run) -> str | None:
    """If the run was trained at another length, and cannot go on from there: the two choices."""
    counter, budget = run.settings.budget
    unit = "updates" if counter == "update" else counter
    for x in earlier:
        if x.obstacles and (length := x.record.settings[unit]):
            return (
                f"its schedule follows its length, through {', '.join(x.obstacles)}, so it trains "
                f"afresh; to go on from the earlier training instead, write `{unit}: {length}` and "
                f"`stop_at: {budget}`"
            )
    return None


def take_over(study: Study, run: Run, work: Work) -> None:
    """Copies in what earlier training offers to the seeds that have not begun."""
    seeds = [seed for seed in run.seeds if not work.seed(seed).is_begun()]
    earlier = [
        x
        for x in (earlier_training(study, run) if seeds else ())
        if dataclasses.replace(x.record, inputs=work.record.inputs).training_key == work.folder.name
        and x.folder != work.folder
    ]
    for seed in seeds:
        if same := next((x for x in earlier if x.finished(seed)), None):
            copy_seed(SeedFiles.under(same.folder, seed), work.seed(seed))
        elif saved := furthest(earlier, run, seed):
            for checkpoint in numbered_folders(saved.files.checkpoints):
                update = int(checkpoint.name)
                if update <= int(saved.state.name) and not update % run.settings.checkpoint_every:
                    copy_folder(checkpoint, work.seed(seed).checkpoints / checkpoint.name)
            # The state goes last, since it marks the seed as begun.
            copy_folder(saved.state, work.seed(seed).states / saved.state.name)
    is_fresh = not any(work.seed(seed).is_begun() for seed in seeds)
    if is_fresh and (notice := why_afresh(earlier, run)):
        say(f"{run.name}: {notice}")


def _obstacles(study: Study, run: Run, then: Run) -> list[str]:
    game, now = study.games[run.game].settings, run.settings
    keys = [key for key in vars(now) if key not in (*LENGTH_KEYS, *now.unused(describe(game)))]
    found = [key for key in keys if getattr(now, key) != getattr(then.settings, key)]
    if now.offline_until == then.settings.offline_until and "offline_updates" in found:
        found.remove("offline_updates")
    lengths = {(x.updates, x.decisions) for x in (now, then.settings)}
    if len(lengths) > 1 and follows_length(build_game(game), now):
        decays = [key for key in keys if key.endswith("_decay") and getattr(now, key) != 1]
        found = (decays or ["its learner"]) + found
    return found
