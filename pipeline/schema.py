"""The keys of `params.yaml`, apart from those of a run, which belong to its learner."""

import dataclasses
from typing import Annotated, Any, Literal

from rnad_core.agents.baselines import CFR_ITERATIONS
from rnad_core.errors import RnadError
from rnad_core.evaluation.matches import Games
from rnad_core.games.base import GameSettings
from rnad_core.settings import Count, Range, Seed, Whole

_Threshold = Annotated[float, Range(-Range.high)]


@dataclasses.dataclass(frozen=True)
class CollectSettings:
    teacher: str = "uniform"
    episodes: Whole | None = None
    probes: Annotated[int, Range(1, 100_000)] = 256
    seed: Seed = 0


@dataclasses.dataclass(frozen=True)
class EvaluateSettings:
    baselines: tuple[str, ...] | None = None
    games_per_pair: Games = 2_000
    cfr_iterations: Count = CFR_ITERATIONS
    rounded: bool = False
    seed: Seed = 0


@dataclasses.dataclass(frozen=True)
class GameEntry(GameSettings):
    collect: CollectSettings = CollectSettings()
    evaluate: EvaluateSettings = EvaluateSettings()

    @property
    def settings(self) -> GameSettings:
        return GameSettings(*(getattr(self, f.name) for f in dataclasses.fields(GameSettings)))


@dataclasses.dataclass(frozen=True)
class Gate:
    run: str
    metric: Literal["nash_conv", "win_rate", "mean_return"]
    opponent: str | None = None
    min: _Threshold | None = None
    max: _Threshold | None = None

    def __post_init__(self) -> None:
        bounds = [bound for bound in (self.min, self.max) if bound is not None]
        if not bounds:
            raise RnadError("a gate needs a threshold; add min or max")
        if bounds != sorted(bounds):
            raise RnadError("min is above max, so nothing could pass; exchange them")
        if self.metric == "win_rate" and not all(0 <= bound <= 1 for bound in bounds):
            raise RnadError("a win_rate is a share; give a threshold from 0 to 1")
        if self.metric == "nash_conv" and self.opponent:
            raise RnadError("nash_conv has no opponent; remove that key")


@dataclasses.dataclass(frozen=True)
class RunPlacement:
    """The keys of a run that the pipeline reads, and its learner does not."""

    game: str
    seeds: tuple[Seed, ...] | None = None


@dataclasses.dataclass(frozen=True)
class Params:
    seeds: tuple[Seed, ...]
    games: dict[str, GameEntry]
    runs: dict[str, Any]
    gates: tuple[Gate, ...] = ()
