"""A report's table as a LaTeX `tabular`, for the package booktabs."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.report.sections import Table
from rnad_core.storage import write_file

_LITERAL = str.maketrans(
    {x: f"\\{x}" for x in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def write_latex(table: Table, path: Path) -> None:
    def row(cells: Sequence[str]) -> str:
        text = " & ".join(cell.translate(_LITERAL) for cell in cells)
        # The command that ends the row above would take a bracket or a star as its own.
        return "{}" * text.startswith(("[", "(", "*")) + text + r" \\"

    lines = [
        f"% {table.title}. {table.note}",
        rf"\begin{{tabular}}{{{'l' * max(1, len(table.header))}}}",
        r"\toprule",
        row(table.header),
        r"\midrule",
        *map(row, table.rows),
        r"\bottomrule",
        "\\end{tabular}\n",
    ]
    write_file(path, "\n".join(lines).encode())
