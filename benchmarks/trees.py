"""CPU seconds and test AUC of one tree model on 39,073 rows of Adult, against stock XGBoost.

    python benchmarks/trees.py

A model's time includes binning the rows and scoring the other 9,769.
"""

import time

import numpy as np

from fairgain.audit.utility import auc
from fairgain.data.config import DataConfig
from fairgain.data.sources import load_dataset
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import learner_type, make_learner

MODELS, ROWS = 10, 39_073
CASES = [
    ("xgboost", {}, [None]),
    ("dpxgboost", {}, [100, 10, 1, 0.1]),
    ("dpboost", {"gradients": "clip"}, [100, 50, 10, 5]),
    ("dpboost", {"gradients": "filter"}, [100, 50, 10, 5]),
]


def main():
    adult = load_dataset(DataConfig(source="adult"))
    order = np.random.default_rng(0).permutation(len(adult))
    data = TrainingSet(adult.records(order[:ROWS]), ROWS, 2, adult.schema)
    test, stock = adult.records(order[ROWS:]), None

    def run(learner, models):
        start = time.process_time()
        trained = learner.fit(data, np.zeros((models, 0), dtype=bool), range(models), "cpu")
        scores = trained.scores(test.features)
        seconds = (time.process_time() - start) / models
        return seconds, np.mean([auc(each, test.labels) for each in scores])

    for kind, options, levels in CASES:
        run(make_learner(kind, options), 1)  # Compiles.
        for level in levels:
            at_level = {learner_type(kind).level_name: level} if level else {}
            seconds, area = run(make_learner(kind, options | at_level), MODELS)
            stock = stock or seconds
            print(
                f"{kind} {options | at_level}: {seconds:.3f} s ({stock / seconds:.1f}×), "
                f"AUC {area:.3f}"
            )


if __name__ == "__main__":
    main()
