"""The figures of the README and docs/remedies.md, from the results of the quick study."""

import json
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from fairgain.report.census.wording import EXPOSED_RISK, LITTLE_GAIN
from fairgain.report.plotting import BLUE, GREY, VERMILION

RESULTS = Path("results/quick")
TITLES = {"before": "DP-SGD", "after": "After rebalancing"}


def census():
    people = pd.read_csv(RESULTS / "census/adult/people.csv")
    people = people.query("learner == 'xgboost-default' and defense == 'none'")
    risk, gain = people["risk_estimate"], people["gain_estimate"]
    exposed, little = risk > EXPOSED_RISK, gain < LITTLE_GAIN
    figure = Figure(figsize=(8, 2.9), layout="constrained")
    axes = figure.subplots()
    for label, own, color, marker in (
        ("not exposed", ~exposed, GREY, "."),
        ("exposed, but gains from it", exposed & ~little, BLUE, "o"),
        ("exposed, and gains little", exposed & little, VERMILION, "D"),
    ):
        style = {"color": color, "marker": marker, "s": 10, "linewidth": 0}
        axes.scatter(risk[own], 100 * gain[own], label=label, **style)
    axes.set(xlabel="estimated risk", ylabel="estimated gain, in points")
    axes.set_title(
        f"A census of {len(people):,} people in UCI Adult, under XGBoost without privacy"
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9, markerscale=2)
    figure.savefig("docs/figures/census.png", dpi=110)


def deals():
    [entry] = json.loads((RESULTS / "rebalance/summary.json").read_text())["results"]
    users = pd.read_csv(RESULTS / "rebalance/users.csv").query("defense == 'none'")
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
    census()
    deals()
