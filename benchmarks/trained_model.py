"""The attack on a trained model, beside SACRO-ML's LiRA with its defaults. Both run in this
process, on one thread, on the same model and the same 2,000 + 2,000 rows of Adult.

    pip install sacroml
    python benchmarks/trained_model.py [--seed N] [--models N]
"""

import argparse
import logging
import time
import warnings
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sacroml.attacks.likelihood_attack import LIRAAttack
from sacroml.attacks.target import Target
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import fairgain
from fairgain.audit.trained import describe_attack
from fairgain.data.config import DataConfig
from fairgain.data.sources import load_dataset

ROWS = 2000
MODELS = {
    "forest": RandomForestClassifier(30),
    "XGBoost": XGBClassifier(n_jobs=1),
    "MLP": MLPClassifier((64,), max_iter=100),
}


def theirs(model, features, labels):
    """Its scores of each record, which are then judged as fairgain's are."""
    parts = {"X_train": features[:ROWS], "X_test": features[ROWS:]}
    target = Target(model=model, y_train=labels[:ROWS], y_test=labels[ROWS:], **parts)
    with TemporaryDirectory() as folder:
        attack = LIRAAttack(output_dir=folder, write_report=False, report_individual=True)
        attack.attack(target)
    return np.array(attack.attack_metrics[-1]["individual"]["member_prob"])


def ours(model, features, labels, **options):
    frame = pd.DataFrame(features).assign(label=labels)
    result = fairgain.run_census(
        frame[:ROWS],
        label="label",
        model=model,
        held_out=frame[ROWS:],
        confirm=0,
        workers=1,
        progress=False,
        **options,
    )
    return result.attack["lira"].to_numpy()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--models", type=int, default=36)
    given = parser.parse_args()
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore")
    adult = load_dataset(DataConfig(source="adult"))
    rows = adult.records(np.random.default_rng(given.seed).permutation(len(adult))[: 2 * ROWS])
    rows = replace(rows, features=rows.features.astype(float))  # In float32 the peer gives NaN.
    member = np.arange(2 * ROWS) < ROWS
    print("| Model | Attack | AUC | Found at 1% | CPU s |")
    with threadpool_limits(1):
        for name, model in MODELS.items():
            model.set_params(random_state=given.seed).fit(rows.features[:ROWS], rows.labels[:ROWS])
            for attack, options in ((theirs, {}), (ours, {}), (ours, {"models": given.models})):
                start = time.process_time()
                scores = attack(model, rows.features, rows.labels, **options)
                seconds = time.process_time() - start
                found = describe_attack(scores, member, np.arange(len(member)), 0.05)
                figures = f"{found.auc:.3f} | {found.tpr_at_1pct:.1%} | {seconds:.1f}"
                print(f"| {name} | {attack.__name__} {options} | {figures} |", flush=True)
