"""How good a model for use is, whether it knows that, and the cost of stating an ε.

python benchmarks/release.py quality [--bank FILE] [--models 20]
python benchmarks/release.py accounting
"""

import argparse
import resource
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import fairgain
from fairgain.data.config import DataConfig
from fairgain.data.sources import read_source
from fairgain.privacy import pld  # noqa: F401 (so that its import is not timed)
from fairgain.privacy.dpsgd import Schedule, guarantee_dpsgd
from fairgain.privacy.guarantee import Claimed


def accounting(_):
    slowest = 0
    for size in (200, 5000, 50_000, 1_000_000):
        for sigma in (0.1, 0.3, 0.6, 1, 3, 100):
            for rows in (1, 5, 100):
                start = time.process_time()
                Claimed.of(guarantee_dpsgd(Schedule(size, 256, 30), sigma, 1e-5, rows))
                slowest = max(slowest, time.process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"The slowest ε took {slowest:.1f} s. The process peaked at {peak:.1f} GB.")


def judged(table, label, seed, **options):
    """Train on four fifths of the rows, and compare its own figures with those on the rest."""
    fresh = np.random.default_rng(seed).random(len(table)) < 0.2
    model = fairgain.train(table[~fresh], label=label, epsilon=1, progress=False, **options)
    with warnings.catch_warnings(action="ignore"):  # It does not know the rare categories.
        chances = model.predict_proba(table[fresh])[:, 1]
    positive = table[label][fresh].str.strip() == model.classes[1]
    auc, (low, high) = roc_auc_score(positive, chances), model.quality["auc_interval"]
    return {
        "AUC": auc,
        "accuracy": ((chances > 0.5) == positive).mean(),
        "stated AUC": model.quality["auc"],
        "its interval's width": high - low,
        "share held": low <= auc <= high,
        "error of the mean probability": abs(chances.mean() - positive.mean()),
    }


def quality(arguments):
    sources = {"adult": "income"} | ({arguments.bank: "y"} if arguments.bank else {})
    for source, label in sources.items():
        table = pd.DataFrame(read_source(DataConfig(source=source)).table.columns)
        for options, models in (({}, arguments.models), ({"public_values": True}, 5)):
            runs = pd.DataFrame(judged(table, label, seed, **options) for seed in range(models))
            print(source, options, models, runs.mean().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    parts.add_parser("accounting").set_defaults(run=accounting)
    (part := parts.add_parser("quality")).set_defaults(run=quality)
    part.add_argument("--bank")
    part.add_argument("--models", type=int, default=20)
    arguments = parser.parse_args()
    arguments.run(arguments)
