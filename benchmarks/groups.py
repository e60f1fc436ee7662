"""The Adult recipe of Esipova et al. (2023), beside their table."""

import argparse
import gzip
from pathlib import Path

import pandas as pd

import fairgain

COLUMNS = """age workclass fnlwgt education education-num marital-status occupation relationship
race sex capital-gain capital-loss hours-per-week native-country income"""
PUBLISHED = {
    "non-private": (80.5, 92.2),
    "dpsgd": (69.9, 88.5),
    "dpsgd-f": (78.0, 89.4),
    "global-adapt": (80.7, 92.3),
}


def balanced_adult():
    parts = []
    for name in ("adult.data.gz", "adult.test.gz"):
        with gzip.open(Path(__file__).parents[1] / "data" / "adult" / name) as file:
            options = {"comment": "|", "skipinitialspace": True, "na_values": "?"}
            parts.append(pd.read_csv(file, names=COLUMNS.split(), **options))
    frame = pd.concat(parts, ignore_index=True).dropna().drop(columns="fnlwgt")
    frame = frame.assign(race=frame["race"] == "White", income=frame["income"].str.rstrip("."))
    return frame.groupby("sex").sample(14_000, random_state=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    recipe = {"label": "income", "group": "sex", "sigma": 1, "clip": 0.5, "delta": 1e-6}
    recipe |= {"epochs": 20, "settings": {"units": 256, "activation": "tanh", "optimizer": "sgd"}}
    recipe |= {"out": parser.parse_args().out, "track": False}
    frame, methods = balanced_adult(), ["dpsgd", "dpsgd-f", "clip-only", "noise-only"]
    slow = fairgain.run_groups(frame, method=methods, learning_rate=0.01, **recipe)
    fast = fairgain.run_groups(frame, method=["dpsgd", "global-adapt"], learning_rate=0.2, **recipe)
    entries = slow.summary["results"] + fast.summary["results"]
    baseline = [entries[0]["groups"][f"sex={sex}"]["accuracy"] for sex in ("Male", "Female")]
    for entry in entries:
        men, women = (entry["groups"][f"sex={sex}"]["accuracy"] for sex in ("Male", "Female"))
        gap = abs((baseline[0] - men) - (baseline[1] - women))
        print(
            f"{entry['method']:13} rate {entry['settings']['learning_rate']:<5} "
            f"ε {entry['epsilon_upper'] or float('nan'):.2f}  men {men:.1%}  women {women:.1%}  "
            f"gap {100 * gap:.1f}  published {PUBLISHED.get(entry['method'], '')}"
        )


if __name__ == "__main__":
    main()
