"""`rnad status`: which results are done, stale or half-way, and why. It changes nothing."""

import warnings
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from pipeline.artifacts.collected import Collected
from pipeline.artifacts.earlier import Earlier, earlier_training, furthest, why_afresh
from pipeline.artifacts.trained import RunRecord, find_record, read_record
from pipeline.results.summary import require_present_software
from pipeline.study import Run, Study
from rnad_core.errors import RnadError, RnadWarning
from rnad_core.settings import flattened, plain

_NEARLY_AS_FAR = 0.9
"""A seed counts as level with the furthest one once it has trained this share as long."""


class Status(NamedTuple):
    stage: str
    name: str
    state: Literal["done", "stale", "half-way", "to do"]
    why: str = ""


def statuses(study: Study) -> Iterator[Status]:
    return (status for game in study.games for status in _of_game(study, game))


def _of_game(study: Study, game: str) -> Iterator[Status]:
    def of(stage: str, exists: bool, read: Callable[[], object]) -> Status:
        fault = _fault(read) if exists else ""
        return Status(stage, game, "stale" if fault else "done" if exists else "to do", fault)

    layout = study.layout
    yield of("collect", layout.collected(game).exists(), lambda: Collected.open(study, game))
    yield from (_of_run(study, run) for run in study.runs_of(game))
    yield of(
        "evaluate",
        (layout.report(game) / "summary.json").exists(),
        lambda: require_present_software(study, game),
    )


def _of_run(study: Study, run: Run) -> Status:
    published = find_record(study.layout.trained(run.game, run.name))
    fault = _fault(lambda: read_record(study, run)) if published else ""
    if published and not fault:
        return Status("train", run.name, "done")
    earlier = earlier_training(study, run)
    if how_far := _how_far(earlier, run):
        return Status("train", run.name, "half-way", how_far)
    causes = [*_changes(study, run, published)] if published else []
    why = "; ".join(filter(None, [", ".join(causes[:6]) or fault, why_afresh(earlier, run)]))
    return Status("train", run.name, "stale" if published else "to do", why)


def _how_far(earlier: list[Earlier], run: Run) -> str | None:
    counter, budget = run.settings.budget
    finished = [seed for seed in run.seeds if any(x.finished(seed) for x in earlier)]
    if len(finished) == len(run.seeds):
        return "every seed is trained, and `dvc repro` only has to copy them"
    saved = {seed: furthest(earlier, run, seed) for seed in run.seeds}
    spent = {seed: x.spent for seed, x in saved.items() if x} | dict.fromkeys(finished, budget)
    if not spent:
        return None
    most = max(spent.values())
    leading = [seed for seed in run.seeds if spent.get(seed, 0) >= _NEARLY_AS_FAR * most]
    keys = [f"`stop_at: {most}`"] * (most < budget)
    keys += [f"`seeds: {leading}`"] * (len(leading) < len(run.seeds))
    places = ", ".join(f"seed {seed} at {spent.get(seed, 0):,}" for seed in run.seeds)
    advice = f"; to evaluate it as it stands, add {' and '.join(keys)}" * bool(keys)
    return f"{places} of {budget:,} {counter.removesuffix('s')}s{advice}"


def _changes(study: Study, run: Run, record: RunRecord) -> Iterator[str]:
    """The keys that the user wrote come first, since the defaults follow them."""
    then = flattened(record.settings | {"game": record.game, "seeds": list(record.seeds)})
    game = plain(study.games[run.game].settings)
    now = flattened(run.settings.as_params() | {"game": game, "seeds": list(run.seeds)})
    for key in sorted(now, key=lambda key: key not in flattened(run.given)):
        if then.get(key, now[key]) != now[key]:
            yield f"{key} was {then[key]} and is {now[key]}"


def _fault(read: Callable[[], object]) -> str:
    """The cause, without the remedy, for which a stage would refuse or distrust a result."""
    try:
        with warnings.catch_warnings(action="error", category=RnadWarning):
            read()
    except (RnadError, RnadWarning) as fault:
        return fault.cause
    return ""
