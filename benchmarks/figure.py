"""The README's figure, from the results of the quick study."""

import json
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from fairgain.report.plotting import BLUE, VERMILION

FOLDER = Path("results/quick/rebalance")
TITLES = {"before": "DP-SGD", "after": "After rebalancing"}


def main():
    [entry] = json.loads((FOLDER / "summary.json").read_text())["results"]
    users = pd.read_csv(FOLDER / "users.csv").query("defense == 'none'")
    worst = users.query("stage == 'before'").nsmallest(5, "d")["user"]
    figure = Figure(figsize=(8, 2.9), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, (stage, title) in zip(panels, TITLES.items(), strict=True):
        own = users[users["stage"] == stage]
        risk, gain, marked = own["risk"], 100 * own["gain"], own["user"].isin(worst)
        ends = pd.Series([0, risk.max()])
        fair = gain.mean() + (ends - risk.mean()) * gain.std() / risk.std()
        axes.plot(ends, fair, color="grey", linewidth=1, label="a fair deal")
        axes.scatter(risk[~marked], gain[~marked], s=14, color=BLUE, label="a person")
        label = "the five worst deals"
        axes.scatter(risk[marked], gain[marked], s=26, color=VERMILION, marker="D", label=label)
        axes.set(title=f"{title}: unfairness {entry[stage]['unfairness']:.2f}", xlabel="risk")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("gain, in percentage points")
    panels[0].legend(frameon=False, fontsize=9)
    figure.savefig("docs/figures/deals.png", dpi=110)


if __name__ == "__main__":
    main()
