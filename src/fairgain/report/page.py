"""The report: one HTML page that needs no network."""

from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from fairgain.files import write_text
from fairgain.report import charts, wording


def write_page(summary: Mapping[str, Any], users: pd.DataFrame, path: Path) -> None:
    sections = []
    pairs = groupby(summary["results"], lambda entry: (entry["dataset"], entry["learner"]))
    for (dataset, learner), group in pairs:
        entries = list(group)
        own = users[users["dataset"] == dataset]
        own = own[own["learner"] == learner] if learner else own
        sections.append(
            {
                "undefended": [entry for entry in entries if entry["defense"] == "none"],
                "defended": [entry for entry in entries if entry["defense"] != "none"],
                "risk_gain": charts.risk_against_gain(entries, own),
                "mismatch": charts.mismatch_distribution(entries, own),
                "unfairness": charts.unfairness_by_level(entries),
            }
        )
    environment = Environment(
        loader=PackageLoader("fairgain.report"), autoescape=True, undefined=StrictUndefined
    )
    page = environment.get_template("report.html").render(
        summary=summary, sections=sections, wording=wording, plotly=get_plotlyjs()
    )
    write_text(path, page)
