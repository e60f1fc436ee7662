"""The figures of docs/findings.md, from the results of a profile that has been run."""

import argparse
import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
from findings_census import census_tables
from findings_format import figure, models_to_tell, name, shown
from scipy.stats import t

from fairgain.audit.defenses import log_odds
from fairgain.audit.gaussian import separation
from fairgain.audit.outcomes import Outcomes
from fairgain.pipeline.params import read_profile
from fairgain.shards.job import Stored
from fairgain.shards.store import Store


def with_utility(entry):
    """Its interval is over models, on one set of test rows."""
    key = "auc" if entry["dataset"] == "adult" else "accuracy"
    error = entry[f"sd_{key}"] / math.sqrt(entry["games"] - 1)
    reach = t.ppf(0.975, entry["games"] - 1) * error
    return entry | {
        "utility": entry[key],
        "utility_se": error,
        "utility_interval": [entry[key] - reach, entry[key] + reach],
    }


def levels(plain):
    for entry in plain:
        yield {
            "setting": name(entry),
            "ε": entry["epsilon_upper"],
            "leak p": entry["leak_p_value"],
            "risk": figure(entry, "mean_risk", 3),
            "certified": round(entry["max_risk_overall"], 2),
            "gain": figure(entry, "mean_gain", 4),
            "utility": figure(entry, "utility", 4),
            "δ̂": figure(entry, "unfairness"),
            "δ̂ by chance": [round(end, 1) for end in entry["unfairness_by_chance"] or ()],
        }


def welch(errors, models):
    error = math.hypot(*errors)
    return error * t.ppf(0.975, (models - 1) * error**4 / sum(each**4 for each in errors))


def changes(plain):
    """From each learner's weakest level to its strongest. Their games are independent."""
    for learner in dict.fromkeys(entry["learner"] for entry in plain):
        first, *rest = (entry for entry in plain if entry["learner"] == learner)
        for last in rest[-1:]:
            row = {"from": name(first), "to": last["level"]}
            for key in ("mean_risk", "mean_gain", "utility", "unfairness"):
                if first[f"{key}_interval"] and last[f"{key}_interval"]:
                    change = last[key] - first[key]
                    reach = math.hypot(*(e[f"{key}_interval"][1] - e[key] for e in (first, last)))
                    if key == "utility":
                        reach = welch([e["utility_se"] for e in (first, last)], first["games"])
                    interval = [change - reach, change + reach]
                    row[key] = shown(change, interval, 4)
                    row[f"{key}: games to tell"] = models_to_tell(change, interval, first["games"])
            yield row


def unfair_users(users):
    """The user who sets δ̂, and how many of the five largest |d| have more risk than gain."""
    for (learner, level), own in users.dropna(subset="d").groupby(["learner", "level"]):
        furthest = own.loc[own["d"].abs().nlargest(5).index]
        worst = furthest.iloc[0]
        yield {
            "setting": f"{learner} {level}",
            "d": round(worst["d"], 2),
            "risk (simultaneous)": f"{worst['risk']:.2f} ({worst['risk_simultaneous']:.2f})",
            "gain": shown(worst["gain"], [worst["gain_low"], worst["gain_high"]], 3),
            "d < 0 of 5": (furthest["d"] < 0).sum(),
            "d from, to": [round(float(end), 2) for end in (own["d"].min(), own["d"].max())],
            "correlation": round(own["risk"].corr(own["gain"]), 2),
        }


def defenses(entries):
    for entry in entries:
        if entry["defense"] != "none":
            change = entry["unfairness_change"], entry["unfairness_change_interval"]
            yield {
                "setting": name(entry),
                "defense": entry["defense"],
                "change in δ̂": figure(entry, "unfairness_change"),
                "games to tell": models_to_tell(*change, entry["games"]),
                "leak left": entry["leak_detected"],
                "change in risk": "{mean_risk_change:z.2f} ± {sd_risk_change:.2f}".format(**entry),
            }


def one_sample_separation(folder, entry):
    """The multi-sample game's is in users.csv. With two classes, the label only sets the sign."""
    shards = Store(folder / "shards" / "compare").load(Stored(**entry["stored"]))
    odds = log_odds(shards.scores, np.array([1]))
    return abs(separation(Outcomes(shards.member, odds, odds > 0))[0])


def games(folder, comparisons, users):
    for entry in comparisons:
        own = users[(users["user"] == entry["user"]) & (users["level"] == entry["level"])]
        separations = one_sample_separation(folder, entry), own["separation"].iloc[0]
        one, multi = entry["one_sample"], entry["multi_sample"]
        yield {
            "setting": name(entry),
            "one-sample": round(one, 2),
            "multi-sample": round(multi, 2),
            "difference": shown(multi - one, entry["difference_interval"]),
            "separations": "{:.2f}, {:.2f}".format(*separations),
        }


def protocol_tables(folder):
    summary, comparisons = (
        json.loads((folder / f"{each}.json").read_text()) for each in ("summary", "compare")
    )
    plain = [with_utility(entry) for entry in summary["results"] if entry["defense"] == "none"]
    [data] = summary["data"]
    print(f"{data['train_size']:,} rows, {plain[0]['games']:,} games, data {data['sha256'][:12]}")
    yield "Levels", levels(plain)
    yield "Changes", changes(plain)
    users = pd.read_csv(folder / "users.csv", dtype={"user": str}).query("defense == 'none'")
    yield "Unfair users", unfair_users(users)
    yield "Defenses", defenses(summary["results"])
    yield "The two games", games(folder, comparisons, users)


def show(source, tables):
    for title, rows in tables:
        if len(table := pd.DataFrame(rows)):
            print(f"\n{source}: {title}\n{table.to_string(index=False)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile")
    title, profile = read_profile(Path("params.yaml"), parser.parse_args().profile)
    root = Path("results", title)
    if (root / "summary.json").exists():
        show("The paper's protocol", protocol_tables(root))
    for each, config in profile.census.items():
        show(f"Census {each}", census_tables(config, root / "census" / each, root))


if __name__ == "__main__":
    main()
