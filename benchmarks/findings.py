"""The figures of docs/findings.md, from the results of a profile that has been run."""

import argparse
import json
import math
from pathlib import Path

import pandas as pd
from scipy.stats import t


def shown(value, interval, digits=2):
    if value is None:
        return "undefined"
    ends = f" [{interval[0]:z.{digits}f}, {interval[1]:z.{digits}f}]" if interval else ""
    return f"{value:z.{digits}f}{ends}"


def figure(entry, key, digits=2):
    return shown(entry[key], entry[f"{key}_interval"], digits)


def name(entry):
    return f"{entry['learner']} {entry['level'] or ''}".strip()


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
                    row[key] = shown(change, [change - reach, change + reach], 4)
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
            low, high = entry["unfairness_change_interval"] or (0, 0)
            yield {
                "setting": name(entry),
                "defense": entry["defense"],
                "change in δ̂": figure(entry, "unfairness_change"),
                "beyond its interval": "yes" * (low > 0 or high < 0),
                "leak left": entry["leak_detected"],
                "change in risk": "{mean_risk_change:z.2f} ± {sd_risk_change:.2f}".format(**entry),
            }


def games(comparisons):
    for entry in comparisons:
        one, multi = entry["one_sample"], entry["multi_sample"]
        yield {
            "setting": name(entry),
            "one-sample": round(one, 2),
            "multi-sample": round(multi, 2),
            "difference": shown(multi - one, entry["difference_interval"]),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile")
    folder = Path("results", parser.parse_args().profile)
    summary, comparisons = (
        json.loads((folder / f"{each}.json").read_text()) for each in ("summary", "compare")
    )
    plain = [with_utility(entry) for entry in summary["results"] if entry["defense"] == "none"]
    [data] = summary["data"]
    print(f"{data['train_size']:,} rows, {plain[0]['games']:,} games, data {data['sha256'][:12]}")
    tables = {
        "Levels": levels(plain),
        "Changes": changes(plain),
        "Unfair users": unfair_users(pd.read_csv(folder / "users.csv").query("defense == 'none'")),
        "Defenses": defenses(summary["results"]),
        "The two games": games(comparisons),
    }
    for title, rows in tables.items():
        if len(table := pd.DataFrame(rows)):
            print(f"\n{title}\n{table.to_string(index=False)}")


if __name__ == "__main__":
    main()
