"""What the remedies for everyone achieve, by a census of 60 models, against plain DP-SGD.

    python benchmarks/remedies.py compare DATA [--label COL] [--rows N] [--sigma S] [--seed N]...
    python benchmarks/remedies.py damping DATA ...   # boundary alone, without intervals
    python benchmarks/remedies.py newly DATA ...     # the count of the newly exposed, and the truth
    python benchmarks/remedies.py rho DATA ...       # the coverage of a change in ρ
    python benchmarks/remedies.py search DATA ...    # Optuna, over boundary's settings

The learner is small-fc, on 4,000 rows by default.
Each image counts as a person, and trains for 10 epochs.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import optuna
import pandas as pd
from census import EXPOSED, images_as_people, plain_difference

import fairgain
from fairgain.audit.census.together import with_interval
from fairgain.progress import Progress
from fairgain.shards.runner import open_runner
from fairgain.studies.census.compare import newly_exposed
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.run import screen
from fairgain.studies.census.setup import read_census

FIGURES = ["exposed", "bad_deals", "unfairness_estimate", "correlation", "true_correlation"]
FIGURES += ["mean_gain", "accuracy", "auc", "epsilon_upper"]
CHANGES = ["newly_exposed", "true_correlation_change_interval"]
CHANGES += ["unfairness_estimate_change_interval"]
SIGMAS = [0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10]
TRUTH_MODELS, RUNS, COVERAGE_RUNS = 800, 3, 20


def screened(options, **more):
    return fairgain.run_census(**options | more, confirm=0)


def damping(options):
    found = [screened(options, method=method).results for method in ("dpsgd", "boundary")]
    return pd.concat(found)[["method", "level", *FIGURES]]


def at_equal_utility(remedy, plain):
    """The noisiest plain training whose model is as good, or else the best that there is."""
    key = "accuracy" if remedy["auc"] is None else "auc"
    as_good = plain[plain[key] >= remedy[key]]
    return plain.loc[as_good["level"].idxmax() if len(as_good) else plain[key].idxmax()]


def compare(options):
    """Each remedy, and under it plain noise at equal AUC. A flip has no AUC, so accuracy counts."""
    plain = screened(options, sigma=SIGMAS).results
    print(plain[["level", *FIGURES]].round(4).to_string(index=False))
    rows = screened(options, method=["dpsgd", "boundary"], defense="flip5").summary["comparison"]
    weighted = fairgain.run_rebalance(**options, everyone=True).summary
    print("rebalance --everyone:", weighted["results"][0]["failures"] or "success")
    table = [row for row in rows if row["role"] == "plain"]
    for row in rows + weighted["comparison"]:
        is_one_remedy = (row["method"] == "dpsgd") != (row["defense"] == "none")
        if is_one_remedy and row["level"] == options["sigma"]:
            table += [row, dict(at_equal_utility(row, plain))]
    return pd.DataFrame(table)[["method", "defense", "level", *FIGURES, *CHANGES]]


def with_boundary(options):
    given = {key: value for key, value in options.items() if key != "out"}
    return CensusConfig.parse(given | {"method": ["dpsgd", "boundary"], "unit": "record"})


def newly(options):
    """The truth is the plain difference, in less out, over models that no census has seen."""
    config = with_boundary(options)
    census = replace(read_census(config, Progress(quiet=True)), controls=[])
    with open_runner(options["out"], config, Progress(quiet=True)) as runner:
        many = replace(census, models=TRUTH_MODELS, purpose="truth")
        before, after = (
            plain_difference(replace(many, settings=[each]), runner)["separation"] > EXPOSED
            for each in census.settings
        )
        counted = []
        for run in range(RUNS):
            plain, remedy = screen(replace(census, purpose=f"run {run}"), runner)
            counted.append(newly_exposed(remedy.people[0].table, plain.people[0].table))
    return pd.DataFrame({"counted": counted, "true": (after & ~before).sum()})


def true_rho(census, runner):
    """The errors of two sets of models are independent, so they drop out of these covariances."""
    first, second = (
        plain_difference(replace(census, models=TRUTH_MODELS, purpose=purpose), runner)
        for purpose in ("truth", "more truth")
    )

    def covariance(one, other):
        return np.cov(first[one], second[other])[0, 1]

    shared = (covariance("separation", "gain") + covariance("gain", "separation")) / 2
    return shared / np.sqrt(covariance("separation", "separation") * covariance("gain", "gain"))


def rho(options):
    """The change in ρ from plain training, to `boundary` and to the first control's noise."""
    config = with_boundary(options)
    census = read_census(config, Progress(quiet=True))
    census = replace(census, settings=[*census.settings, census.controls[0]], controls=[])
    rows = []
    with open_runner(options["out"], config, Progress(quiet=True)) as runner:
        truths = [true_rho(replace(census, settings=[each]), runner) for each in census.settings]
        for run in range(COVERAGE_RUNS):
            screens = screen(replace(census, purpose=f"run {run}"), runner)
            plain, *others = (each.people[0].correlations for each in screens)
            for name, other, truth in zip(("boundary", "noise"), others, truths[1:], strict=True):
                change, (low, high) = with_interval(other - plain, 0.95)
                true = truth - truths[0]
                figures = {"estimated": change, "width": high - low, "held": low < true < high}
                rows.append({"change to": name, "true": true, **figures})
    return pd.DataFrame(rows).groupby("change to", as_index=False).mean()


def search(options):
    """The frontier of bad deals, unfairness and AUC."""

    def figures(trial):
        settings = {
            "boundary_width": trial.suggest_float("width", 0.03, 0.5, log=True),
            "boundary_floor": trial.suggest_float("floor", 0, 0.4),
            "boundary_start": trial.suggest_float("start", 0, 0.5),
        }
        found = screened(options, method="boundary", settings=settings, models=32).results.iloc[0]
        return found["bad_deals"], found["unfairness_estimate"] or 0, found["auc"]

    sampler = optuna.samplers.TPESampler(seed=0)
    study = optuna.create_study(directions=["minimize", "minimize", "maximize"], sampler=sampler)
    study.optimize(figures, 30)
    names = ("bad_deals", "unfairness_estimate", "auc")
    return pd.DataFrame(
        t.params | dict(zip(names, t.values, strict=True)) for t in study.best_trials
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (compare, damping, newly, rho, search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data")
    parser.add_argument("--label")
    parser.add_argument("--images", action="store_true")
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--sigma", type=float, default=0.1)
    parser.add_argument("--seed", type=int, action="append")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        options = {"data": given.data, "label": given.label, "train_size": given.rows}
        options |= {"learner": "small-fc", "sigma": given.sigma, "workers": given.workers}
        options |= {"progress": False, "track": False}
        if given.images:
            options |= {"data": images_as_people(given.data, folder), "epochs": 10}
        if given.epochs:
            options["epochs"] = given.epochs
        for seed in given.seed or [1]:
            table = parts[given.part](options | {"seed": seed, "out": Path(folder, str(seed))})
            print(f"Seed {seed}\n{table.round(4).to_string(index=False)}", flush=True)
