"""The Adult recipe of Esipova et al. (2023), beside their table.

As in their scripts, every run draws its own men and its own split.
"""

import argparse
import gzip
from pathlib import Path

import pandas as pd

import fairgain

COLUMNS = """age workclass fnlwgt education education-num marital-status occupation relationship
race sex capital-gain capital-loss hours-per-week native-country income"""
PUBLISHED = {
    ("non-private", 0.01): (80.5, 92.2),
    ("dpsgd", 0.01): (69.9, 88.5),
    ("dpsgd-f", 0.01): (78.0, 89.4),
    ("global-adapt", 0.2): (80.7, 92.3),
    ("regularised-published", 0.01): (68.8, 88.5),
}
RECIPE = {
    **{"label": "income", "group": "female", "epsilon": 3.41, "clip": 0.5, "delta": 1e-6},
    "accountant": "rdp",  # As published.
    **{"epochs": 20, "settings": {"units": 256, "activation": "tanh", "optimizer": "sgd"}},
    **{"runs": 1, "track": False},
}
SLOW = "dpsgd dpsgd-f clip-only noise-only regularised regularised-published"


def balanced_adult(seed):
    """All women, and as many men. Sex and race are one feature each, which is 0 or 1."""
    parts = []
    for name in ("adult.data.gz", "adult.test.gz"):
        with gzip.open(Path(__file__).parents[1] / "data" / "adult" / name) as file:
            options = {"comment": "|", "skipinitialspace": True, "na_values": "?"}
            parts.append(pd.read_csv(file, names=COLUMNS.split(), **options))
    frame = pd.concat(parts, ignore_index=True).dropna()
    frame = frame.assign(
        female=(frame["sex"] == "Female").astype(int),
        race=(frame["race"] != "White").astype(int),
        income=frame["income"].str.rstrip("."),
    ).drop(columns=["fnlwgt", "sex"])
    return frame.groupby("female").sample(frame["female"].sum(), random_state=seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--slow", default=SLOW, help="the methods to run at the rate 0.01")
    given, rows = parser.parse_args(), []
    for seed in range(5):
        frame = balanced_adult(seed)
        for rate, methods in ((0.01, given.slow), (0.2, "dpsgd global-adapt")):
            options = {"method": methods.split(), "learning_rate": rate, "seed": seed}
            result = fairgain.run_groups(frame, out=given.out / str(seed), **options, **RECIPE)
            for entry in result.summary["results"]:
                men, women = (100 * entry["groups"][f"female={n}"]["accuracy"] for n in (0, 1))
                rows.append((entry["method"], rate, entry["epsilon_upper"], men, women))
    runs = pd.DataFrame(rows, columns=["method", "rate", "epsilon", "men", "women"])
    runs = runs.groupby(["method", "rate"], sort=False)
    table = runs.mean().join(runs[["men", "women"]].sem().add_suffix("_se"))
    costs = table.loc["non-private", 0.01] - table
    table["gap"] = (costs["men"] - costs["women"]).abs()
    table["published"] = [PUBLISHED.get(key, "") for key in table.index]
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
