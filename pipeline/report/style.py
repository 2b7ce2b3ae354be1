"""How every figure looks, and how it is saved. Lines differ in more than colour, for print."""

import io
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rnad_core.storage import write_file

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^DvPX<>"
_UNDATED: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "svg": {"Date": None, "Creator": None},
}
_SETTINGS: Any = {"text.parse_math": False, "pdf.fonttype": 42, "svg.hashsalt": "rnad"}


def styled() -> Any:
    """A context in which labels stay text, PDFs embed TrueType, and files are repeatable."""
    return matplotlib.rc_context(_SETTINGS)


def line_style(number: int) -> dict[str, Any]:
    kinds = {"color": COLOURS, "ls": _DASHES, "marker": _MARKERS}
    return {name: choices[number % len(choices)] for name, choices in kinds.items()}


def lighten(axes: Axes) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def save(figure: Figure, stem: Path, dpi: int = 100) -> None:
    """As PNG, PDF and SVG."""
    for kind, metadata in _UNDATED.items():
        image = io.BytesIO()
        figure.savefig(image, format=kind, dpi=dpi, metadata=metadata)
        write_file(stem.with_suffix(f".{kind}"), image.getvalue())
        # Laying a figure out is most of the cost, and once is enough.
        figure.set_layout_engine("none")
