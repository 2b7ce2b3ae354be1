"""The top of a report: which agent and run are best, how surely, and whether the gates passed."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.gate import Verdict
from pipeline.report.sections import COLUMNS, ranged, with_interval
from pipeline.results.across_seeds import MEASURES, ranked_agents, ranked_runs
from pipeline.results.standings import Standings, lead

_CHANCES = {
    "nash_conv": "is less exploitable than",
    "mean_return": "earns more than",
    "head_to_head": "beats",
}
"""The first that all runs have compares them."""
_MOST_NAMED = 3


def on_game(summary: dict[str, Any], labels: Mapping[str, str]) -> list[str]:
    """Sentences, of which the first names the best agent."""
    agents, order = summary["agents"], ranked_agents(summary["agents"])
    if len(order) == 1:
        return [f"{order[0]} is the only agent."]
    if summary["players"] == 1:
        said = _highest_return(agents, order)
    elif solved := [name for name in order if "nash_conv" in agents[name]]:
        said = _least_exploitable(agents, solved, order[len(solved) :])
    else:
        said = _strongest(agents, order)
    trained = [name for name in order if "run" in agents[name]]
    if trained and trained[0] != order[0]:
        said.append(f"The best trained agent is {trained[0]}, with {_figure(agents[trained[0]])}.")
    return said + on_runs(summary["runs"], labels)


def _least_exploitable(agents: Standings, solved: list[str], others: list[str]) -> list[str]:
    best, *rest = solved
    said = [f"{best} is the best agent, with {_figure(agents[best])}."]
    if bots := [name for name in solved if "bot_seeds" in agents[name]]:
        said.append(f"The figures are exact, but for {_listed(bots)} they are estimates.")
    elif tied := [name for name in rest if agents[name]["nash_conv"] == agents[best]["nash_conv"]]:
        said.append(f"The figure is exact, and equals that of {_listed(tied)}.")
    else:
        said.append("The figure is exact, so that is certain.")
    if others:
        said.append(f"Those with no exact NashConv come last, however good: {_listed(others)}.")
    return said


def _strongest(agents: Standings, order: list[str]) -> list[str]:
    best, *others = order
    rival = min(others, key=lambda other: lead(agents, best, other, "_low"))
    margin, low, high = (lead(agents, best, rival, end) for end in ("", "_low", "_high"))
    closest = f"it has a margin of {ranged('+.3g', margin, low, high)} a game against {rival}"
    if low > 0:
        how = f"It surely beats every other agent. In its closest match, {closest}."
    elif high < 0:
        how = f"It does not beat every other agent: {closest}."
    elif low == high:
        how = f"It draws with {rival}."
    else:
        how = f"That is not sure: {closest}, so it takes more games to tell."
    return [f"{best} is the best agent, by the Nash average.", how]


def _highest_return(agents: Standings, order: list[str]) -> list[str]:
    def end(name: str, which: str) -> float:
        key = f"mean_return_{which}"
        return agents[name][key if key in agents[name] else "mean_return"]

    best, *others = order
    close = [other for other in others if end(other, "high") >= end(best, "low")]
    how = f"It is not surely above {_listed(close)}." if close else "It is surely above the others."
    return [f"{best} is the best agent, with {_figure(agents[best])}.", how]


def on_runs(runs: Mapping[str, Any], labels: Mapping[str, str]) -> list[str]:
    """Says which run is best. Runs from several studies have no chances of beating each other."""
    if len(runs) < 2:
        return []
    best, *others = ranked_runs(runs)
    own = runs[best]["metrics"]
    if not (measure := next((name for name in MEASURES if name in own), None)):
        return ["The runs have no measure of strength in common."]
    (title, form), (mean, low, high) = COLUMNS[measure], own[measure].values()
    said = f"{labels[best]} is the best run, with {title} {ranged(form, mean, low, high)}."
    if "beats" not in runs[best]:
        close = [x for x in others if not _apart(own[measure], runs[x]["metrics"].get(measure))]
        unsure = f"It takes more seeds to tell it from {_listed([labels[x] for x in close])}."
        return [said, unsure if close else "Its interval is clear of every other run's."]
    beats = runs[best]["beats"]
    name = next(name for name in _CHANCES if all(name in x for x in beats.values()))
    rival = min(others, key=lambda other: beats[other][name]["low"])
    chance = beats[rival][name]
    return [
        said,
        f"A seed of it {_CHANCES[name]} a seed of {labels[rival]}, its closest rival, with a "
        f"probability of {ranged('.0%', *chance.values())}, so "
        + ("its lead is sure." if chance["low"] > 0.5 else "it takes more seeds to be sure."),
    ]


def _apart(own: Mapping[str, Any], other: Mapping[str, Any] | None) -> bool:
    """Whether both means have an interval, and the two do not overlap."""
    if not other or own["low"] is None or other["low"] is None:
        return False
    return own["high"] < other["low"] or other["high"] < own["low"]


def on_gates(verdicts: Sequence[Verdict], deferred: int) -> str:
    """`deferred` counts the gates that compare with a git revision, which a report cannot do."""
    failed = [f"{x.metric} of {x.agent}" for x in verdicts if not x.passed]
    if failed:
        return f"The gates FAILED, in {len(failed)} of {len(verdicts)} results: {_listed(failed)}."
    if deferred:
        rest = "Only `rnad gate` judges the gates that compare with a git revision."
        return f"The fixed thresholds are met. {rest}" if verdicts else rest
    return "The gates passed." if verdicts else "The study has no gates."


def _figure(agent: dict[str, Any]) -> str:
    measure = next(name for name in MEASURES if name in agent)
    title, form = COLUMNS[measure]
    return f"{title} {with_interval(form, agent, measure)}"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
