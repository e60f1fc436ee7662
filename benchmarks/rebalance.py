"""Rebalancing beside the paper's defenses, averaged over seeds.

python benchmarks/rebalance.py adult --out runs --seed 1 2 3
python benchmarks/rebalance.py bank.csv --label y --out runs --sigma 0.1 0.7
python benchmarks/rebalance.py fashion.npz --out runs --sigma 0.1 --top1 --learner convnet \\
    --set kernel=3 channels=8 units=32 batch_size=256 epochs=10 learning_rate=0.01

fashion.npz holds Fashion-MNIST's 10,000 test images, averaged down to 14×14, as `x` and `y`.
"""

import argparse
from pathlib import Path

import pandas as pd

import fairgain

DEFENSES = ["round1", "round2", "round3", "temp5", "temp15"]
FIGURES = ["unfairness", "mean_risk", "mean_gain", "auc", "accuracy", "leak_detected"]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--label")
    parser.add_argument("--learner", default="small-fc")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--top1", action="store_true", help="for more than two classes")
    parser.add_argument("--sigma", nargs="+", type=float, default=[0.1, 0.3, 0.5, 0.7])
    parser.add_argument("--seed", nargs="+", type=int, default=[1])
    given = parser.parse_args()
    tables = []
    for seed in given.seed:
        result = fairgain.run_rebalance(
            given.data,
            label=given.label,
            learner=given.learner,
            settings=dict(each.split("=") for each in given.set),
            train_size=2000,
            sigma=given.sigma,
            defense=DEFENSES + ["top1"] * given.top1,
            seed=seed,
            out=given.out / f"{Path(given.data).name.partition('.')[0]}-{seed}",
            track=False,
        )
        after = result.after.results.query("defense == 'none'").assign(defense="weights")
        tables += [each.assign(seed=seed) for each in (result.before.results, after)]
        print(f"seed {seed}:", [entry["failures"] for entry in result.summary["results"]])
    table = pd.concat(tables)
    print(table.pivot_table("unfairness", ["level", "seed"], "defense").round(2).to_string())
    print(table.groupby(["level", "defense"], sort=False)[FIGURES].mean().round(4).to_string())


if __name__ == "__main__":
    main()
