"""The fair classifiers on Adult, by sex: held-out error and equal-opportunity gap across ε.

Each of 20 seeded splits has 10% public rows, 70% private ones and 20% for the test. The public rows
alone scale the features and fit the score.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import fairgain
from fairgain.data.config import DataConfig
from fairgain.data.sources import load_dataset


def models(epsilon, score, seed):
    shared = {"epsilon": epsilon, "random_state": seed}
    return {
        "exponential": fairgain.ExponentialFairClassifier(public_score=score, **shared),
        "no-regret": fairgain.NoRegretFairClassifier(public_score=score, **shared),
        "exponential, own score": fairgain.ExponentialFairClassifier(**shared),
        "no-regret, linear": fairgain.NoRegretFairClassifier(hypotheses="linear", **shared),
    }


def measure(data, epsilons, seed):
    order = np.random.default_rng(seed).permutation(len(data))
    public, private, test = np.split(order, [len(data) // 10, len(data) * 8 // 10])
    low, high = data.features[public].min(axis=0), data.features[public].max(axis=0)
    X = ((data.features - low) / np.where(high > low, high - low, np.inf)).clip(0, 1)
    y, sex = data.labels, data.groups["sex"]
    logistic = LogisticRegression(max_iter=1000).fit(X[public], y[public])

    def score(rows):
        return logistic.predict_proba(rows)[:, 1]

    def row(name, epsilon, chances):
        found = fairgain.discrimination(y[test], chances, sensitive_features=sex[test])
        return name, epsilon, np.abs(chances - y[test]).mean(), found.gap

    yield row("the public score at 0.5", 0, 1.0 * (score(X[test]) > 0.5))
    for epsilon in epsilons:
        for name, model in models(epsilon, score, seed).items():
            model.fit(X[private], y[private], sensitive_features=sex[private])
            chances = model.predict_proba(X[test], sensitive_features=sex[test])[:, 1]
            yield row(name, epsilon, chances)


def draw(means, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, own), marker in zip(means.groupby("model", sort=False), "*osD^", strict=True):
        axes.plot(own["gap"], own["error"], marker=marker, label=name)
        for (_, epsilon), point in own.iterrows():
            text = f"  {epsilon:g}" if epsilon else ""
            axes.annotate(text, (point["gap"], point["error"]), fontsize=8)
    axes.set(xlabel="equal-opportunity gap (labels: total ε)", ylabel="error", xlim=0)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epsilon", type=float, nargs="+", default=[0.3, 1, 3])
    parser.add_argument("--figure", type=Path)
    given = parser.parse_args()
    data = load_dataset(DataConfig(source="adult", groups="sex"))
    rows = [row for seed in range(20) for row in measure(data, given.epsilon, seed)]
    runs = pd.DataFrame(rows, columns=["model", "epsilon", "error", "gap"])
    runs = runs.groupby(["model", "epsilon"], sort=False)
    print(runs.mean().join(runs.sem().add_suffix("_se")).round(4).to_string())
    if given.figure:
        draw(runs.mean(), given.figure)


if __name__ == "__main__":
    main()
