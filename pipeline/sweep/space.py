"""A sweep file, checked against the study that it varies."""

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pipeline.study import Run, Study
from pipeline.study.loading import check_seeds, make_run
from pipeline.study.params_file import read_yaml
from pipeline.study.variants import with_values
from rnad_core.catalog.games import describe
from rnad_core.errors import ErrorContext, RnadError
from rnad_core.evaluation.best_response import EXACT_FIGURES
from rnad_core.evaluation.monitor import figures_for
from rnad_core.settings import Range, Seed, lower_keys, parse, parse_choice, plain

MOST_TRIALS = 10_000
_Number = Annotated[float, Range(-Range.high)]


@dataclasses.dataclass(frozen=True)
class Span:
    """Its ends are integers if its key takes whole numbers."""

    low: _Number
    high: _Number
    log: bool = False

    def __post_init__(self) -> None:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise RnadError("low must be below high, and above zero on a log scale; change it")


@dataclasses.dataclass(frozen=True)
class Sweep:
    run: str
    space: dict[str, Any]
    """For each dotted key of the run, a tuple of choices or a `Span`."""
    method: Literal["grid", "tpe"] | None = None
    trials: Annotated[int, Range(1, MOST_TRIALS)] | None = None
    metric: str | None = None
    seeds: tuple[Seed, ...] = (1_000,)
    """They differ from the study's seeds, so that the reported results were not tuned on."""
    workers: Annotated[int, Range(1, 256)] = 2
    prune: bool | None = None
    seed: Seed = 0

    @property
    def minimises(self) -> bool:
        return self.metric in EXACT_FIGURES


def load_sweep(path: Path, study: Study) -> Sweep:
    """Every choice, and both ends of every span, is tried on the run before any trial starts."""
    if not path.is_file():
        raise RnadError(f"{path} not found; name a YAML file with the keys 'run' and 'space'")
    content = read_yaml(path)
    with ErrorContext(str(path)):
        sweep = parse(Sweep, content)
        with ErrorContext("run"):
            if "." in study.runs_named([sweep.run])[0]:
                raise RnadError(f"{sweep.run} lists values already; move those lists to space")
        check_seeds(sweep.seeds, "seeds")
        axes = _dotted(sweep.space).items()
        space: dict[str, Any] = {key: _axis(study, sweep, key, given) for key, given in axes}
        if not space:
            raise RnadError("space is empty; add a key, as in 'learning_rate: [1e-3, 3e-3]'")
        spans = [key for key, axis in space.items() if isinstance(axis, Span)]
        method = sweep.method or ("tpe" if spans else "grid")
        if method == "grid" and spans:
            raise RnadError(
                f"space.{spans[0]}: a grid needs a list of values; or set method to tpe"
            )
        points = math.prod(map(len, space.values())) if method == "grid" else None
        trials = min(sweep.trials or points or 20, points or MOST_TRIALS)
        if trials > MOST_TRIALS:
            raise RnadError(f"the grid has over {MOST_TRIALS:,} points; shorten it, or use tpe")
        run = study.runs[sweep.run]
        is_solved = run.settings.solve_every != 0 and "solve_every" not in space
        offered = figures_for(describe(study.games[run.game].settings), is_solved)
        return dataclasses.replace(
            sweep,
            space=space,
            method=method,
            trials=trials,
            metric=parse_choice(sweep.metric or offered[0], offered, "metric"),
            prune=method == "tpe" if sweep.prune is None else sweep.prune,
        )


def trial_run(study: Study, sweep: Sweep, point: Mapping[str, Any]) -> Run:
    """The run as written, with the point's keys set, so defaults that follow them still do."""
    keys = with_values(study.runs[sweep.run].given, {"seeds": sweep.seeds, **point})
    return make_run(keys, sweep.run, study)


def _dotted(space: Mapping[str, Any]) -> dict[str, Any]:
    """`network: {hidden: …}` means the same as `network.hidden: …`."""
    flat: dict[str, Any] = {}
    for key, given in space.items():
        group = lower_keys(given, f"space.{key}") if isinstance(given, Mapping) else {}
        is_group = group and not group.keys() & {"low", "high"}
        entries = {f"{key}.{inner}": x for inner, x in given.items()} if is_group else {key: given}
        for dotted, axis in entries.items():
            name, dot, inner = str(dotted).strip().partition(".")
            # The members of a pool are names, whose case counts.
            spelled = name.lower() + dot + (inner if name.lower() == "opponent" else inner.lower())
            if spelled in flat:
                raise RnadError(f"space.{spelled}: this key is given twice; remove one")
            flat[spelled] = axis
    return flat


def _axis(study: Study, sweep: Sweep, key: str, given: Any) -> tuple[Any, ...] | Span:
    def settled(value: Any) -> Any:
        found = plain(trial_run(study, sweep, {key: value}).settings)
        for word in key.split(".", 1 if key.startswith("opponent.") else -1):
            if word not in found:
                raise RnadError("this run's kind of network has no such key; remove it")
            found = found[word]
        return found

    with ErrorContext(f"space.{key}"):
        if key in ("game", "seeds", "start_from"):
            raise RnadError("a sweep cannot vary this key; remove it")
        if isinstance(given, Mapping):
            span = parse(Span, given)
            low, high = settled(span.low), settled(span.high)
            is_whole = isinstance(low, int) and isinstance(high, int)
            return Span(int(span.low), int(span.high), span.log) if is_whole else span
        if not isinstance(given, list) or not given:
            raise RnadError("expected a list of values, or {low: …, high: …}")
        choices = [settled(value) for value in given]
        return tuple(choice for i, choice in enumerate(choices) if choice not in choices[:i])
