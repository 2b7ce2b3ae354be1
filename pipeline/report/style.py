"""How every figure looks, and how it is saved. Lines differ in more than colour, for print."""

import io
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from pipeline.report.lettering import FONTS, is_truetype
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
_SETTINGS: Any = {"font.family": FONTS, "text.parse_math": False, "svg.hashsalt": "rnad"}


def styled() -> Any:
    """A context in which labels stay text, and files are the same whatever `matplotlibrc` says."""
    return matplotlib.style.context(["default", _SETTINGS])


def line_style(number: int) -> dict[str, Any]:
    kinds = {"color": COLOURS, "ls": _DASHES, "marker": _MARKERS}
    return {name: choices[number % len(choices)] for name, choices in kinds.items()}


def lighten(axes: Axes) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def save(figure: Figure, stem: Path, dpi: int = 100) -> None:
    """Writes the figure as PNG, PDF and SVG."""
    # Publishers ask for Type 42, but matplotlib can embed only a TrueType font as that.
    font_type = 42 if all(is_truetype(x.get_text()) for x in figure.findobj(Text)) else 3
    for kind, metadata in _UNDATED.items():
        image = io.BytesIO()
        with matplotlib.rc_context({"pdf.fonttype": font_type}):
            figure.savefig(image, format=kind, dpi=dpi, metadata=metadata)
        write_file(stem.with_suffix(f".{kind}"), image.getvalue())
        # Laying a figure out is most of the cost, and once is enough.
        figure.set_layout_engine("none")
