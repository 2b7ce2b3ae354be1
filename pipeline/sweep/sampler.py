"""Which point to try next, and when to give up on one, from the trials so far."""

import itertools
import logging
import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import optuna
from optuna.trial import TrialState

from pipeline.sweep.space import Span, Sweep

STAGES = 10
"""A trial's curve is its metric at each tenth of its first seed's updates."""

_STARTUP_TRIALS = 5
_TRIALS_TO_PRUNE, _STAGES_TO_PRUNE = 4, 3

logging.getLogger("optuna").setLevel(logging.WARNING)


class Trial(NamedTuple):
    number: int
    point: dict[str, Any]
    state: str
    """`complete`, `pruned`, `diverged` or `invalid`."""
    value: float | None
    curve: list[float]
    note: str = ""


class Sampler:
    """Seeded, so that asking and telling the same things again gives the same points."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        tpe = optuna.samplers.TPESampler(
            seed=sweep.seed, n_startup_trials=_STARTUP_TRIALS, constant_liar=True
        )
        self._study = optuna.create_study(
            sampler=tpe, direction="minimize" if sweep.minimises else "maximize"
        )
        self._asked: dict[int, optuna.Trial] = {}
        self._grid = itertools.product(*sweep.space.values()) if sweep.method == "grid" else None

    def ask(self, number: int) -> dict[str, Any]:
        if self._grid:
            return dict(zip(self._sweep.space, next(self._grid), strict=True))
        asked = self._asked[number] = self._study.ask()
        return {key: _suggest(asked, key, axis) for key, axis in self._sweep.space.items()}

    def tell(self, trial: Trial) -> None:
        if self._grid:
            return
        asked = self._asked.pop(trial.number)
        for stage, value in enumerate(trial.curve):
            asked.report(value, stage)
        if trial.state == "pruned":
            self._study.tell(asked, state=TrialState.PRUNED)
        else:
            # TPE would ignore a failure, and so try its neighbourhood again.
            worst = math.inf if self._sweep.minimises else -math.inf
            self._study.tell(asked, worst if trial.value is None else trial.value)


def should_prune(sweep: Sweep, curve: Sequence[float], earlier: Sequence[Trial]) -> bool:
    """Whether its best value so far is worse than the complete trials' median at this stage."""
    complete = [trial.curve for trial in earlier if trial.state == "complete"]
    rivals = [other[len(curve) - 1] for other in complete if len(other) >= len(curve)]
    if len(complete) < _TRIALS_TO_PRUNE or len(curve) < _STAGES_TO_PRUNE or not rivals:
        return False
    median = statistics.median(rivals)
    return min(curve) > median if sweep.minimises else max(curve) < median


def _suggest(trial: optuna.Trial, key: str, axis: tuple[Any, ...] | Span) -> Any:
    if not isinstance(axis, Span):
        return axis[trial.suggest_categorical(key, range(len(axis)))]
    if isinstance(axis.low, int):
        return trial.suggest_int(key, axis.low, int(axis.high), log=axis.log)
    # Four digits, so that the value is fit to type, and the printed one is the one that ran.
    short = float(f"{trial.suggest_float(key, axis.low, axis.high, log=axis.log):.4g}")
    return min(max(short, axis.low), axis.high)
