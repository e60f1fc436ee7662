"""`train`'s default model beside XGBoost, DP-EBM and the private network, and its speed.

    python benchmarks/dp_gbm.py accuracy [FILE:LABEL ...] [--models 5]
    python benchmarks/dp_gbm.py hard [--classes FILE:LABEL] [--quantity FILE:LABEL]
    python benchmarks/dp_gbm.py speed FILE:LABEL
    python benchmarks/dp_gbm.py scale ROWS
    python benchmarks/dp_gbm.py canaries [--games 10000]

Each model trains on four fifths of a table, with no option but the label and ε, and is judged on
the rest. DP-EBM needs `pip install interpret-core`, and reads its ranges and categories for free.
"""

import argparse
import resource
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xgboost
from sklearn.metrics import roc_auc_score

import fairgain
from fairgain.audit.risk import ThresholdAttack, as_sides
from fairgain.data.config import DataConfig
from fairgain.data.dataset import Records
from fairgain.data.given import load_given
from fairgain.data.schema import Categories, Schema
from fairgain.data.sources import read_source
from fairgain.learners.gbm.learner import DPGBM
from fairgain.learners.protocol import TrainingSet

PEER = {"n_estimators": 200, "max_depth": 4, "learning_rate": 0.1, "n_jobs": 1}


def read(named):
    """Return a table's training rows, its test rows and its label."""
    source, _, label = named.rpartition(":")
    if source == "adult":
        text = pd.DataFrame(read_source(DataConfig(source=source)).table.columns)
        table = text.apply(lambda each: each.str.strip())
        table = table.apply(lambda each: each.astype(int) if each.str.isdigit().all() else each)
    else:
        table = pd.read_csv(source)
    tested = np.random.default_rng(7).random(len(table)) < 0.2
    return table[~tested], table[tested], label


def ours(train, test, label, epsilon, **options):
    model = fairgain.train(train, label=label, epsilon=epsilon, progress=False, **options)
    return model, model.predict_proba(test) if model.classes else model.predict(test)


def for_xgboost(train, test, label):
    rows = pd.get_dummies(pd.concat([train, test]).drop(columns=label)).to_numpy(np.float32)
    return rows[: len(train)], rows[len(train) :]


def dp_ebm(train, test, label, epsilon, *, regression=False):
    from interpret.privacy import DPExplainableBoostingClassifier, DPExplainableBoostingRegressor

    kind = DPExplainableBoostingRegressor if regression else DPExplainableBoostingClassifier
    rows, asked = (each.drop(columns=label) for each in (train, test))
    rows, asked = (
        each.astype(dict.fromkeys(each.select_dtypes(exclude="number"), object))
        for each in (rows, asked)
    )
    model = kind(epsilon=epsilon, delta=1e-5, n_jobs=1).fit(rows, train[label].to_numpy())
    return model.predict(asked) if regression else model.predict_proba(asked)[:, 1]


def accuracy(arguments):
    print("table, ε: XGBoost, DP-EBM, ours (its own stated AUC), error of the mean probability")
    for named in arguments.tables or ["adult:income"]:
        train, test, label = read(named)
        positive = max(train[label])
        truth, (rows, asked) = test[label] == positive, for_xgboost(train, test, label)
        peer = xgboost.XGBClassifier(**PEER).fit(rows, train[label] == positive)
        best = roc_auc_score(truth, peer.predict_proba(asked)[:, 1])
        for epsilon in (0.3, 1, 3):
            runs = [ours(train, test, label, epsilon) for _ in range(arguments.models)]
            aucs = [roc_auc_score(truth, chances[:, 1]) for _, chances in runs]
            rate = (train[label] == positive).mean()
            off = [abs(model.predict_proba(train)[:, 1].mean() - rate) for model, _ in runs]
            ends = [model.quality["auc_interval"] for model, _ in runs]
            held = sum(low <= auc <= high for auc, (low, high) in zip(aucs, ends, strict=True))
            ebm = [roc_auc_score(truth, dp_ebm(train, test, label, epsilon)) for _ in range(2)]
            print(
                f"{Path(named).name}, {epsilon}: {best:.4f}, {np.mean(ebm):.4f}, "
                f"{np.mean(aucs):.4f} (held {held}/{len(runs)}), {np.mean(off):.4f}",
                flush=True,
            )


def hard(arguments):
    train, test, label = read("adult:income")
    rng, models = np.random.default_rng(0), range(arguments.models)

    def auc(train, test):
        chances = (ours(train, test, label, 1)[1][:, 1] for _ in models)
        return np.mean([roc_auc_score(test[label] == ">50K", each) for each in chances])

    few = np.mean([auc(train.sample(3200, random_state=seed), test) for seed in range(3)])
    print(f"3,200 rows of Adult: {few:.4f}", flush=True)
    wide = (
        each.join(pd.DataFrame(rng.normal(size=(len(each), 100)).round(2), each.index))
        for each in (train, test)
    )
    print(f"Adult: {auc(train, test):.4f}; with 100 columns of noise: {auc(*wide):.4f}", flush=True)
    for named in arguments.classes:
        train, test, label = read(named)
        for learner in ("dp-gbm", "small-fc"):
            fitted = (ours(train, test, label, 1, learner=learner)[0] for _ in range(2))
            right = [(each.predict(test) == test[label].astype(str)).mean() for each in fitted]
            print(f"{Path(named).name}, accuracy of {learner}: {np.mean(right):.4f}", flush=True)
    for named in arguments.quantity:
        train, test, label = read(named)
        options = {"task": "regression"}
        for name, predicted in {
            "dp-gbm": lambda *given: ours(*given, **options)[1],  # noqa: B023
            "small-fc": lambda *given: ours(*given, learner="small-fc", **options)[1],  # noqa: B023
            "DP-EBM": lambda *given: dp_ebm(*given, regression=True),
        }.items():
            errors = [predicted(train, test, label, 1) - test[label] for _ in range(2)]
            print(f"{Path(named).name}, RMSE of {name}: {np.mean(np.square(errors)) ** 0.5:.4g}")


def seconds(work):
    """Return the least CPU time of three tries."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def speed(arguments):
    train, test, label = read(arguments.table)
    rows, labels = for_xgboost(train, test, label)[0], train[label] == max(train[label])
    dataset = load_given(train, DataConfig(source="table", label=label))
    data = TrainingSet(dataset.records(np.arange(len(rows))), len(rows), 2, dataset.schema)

    def fleet(models):
        return DPGBM().fit(data, np.zeros((models, 0), bool), range(models), "cpu")

    peer = seconds(lambda: xgboost.XGBClassifier(**PEER).fit(rows, labels))
    one, ten = seconds(lambda: fleet(1)), seconds(lambda: fleet(10))
    whole = seconds(lambda: fairgain.train(train, label=label, epsilon=1, progress=False))
    print(f"XGBoost: {peer:.3f} s. The trees alone: {one:.3f} s, {one / peer:.2f} of it.")
    print(f"All of `train`, from the DataFrame: {whole:.3f} s, {whole / peer:.2f} of it.")
    more = (ten - one) / 9
    print(f"One more model: {more:.3f} s, {more / one:.2f} of the trees, {more / whole:.2f} of all")


def scale(arguments):
    rng, names = np.random.default_rng(0), [f"x{place}" for place in range(30)]
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for start in range(0, arguments.rows, 50_000):
            part = pd.DataFrame(rng.normal(size=(50_000, 30)).round(3), columns=names)
            part["y"] = part["x0"] + part["x1"] * part["x2"] + rng.normal(size=len(part)) > 0
            part.to_csv(path, mode="a", header=not start, index=False)
        began = time.process_time()
        model = fairgain.train(path, label="y", epsilon=1, progress=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"{arguments.rows:,} rows: {time.process_time() - began:.0f} CPU s, {peak:.2f} GB, "
        f"AUC {model.quality['auc']:.3f}"
    )


class TenthOfTheNoise(DPGBM):
    @property
    def mu(self):
        return 10 * super().mu


def certified(learner, games):
    """Return the certified risk of a canary who has the rarer label of their category.

    The table has that one column, so every release of the trees shows the canary in full.
    """
    job = np.append(np.arange(400) % 2, 0)
    labels = np.append(job[:-1] ^ (np.arange(400) % 10 < 2), 1)
    schema = Schema(columns=(Categories(name="job", values=("clerk", "cook")),))
    data = TrainingSet(Records(np.eye(2, dtype=np.float32)[job], labels), 400, 2, schema)
    member = np.arange(games)[:, None] % 2 == 0
    logits = learner.fit(data, member, range(games), "cpu").scores(np.eye(2, dtype=np.float32))
    # The other category's score takes away the noise that the two share.
    attack = ThresholdAttack(logits[:, :1, 1] - logits[:, 1:, 1].astype(float), delta=1e-5)
    return float(attack.risk_certified(as_sides(member), 0.05)[0])


def canaries(arguments):
    for kind in (DPGBM, TenthOfTheNoise):
        print(f"{kind.__name__}, against ε = 1: {certified(kind(), arguments.games):.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # The models do not know the rare categories.
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    made = {
        each: parts.add_parser(each.__name__) for each in (accuracy, hard, speed, scale, canaries)
    }
    for function, part in made.items():
        part.set_defaults(run=function)
    made[accuracy].add_argument("tables", nargs="*")
    for function in (accuracy, hard):
        made[function].add_argument("--models", type=int, default=5)
    for flag in ("--classes", "--quantity"):
        made[hard].add_argument(flag, action="append", default=[])
    made[speed].add_argument("table")
    made[scale].add_argument("rows", type=int)
    made[canaries].add_argument("--games", type=int, default=10_000)
    arguments = parser.parse_args()
    arguments.run(arguments)
