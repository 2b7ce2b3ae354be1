"""What the report says of one game: its sentences and tables, in no particular markup."""

import math
from typing import Any, NamedTuple

from pipeline.results.frames import settings_row
from pipeline.results.summary import rating
from pipeline.study import Run
from rnad_core.agents.baselines.catalog import BASELINES
from rnad_core.evaluation.matches import FIGURES, SEATS

_MEASURES = {
    "head_to_head": "wins head to head",
    "nash_conv": "is less exploitable",
    "mean_return": "earns more",
}
RETURNS = {
    "mean_return": "mean return",
    "greedy_return": "greedy",
    "far_mean_return": "far starts",
    "far_greedy_return": "far starts, greedy",
}
_OWN_FIGURES = {
    "nash_conv": ("NashConv", ".4f"),
    "exploitability": ("exploitability", ".4f"),
    "nash_conv_lower_bound": ("NashConv, learned lower bound", ".3f"),
    "elo": ("Elo", ".0f"),
    **{name: (title, ".4g") for name, title in RETURNS.items()},
}
_RUN_FIGURES = _OWN_FIGURES | {
    "win_rate_vs_uniform": ("wins vs uniform", ".1%"),
    "return_vs_uniform": ("return vs uniform", "+.3f"),
}


class Table(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, title: str, note: str, rows: list[dict[str, str]]) -> "Table":
        """Columns with no value are left out."""
        header = list(dict.fromkeys(name for row in rows for name in row))
        header = [name for name in header if any(row.get(name) for row in rows)]
        return cls(title, note, header, [[row.get(name, "") for name in header] for row in rows])


def sentences(summary: dict[str, Any]) -> list[str]:
    if summary["players"] == 1:
        said = ["Returns are of each agent's own policy, and of its likeliest actions (greedy)."]
        sampled = [name for name, x in summary["agents"].items() if x["method"] == "sampled"]
        if not sampled:
            return [*said, "They are exact."]
        how = f"means over {summary['games']:,} episodes"
        if len(sampled) == len(summary["agents"]):
            return [*said, f"They are {how}."]
        return [*said, f"Those of {', '.join(sampled)} are {how}, and the others are exact."]
    if summary["method"] == "exact":
        said = ["Matches are computed exactly, over every way that a game can go."]
    else:
        said = [f"Each pair played {summary['games']:,} games, each deal from both seats."]
    if cycle := summary["cycle"]:
        chain = ", which beats ".join([*cycle["agents"][1:], cycle["agents"][0]])
        said.append(
            f"The results form a cycle, which no single rating can express: {cycle['agents'][0]} "
            f"beats {chain}, each by {min(cycle['margins']):.2g} a game or more."
        )
    return said


def tables(summary: dict[str, Any], trained: list[Run]) -> dict[str, Table]:
    """Some may have no rows."""
    labels = {run.name: run.label for run in trained}
    return {
        "runs": runs(summary["runs"], labels),
        "comparisons": _chances(summary["runs"], labels),
        "ratings": _agents(summary),
        "seats": _seats(summary["agents"]),
        "responses": _responses(summary.get("responses", {})),
        "settings": differences(list(map(settings_row, trained))),
    }


def runs(results: dict[str, Any], labels: dict[str, str]) -> Table:
    rows = [
        {"run": labels[name], "seeds": str(run["seeds"])}
        | {
            title: _ranged(form, *run["metrics"][metric].values())
            for metric, (title, form) in _RUN_FIGURES.items()
            if metric in run["metrics"]
        }
        for name, run in results.items()
    ]
    return Table.of("Runs", "Means over seeds, with Student's interval if the seeds differ.", rows)


def for_a_column(runs: Table) -> Table:
    """With only the first measure of strength that means something outside the study."""
    kept = [place for place, title in enumerate(runs.header) if title != "Elo"][:3]
    header, *rows = ([row[place] for place in kept] for row in (runs.header, *runs.rows))
    return runs._replace(header=header, rows=rows)


def _chances(runs: dict[str, Any], labels: dict[str, str]) -> Table:
    order = list(runs)
    rows = [
        {"run": labels[name], "against": labels[other]}
        | {
            _MEASURES[measure]: _ranged(".0%", *figure.values())
            for measure, figure in chances.items()
        }
        for name, run in runs.items()
        for other, chances in run["beats"].items()
        if order.index(name) < order.index(other)
    ]
    note = (
        "The probability that a seed of one run is better than a seed of the other. "
        "While the interval holds 50%, it takes more seeds to tell."
    )
    return Table.of("Is one run better?", note, rows)


def _agents(summary: dict[str, Any]) -> Table:
    """Least exploitable first, or else highest rated first."""
    agents = summary["agents"]
    ranked = sorted(
        agents, key=lambda name: (agents[name].get("nash_conv", math.inf), -rating(agents[name]))
    )
    note = (
        "The Nash average is the mean margin against the best mixture of these agents, and the "
        "weight is the agent's share in that mixture. Copies of an agent move Elo, but not this."
    )
    note = note if summary["players"] == 2 else "Highest mean return first."
    return Table.of("Agents", note, [_agent(name, agents[name]) for name in ranked])


def _agent(name: str, agent: dict[str, Any]) -> dict[str, str]:
    trained = "learner" in agent
    row = {
        "agent": name,
        "algorithm": f"{agent['learner']}, {agent['variant']}" if trained else "baseline",
        "weights": f"{agent['weights']} at {agent['update']:,}" if trained else "",
        **{title: _with_interval(form, agent, key) for key, (title, form) in _OWN_FIGURES.items()},
    }
    if "nash_average" in agent:
        row["Nash average"] = _with_interval(".4f", agent, "nash_average")
        row["weight"] = _with_interval(".0%", agent, "nash_weight")
    if uniform := agent["vs"].get("uniform"):
        row["wins vs uniform"] = _with_interval(".1%", uniform, "win")
        row["return vs uniform"] = _with_interval("+.3f", uniform, "mean_return")
    return row


def _seats(agents: dict[str, Any]) -> Table:
    rows = [
        {"agent": name, "against": other}
        | {
            f"in the {seat} seat": " / ".join(
                f"{result[f'{seat}_seat_{x}']:.1%}" for x in FIGURES[:3]
            )
            for seat in SEATS
            if f"{seat}_seat_win" in result
        }
        for name, agent in agents.items()
        for other, result in agent["vs"].items()
        if other in BASELINES and "@" not in name
    ]
    return Table.of("By seat", "Wins / draws / losses against the baselines.", rows)


def _responses(curves: dict[str, list[dict[str, Any]]]) -> Table:
    rows: dict[tuple[str, int], dict[str, str]] = {}
    for name, curve in curves.items():
        for x in curve:
            heading = {"agent": name, "try": str(x["attempt"]), "from": x["start"]}
            row = rows.setdefault((name, x["attempt"]), heading)
            row[f"update {x['update']:,}"] = f"{x['nash_conv']:+.3f}"
    note = "What each try had found on its way. If a row is still rising, the bound is loose."
    return Table.of("Learned best responses", note, [*rows.values()])


def differences(runs: list[dict[str, Any]]) -> Table:
    """Of the keys that the user set in some run, from each run's `settings_row`."""
    rows = []
    for key in dict.fromkeys(key for run in runs for key in run["given"].split()):
        values = [_text(run.get(key)) for run in runs]
        if len(set(values)) > 1:
            is_default = (key not in run["given"].split() for run in runs)
            cells = (f"({x})" if x and y else x for x, y in zip(values, is_default, strict=True))
            rows.append([key, *cells])
    note = "The keys that the params set. A value in brackets is a default."
    return Table("Where the runs differ", note, ["key", *(run["label"] for run in runs)], rows)


def _text(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else "" if value is None else str(value)


def _with_interval(form: str, figures: dict[str, Any], name: str) -> str:
    return _ranged(form, *(figures.get(name + end) for end in ("", "_low", "_high")))


def _ranged(form: str, value: float | None, low: float | None, high: float | None) -> str:
    if value is None:
        return ""
    form = form.replace(".", "z.")
    is_range = low is not None and high is not None and low < high
    return f"{value:{form}}" + (f" ({low:{form}} to {high:{form}})" if is_range else "")
