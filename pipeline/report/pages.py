"""The whole study on one page: for a browser, and for a pull request."""

import base64
from typing import Any

import jinja2

from pipeline import gate
from pipeline.config import Study
from pipeline.report.figures import FIGURES
from pipeline.summary import read_summary
from pipeline.terminal import say
from rnad_core.errors import RnadError
from rnad_core.storage import write_file

_PAGES = ("index.html", "README.md")


def write_pages(study: Study) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pipeline.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    gates = {"header": gate.COLUMNS, "rows": [verdict.cells() for verdict in gate.judge(study)]}
    games = [_section(study, game) for game in study.games]
    for page in _PAGES:
        text = templates.get_template(f"{page}.jinja").render(games=games, gates=gates)
        write_file(study.layout.reports / page, text.encode())
    say(f"the report is {study.layout.reports / _PAGES[0]}")


def _section(study: Study, game: str) -> dict[str, Any]:
    summary = read_summary(study, game)
    if summary["method"] == "exact":
        method = "Matches are computed exactly, over the whole tree."
    else:
        method = f"Each pair played {summary['games']:,} games, each deal from both seats."
    return {
        "key": game,
        "name": summary["game"],
        "method": method,
        "table": _standings(summary["agents"]),
        "figures": [_figure(study, game, file, title) for file, title in FIGURES.items()],
    }


def _standings(agents: dict[str, Any]) -> dict[str, Any]:
    """Least exploitable first, or else highest rated first. Columns with no value are left out."""
    ranked = sorted(
        agents, key=lambda name: (agents[name].get("nash_conv", 0), -agents[name]["elo"])
    )
    rows = [_standing(name, agents[name]) for name in ranked]
    header = [column for column in (rows[0] if rows else ()) if any(row[column] for row in rows)]
    return {"header": header, "rows": [[row[column] for column in header] for row in rows]}


def _standing(name: str, agent: dict[str, Any]) -> dict[str, str]:
    trained, uniform = "run" in agent, agent["vs"].get("uniform")
    policy = "rounded" if agent.get("rounded") else "unrounded"
    return {
        "agent": name,
        "algorithm": f"{agent['learner']}, {agent['variant']}" if trained else "baseline",
        "weights": f"{agent['weights']}, {policy}" if trained else "",
        "updates": f"{agent['update']:,}" if trained else "",
        "NashConv": f"{agent['nash_conv']:.4f}" if "nash_conv" in agent else "",
        "Elo": str(round(agent["elo"])),
        "return vs uniform": f"{uniform['mean_return']:+.3f}" if uniform else "",
        "wins vs uniform": f"{uniform['win']:.1%}" if uniform else "",
    }


def _figure(study: Study, game: str, file: str, title: str) -> dict[str, str]:
    path = study.layout.report(game) / file
    if not path.is_file():
        raise RnadError(f"{path} is missing; run `rnad report` to draw it")
    return {"file": file, "title": title, "base64": base64.b64encode(path.read_bytes()).decode()}
