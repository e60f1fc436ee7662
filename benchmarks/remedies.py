"""What the remedies for everyone achieve, by a census of 60 models, against plain DP-SGD.

    python benchmarks/remedies.py boundary DATA [--label COL] [--sigma S] [--seed N]...
    python benchmarks/remedies.py damping DATA ...   # the same, without the noisier controls
    python benchmarks/remedies.py everyone DATA ...
    python benchmarks/remedies.py paper DATA ...     # 100 users by error rate, 1,000 games
    python benchmarks/remedies.py search DATA ...    # Optuna, over boundary's three settings

The learner is small-fc on 4,000 rows. Each image counts as a person, and trains for 10 epochs.
With --fixed, boundary does not follow the noise.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import optuna
import pandas as pd
from census import images_as_people

import fairgain

FIGURES = ["bad_deals", "unfairness_estimate", "correlation", "mean_risk", "mean_gain"]
FIGURES += ["accuracy", "auc", "epsilon_upper"]


def screened(options, **more):
    return fairgain.run_census(**options | more, confirm=0).results


def damping(options):
    """Each setting by itself, which spares the intervals."""
    found = [screened(options, method=method) for method in ("dpsgd", "boundary")]
    return pd.concat(found)[["method", "level", *FIGURES]]


def boundary(options):
    noisier = [sigma for sigma in (0.7, 2) if sigma > options["sigma"]]
    found = [damping(options), screened(options, sigma=noisier)]
    return pd.concat(found)[["method", "level", *FIGURES]]


def everyone(options):
    result = fairgain.run_rebalance(**options, everyone=True)
    [entry] = result.summary["results"]
    print(f"{entry['failures'] or 'success'}; risk rose for {len(entry['risk_rose'])}")
    return result.census.results[["method", "level", *FIGURES]]


def paper(options):
    """Both methods play with the users that plain training picks."""
    plain = fairgain.run_audit(**options | {"train_size": 2000})
    found = []
    for method in ("dpsgd", "boundary"):
        named = {"user_id": list(plain.users["user"]), "method": method, "train_size": 2000}
        audit = fairgain.run_audit(**options | named)
        risk, gain = audit.users["risk"], audit.users["gain"]
        deals = {"bad_deals": ((risk > 1) & (gain < 0.05)).sum(), "correlation": risk.corr(gain)}
        found.append(audit.results.assign(**deals, unfairness_estimate=audit.results["unfairness"]))
    return pd.concat(found)[["method", "level", *FIGURES]]


def search(options):
    """The frontier of bad deals, unfairness and AUC."""

    def figures(trial):
        settings = {
            "boundary_width": trial.suggest_float("width", 0.03, 0.5, log=True),
            "boundary_floor": trial.suggest_float("floor", 0, 0.4),
            "boundary_start": trial.suggest_float("start", 0, 0.5),
        }
        found = screened(options, method="boundary", settings=settings, models=32).iloc[0]
        return found["bad_deals"], found["unfairness_estimate"] or 0, found["auc"]

    sampler = optuna.samplers.TPESampler(seed=0)
    study = optuna.create_study(directions=["minimize", "minimize", "maximize"], sampler=sampler)
    study.optimize(figures, 30)
    names = ("bad_deals", "unfairness_estimate", "auc")
    return pd.DataFrame(
        t.params | dict(zip(names, t.values, strict=True)) for t in study.best_trials
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (boundary, damping, everyone, paper, search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data")
    parser.add_argument("--label")
    parser.add_argument("--images", action="store_true")
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--sigma", type=float, default=0.1)
    parser.add_argument("--seed", type=int, action="append")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        options = {"data": given.data, "label": given.label, "train_size": 4000}
        options |= {"learner": "small-fc", "sigma": given.sigma, "workers": given.workers}
        options |= {"progress": False, "track": False}
        if given.fixed:
            options["settings"] = {"boundary_start": 0.25}
        if given.images:
            options |= {"data": images_as_people(given.data, folder), "epochs": 10}
        for seed in given.seed or [1, 2, 3]:
            table = parts[given.part](options | {"seed": seed, "out": Path(folder, str(seed))})
            print(f"Seed {seed}\n{table.round(4).to_string(index=False)}", flush=True)
