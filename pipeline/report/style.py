"""How every figure looks and is saved. Lines differ in more than colour, for print.

Both fonts come with a package, so no machine's own fonts change a figure.
"""

import io
import textwrap
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from noto_cjk_sans_otc import FONT_PATH

from rnad_core.storage import write_file

FONTS = ["DejaVu Sans", "rnad CJK"]
"""The second is Noto Sans CJK, under a name that no copy on the system has."""
_SIMPLIFIED_CHINESE = 2
"""A face of that collection. Each has all of Chinese, Japanese and Korean."""

font_manager.fontManager.ttflist.append(
    font_manager.FontEntry(str(FONT_PATH), _SIMPLIFIED_CHINESE, FONTS[1])
)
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


def is_truetype(text: str) -> bool:
    """Whether the first font has every letter. The second has PostScript outlines."""
    font = font_manager.get_font(font_manager.findfont(FONTS[0]))
    return all(font.get_char_index(ord(letter)) for letter in text.replace("\n", ""))


def width(text: str, size: float) -> float:
    """Measures the widest line in inches, with a little to spare for hinting."""
    font = font_manager.FontProperties(family=FONTS, size=size)
    lines = (text_to_path.get_text_width_height_descent(x, font, False) for x in text.split("\n"))
    return 1.04 * max(line[0] for line in lines) / 72


def wrapped(text: str, inches: float, size: float) -> str:
    """Broken into lines of at most that width, between words if it can be."""
    broken, letters = text, len(text)
    while (found := width(broken, size)) > inches and letters > 1:
        letters = max(1, int(letters * inches / found))
        broken = textwrap.fill(text, letters)
    return broken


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
