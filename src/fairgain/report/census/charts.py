"""The whole population in one chart."""

import numpy as np
import pandas as pd

from fairgain.report.census.wording import EXPOSED_RISK, LITTLE_GAIN
from fairgain.report.plotting import GREY, VERMILION, Figure, axis, figure, literal, rounded

_CELLS = (50, 40)
_HOVER = "<b>%{text}</b><br>estimated %{x:.2f}, certified at least %{customdata:.2f}<extra></extra>"
_SHADES = [[0, "#b5d6ec"], [0.4, "#3d8fc4"], [1, "#06233a"]]


def population(people: pd.DataFrame) -> Figure:
    """A density of risk against gain, with the people whose risk is certified on top."""
    risk, gain = people["risk_estimate"].to_numpy(), 100 * people["gain_estimate"].to_numpy()
    ends = [(0, max(risk.max(), 1.5 * EXPOSED_RISK)), (0, max(gain.max(), 20))]
    counts, *edges = np.histogram2d(risk, gain.clip(min=0), _CELLS, ends)
    x, y = (rounded((each[1:] + each[:-1]) / 2) for each in edges)
    decades = list(range(int(np.log10(counts.max())) + 1))
    density = {
        "type": "heatmap",
        "x": x,
        "y": y,
        "z": [[round(np.log10(count), 2) if count else None for count in row] for row in counts.T],
        "customdata": counts.T.astype(int).tolist(),
        "hovertemplate": "%{customdata:,} near risk %{x:.2f}, gain %{y:.0f}<extra></extra>",
        "hoverongaps": False,
        "colorscale": _SHADES,
        "zmin": 0,
        "zmax": max(np.log10(counts.max()), 1),
        "colorbar": {
            "title": {"text": "people"},
            "tickvals": decades,
            "ticktext": [f"{10**decade:,}" for decade in decades],
            "thickness": 10,
            "outlinewidth": 0,
        },
    }
    sure = (people["risk_overall"] > 0).to_numpy()
    certified = {
        "mode": "markers",
        "name": f"has a certified risk above 0 ({sure.sum():,})",
        "x": rounded(risk[sure]),
        "y": rounded(gain[sure]),
        "text": [literal(user) for user in people["user"][sure]],
        "customdata": rounded(people["risk_overall"][sure]),
        "hovertemplate": _HOVER,
        "marker": {"color": VERMILION, "symbol": "circle-open", "size": 8},
    }
    (_, right), (_, top) = ends
    chart = figure(
        [density, *([certified] if sure.any() else [])],
        axis("estimated risk →", range=[-0.02 * right, 1.03 * right]),
        axis("estimated gain, in points →", range=[-0.03 * top, 1.03 * top]),
        420,
    )
    corner = {"x0": EXPOSED_RISK, "x1": 1.03 * right, "y0": -0.03 * top, "y1": 100 * LITTLE_GAIN}
    chart["layout"]["shapes"] = [
        corner | {"type": "rect", "line": {"color": GREY, "dash": "dash", "width": 1}}
    ]
    return chart
