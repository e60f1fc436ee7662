"""Whether a statement's first reason is a cause: make that value typical, and measure again.

python benchmarks/reasons.py bank.csv --label y --learner small-fc --sigma 0.1
python benchmarks/reasons.py bank.csv --label y --learner xgboost-default

Half of the most exposed are changed. Each table is then measured on other models than those that
chose them, the unchanged table too, so that the luck of being chosen does not count as a fall.
"""

import argparse

import numpy as np
import pandas as pd

import fairgain
from fairgain.studies.census.reasons import REASONS

MOST_EXPOSED = 100
QUIET = {"confirm": 0, "unit": "record", "workers": 1, "track": False, "progress": False}


def census(frame, seed, **options):
    people = fairgain.run_census(frame, seed=seed, show_values=True, **QUIET | options).people
    return people.set_index(people["user"].astype(int))


def typical_values(features):
    numbers = features.select_dtypes("number").quantile(0.5, interpolation="lower")
    return {name: numbers.get(name, features[name].mode()[0]) for name in features}


def made_typical(frame, columns, typical):
    changed = frame.copy()
    for row, name in columns.items():
        changed.loc[row, name] = typical[name]
    return changed


def other_columns(frame, named, typical, rng):
    """Draw for each person another column, of those in which they are not typical already."""
    others = {}
    for row, first in named.items():
        differing = [name for name, value in typical.items() if frame.loc[row, name] != value]
        others[row] = rng.choice([name for name in differing if name != first])
    return others


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--label", required=True)
    parser.add_argument("--learner", default="small-fc")
    parser.add_argument("--sigma", type=float)
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    options = {"label": given.label, "learner": given.learner}
    if given.sigma:
        options["sigma"] = given.sigma
    rng = np.random.default_rng(given.seed)
    frame = pd.read_csv(given.table).sample(given.rows, random_state=rng, ignore_index=True)
    typical = typical_values(frame.drop(columns=given.label))

    first = census(frame, given.seed, **options)[REASONS[0]][:MOST_EXPOSED].dropna()
    named = first[::2]
    print(f"{len(first)} of the {MOST_EXPOSED} most exposed have a column named.")
    print("Changed:", named.value_counts().to_dict())
    changes = {
        "unchanged": {},
        "the first named column": named,
        "a random other column": other_columns(frame, named, typical, rng),
    }
    separations = {}
    for name, columns in changes.items():
        people = census(made_typical(frame, columns, typical), given.seed + 1, **options)
        separations[name] = own = people["separation"][named.index]
        fall = separations["unchanged"] - own
        print(f"{name}: separation {own.mean():.2f}, fall {fall.mean():.2f} ± {fall.sem():.2f}")


if __name__ == "__main__":
    main()
