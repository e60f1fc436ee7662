"""The look that all charts share. A figure is Plotly's, in plain dictionaries."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

Figure = dict[str, Any]
Trace = dict[str, Any]

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
BLUE, VERMILION, GREY, INK = COLOURS[0], COLOURS[5], "#767d86", "#1b1f24"
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")
_GLYPHS = dict(zip(_SYMBOLS, "●■◆▲✚✖★", strict=True))
_GLYPHS |= {"circle-open": "○", "square-open": "□", "line-ns-open": "|"}


def marker(index: int) -> dict[str, Any]:
    """Series differ in shape too, which survives printing in grey."""
    colour, symbol = COLOURS[index % len(COLOURS)], _SYMBOLS[index % len(_SYMBOLS)]
    return {"color": colour, "symbol": symbol, "size": 8}


def literal(text: str, longest: int = 60) -> str:
    """A label that shows as it is written: Plotly reads tags in its labels."""
    return escape(text if len(text) <= longest else text[: longest - 1] + "…", quote=False)


def rounded(values: Iterable[float]) -> list[float]:
    """Digits that no chart can show would be most of a large page."""
    return [float(f"{value:.4g}") for value in values]


def bars(
    values: Iterable[float], low: Iterable[float], high: Iterable[float], colour: str
) -> dict[str, Any]:
    """Error bars from `low` to `high`."""
    middle = list(values)
    return {
        "arrayminus": rounded(value - end for value, end in zip(middle, low, strict=True)),
        "array": rounded(end - value for value, end in zip(middle, high, strict=True)),
        "color": colour,
        "thickness": 1,
        "width": 0,
    }


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 8, "font": {"size": 12}},
        "automargin": True,
        # A chart that zooms would catch the finger that scrolls the page.
        "fixedrange": True,
        "gridcolor": "#eceef1",
        "zerolinecolor": "#b8bec6",
    } | options


def category_axis(title: str, labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """Label i is at position i."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(labels)}
    return axis(title, range=[-0.5, len(labels) - 0.5], zeroline=False, **ticks) | options


def figure(traces: list[Trace], x: dict[str, Any], y: dict[str, Any], height: int) -> Figure:
    """A trace with a `name` enters the legend, and needs a marker of one colour and symbol."""
    layout = {
        "xaxis": x,
        "yaxis": y,
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "showlegend": False,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#fff", "align": "left"},
        "dragmode": False,
    }
    return {"data": traces, "layout": layout}


def legend(*figures: Figure) -> dict[str, tuple[str, str]]:
    """The glyph and colour of each named series. Plotly's legend would crowd out a narrow chart."""
    return {
        trace["name"]: (_GLYPHS[trace["marker"]["symbol"]], trace["marker"]["color"])
        for each in figures
        for trace in each["data"]
        if "name" in trace
    }
