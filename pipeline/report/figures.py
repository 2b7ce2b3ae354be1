"""One game's figures and LaTeX tables, made from its results."""

from pipeline.artifacts.keys import digest, folder_digest
from pipeline.artifacts.work import locked
from pipeline.report import sections
from pipeline.report.curves import draw_curves
from pipeline.report.latex import write_latex
from pipeline.report.replays import listed, write_viewer
from pipeline.report.round_robin import head_to_head, ratings
from pipeline.report.style import save, styled
from pipeline.results.frames import read_frame, settings_row
from pipeline.results.summary import read_summary
from pipeline.results.tables import write_table
from pipeline.study import Study
from rnad_core.errors import RnadError
from rnad_core.storage import read_json, write_json

FIGURES = {
    "curves.png": "Learning curves",
    "head_to_head.png": "Head to head",
    "ratings.png": "Ratings",
}


def draw(study: Study, game: str) -> None:
    with locked(study.layout.work / "reports" / game, game):
        _draw(study, game)


def _draw(study: Study, game: str) -> None:
    folder, runs = study.layout.report(game), study.runs_of(game)
    summary = read_summary(study, game)
    labels, curves = sections.labels_in(summary, runs), read_frame(folder / "curves.csv")
    # Unless the user has named a run, its curve says which form of the algorithm it is.
    legend = {x.name: f"{x.name} ({x.settings.variant_label()})" for x in runs if x.label == x.name}
    with styled():
        draw_curves(curves, labels | legend, summary["game"], folder, study.report.bands)
        save(head_to_head(summary), folder / "head_to_head")
        save(ratings(summary, labels), folder / "ratings")
    tables = sections.tables(summary, runs)
    tables["runs"] = sections.for_a_column(tables["runs"])
    for name in ("runs", "comparisons", "ratings", "settings"):
        write_latex(tables[name], folder / f"{name}.tex")
    write_viewer(folder / "replays.html", summary["game"], listed(folder, labels), labels)
    write_table(folder / "settings.csv", list(map(settings_row, runs)), ["game", "run", "label"])
    write_json(study.layout.drawn(game), _stamp(study, game))


def is_drawn(study: Study, game: str) -> bool:
    """Whether the figures are whole, and were drawn from the tables and labels that hold now."""
    try:
        return read_json(study.layout.drawn(game)) == _stamp(study, game)
    except (FileNotFoundError, RnadError):
        return False


def _stamp(study: Study, game: str) -> dict[str, str]:
    shown = [[row["label"], row["given"]] for row in map(settings_row, study.runs_of(game))]
    labels = digest([shown, study.report.bands])
    return {"digest": folder_digest(study.layout.report(game)), "labels": labels}
