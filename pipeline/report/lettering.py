"""The figures' fonts, and text that fits. Both fonts come with a package, so no machine differs."""

import textwrap

from matplotlib import font_manager
from matplotlib.textpath import text_to_path
from noto_cjk_sans_otc import FONT_PATH

FONTS = ["DejaVu Sans", "rnad CJK"]
"""The second is Noto Sans CJK, under a name that no copy on the system has."""
_SIMPLIFIED_CHINESE = 2
"""A face of that collection. Each has all of Chinese, Japanese and Korean."""

font_manager.fontManager.ttflist.append(
    font_manager.FontEntry(str(FONT_PATH), _SIMPLIFIED_CHINESE, FONTS[1])
)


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
