"""What the figures share: style, layout, safe text and files."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from fairgain.files import replacing
from fairgain.report.plotting import COLOURS

STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.labelsize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}
D_LABEL = "d (standardised gain less standardised risk)"
GUIDE = "#777777"
_MARKERS = "osD^v<>pdhX"
_BIN = 0.25


def look(index: int) -> dict[str, Any]:
    """A series' colour and marker. The two cycles differ in length, so 88 looks are distinct."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def literal(text: str, width: int) -> str:
    """Wrapped text that is not read as mathematics. What the font lacks is spelt as an escape."""
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    shown = (
        char if font.get_char_index(ord(char)) else char.encode("unicode_escape").decode()
        for char in text
    )
    return textwrap.fill("".join(shown), width).replace("$", r"\$")


def panels(
    count: int, size: tuple[float, float], x: str, y: str, note: str = "", most: int = 4
) -> tuple[Figure, list[Axes]]:
    """A grid with at most `most` panels a row, each of `size` inches, and a note above it."""
    rows = math.ceil(count / most)
    columns = math.ceil(count / rows)
    width = max(columns * size[0], 5)
    note = literal(note, int(width * 14))
    height = rows * size[1] + 0.3 + 0.16 * len(note.splitlines())
    figure = Figure((width, height), layout="constrained")
    figure.supxlabel(x)
    figure.supylabel(y)
    if note:
        figure.suptitle(note, fontsize=9, color="#444444")
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[divmod(index, columns)]) for index in range(count)]


def histograms(
    axes: Axes, samples: Sequence[ArrayLike], labels: Sequence[str], filled: Sequence[bool]
) -> None:
    """A row for each sample of d, from the top down, scaled to its own tallest bar.

    Each user also gets a tick, since the single user who sets δ̂ makes too low a bar to see.
    """
    rows = [np.asarray(sample, dtype=np.float64) for sample in samples]
    rows = [row[np.isfinite(row)] for row in rows]
    reach = math.ceil(max(np.abs(row).max(initial=1) for row in rows) / _BIN)
    edges = (np.arange(-reach, reach + 2) - 0.5) * _BIN
    for index, (row, fill) in enumerate(zip(rows, filled, strict=True)):
        if not len(row):
            axes.text(0, 0.3 - index, "undefined", ha="center", backgroundcolor="white")
            continue
        colour = COLOURS[0] if fill else GUIDE
        counts = np.histogram(row, edges)[0]
        tops = 0.6 * counts / counts.max() - index
        axes.stairs(tops, edges, baseline=-index, fill=fill, color=colour, alpha=0.6)
        axes.plot(row, np.full(len(row), -index - 0.1), "|", color=colour, markersize=4)
    axes.axvline(0, color=GUIDE, linewidth=0.5, zorder=0)
    axes.set_yticks(0.2 - np.arange(len(rows)), labels)
    axes.tick_params(axis="y", length=0)
    axes.set(xlim=(1.05 * edges[0], 1.05 * edges[-1]), ylim=(0.7 - len(rows), 0.85))


def save_figure(figure: Figure, stem: Path) -> None:
    with replacing(stem.with_suffix(".png"), private=True) as temporary:
        figure.savefig(temporary, format="png", dpi=150)
    figure.set_layout_engine(None)  # The layout is the slow part, and it is done.
    with replacing(stem.with_suffix(".pdf"), private=True) as temporary:
        figure.savefig(temporary, format="pdf", metadata={"CreationDate": None})
