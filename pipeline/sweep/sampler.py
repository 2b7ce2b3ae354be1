"""Which point to try next, and when to give up on one. Optuna does both, from the trials so far."""

import itertools
import logging
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import optuna
from optuna.trial import TrialState

from pipeline.sweep.space import Span, Sweep

STAGES = 10
"""A trial's curve is its metric at each tenth of its first seed's updates."""

_STARTUP_TRIALS = 5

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
        self._study = optuna.create_study(sampler=tpe, direction=_direction(sweep))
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
    """Whether, from three tenths of the way on, it trails the median of the complete trials."""
    pruner = optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=2)
    study = optuna.create_study(pruner=pruner, direction=_direction(sweep))
    study.add_trials(
        optuna.trial.create_trial(
            value=trial.value, intermediate_values=dict(enumerate(trial.curve))
        )
        for trial in earlier
        if trial.state == "complete"
    )
    running = study.ask()
    for stage, value in enumerate(curve):
        running.report(value, stage)
    return running.should_prune()


def _direction(sweep: Sweep) -> Literal["minimize", "maximize"]:
    return "minimize" if sweep.minimises else "maximize"


def _suggest(trial: optuna.Trial, key: str, axis: tuple[Any, ...] | Span) -> Any:
    if not isinstance(axis, Span):
        return axis[trial.suggest_categorical(key, range(len(axis)))]
    if axis.whole:
        return trial.suggest_int(key, int(axis.low), int(axis.high), log=axis.log)
    # Four digits, so that the value is fit to type, and the printed one is the one that ran.
    short = float(f"{trial.suggest_float(key, axis.low, axis.high, log=axis.log):.4g}")
    return min(max(short, axis.low), axis.high)
