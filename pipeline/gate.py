"""The gate stage: holds every seed of a run to the thresholds in `params.yaml`."""

from typing import Any, NamedTuple

from pipeline.config import Study
from pipeline.layout import agent_name
from pipeline.schema import Gate
from pipeline.summary import read_summary


class Verdict(NamedTuple):
    agent: str
    metric: str
    value: float
    threshold: str
    passed: bool

    def cells(self) -> list[str]:
        outcome = "pass" if self.passed else "FAIL"
        return [self.agent, self.metric, f"{self.value:.4g}", self.threshold, outcome]


COLUMNS = ("agent", "metric", "value", "threshold", "result")


def judge(study: Study) -> list[Verdict]:
    verdicts = []
    for gate in study.gates:
        run = study.runs[gate.run]
        agents = read_summary(study, run.game)["agents"]
        names = [agent_name(run.name, seed) for seed in run.seeds]
        verdicts += [_verdict(gate, name, agents[name]) for name in names]
    return verdicts


def _verdict(gate: Gate, name: str, agent: dict[str, Any]) -> Verdict:
    if gate.metric == "nash_conv":
        metric, value = "nash_conv", agent["nash_conv"]
    else:
        field = "win" if gate.metric == "win_rate" else gate.metric
        metric, value = f"{gate.metric} vs {gate.opponent}", agent["vs"][gate.opponent][field]
    bounds = {"at least": gate.min, "at most": gate.max}
    threshold = ", ".join(
        f"{words} {bound:g}" for words, bound in bounds.items() if bound is not None
    )
    passed = (gate.min is None or value >= gate.min) and (gate.max is None or value <= gate.max)
    return Verdict(name, metric, value, threshold, passed)
