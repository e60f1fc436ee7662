"""Attribute inference: known cases, the coverage of its interval, and SACRO-ML's attack beside it.

python benchmarks/attributes.py cases [--seed N]
python benchmarks/attributes.py coverage [--seed N] [--runs N]
pip install sacroml
python benchmarks/attributes.py sacroml [--seed N]
"""

import argparse
import logging
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import fairgain
from fairgain.audit.attributes import Targets, attack, folds_of, gap_of
from fairgain.audit.census.contrasts import BLOCK
from fairgain.data.config import DataConfig
from fairgain.data.sources import load_with_table
from fairgain.data.tables.raw import with_frame

ROWS = 2000
QUIET = {"models": 24, "confirm": 0, "workers": 1, "track": False, "progress": False}


def ours(name, frame, columns, seed, **options):
    label = frame.columns[-1]
    result = fairgain.run_census(
        frame, label=label, sensitive=columns, seed=seed, **QUIET | options
    )
    for entry in result.summary["results"]:
        for column, found in entry["attribute_inference"].items():
            shares = [100 * found[key] for key in ("members", "others", "guessing", "gap")]
            low, high = (100 * end for end in found["gap_interval"])
            print(
                f"{name}, {column}, {entry['defense']}:",
                "members {:.1f}, others {:.1f}, guessing {:.1f}, gap {:.1f}".format(*shares),
                f"[{low:.1f}, {high:.1f}]",
                flush=True,
            )
    return result


def adult(seed):
    settings = DataConfig(source="adult")
    frame = with_frame(load_with_table(settings), settings).frame
    return frame.sample(ROWS, random_state=seed, ignore_index=True)


def cases(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 4)), columns=list("abcd"))
    frame["secret"] = rng.choice(list("wxyz"), ROWS)
    forest = RandomForestClassifier(30)
    noise = frame.assign(label=rng.integers(2, size=ROWS))
    ours("planted", noise, "secret", seed, learner=forest, defense=["label", "flip10"])
    blind = make_pipeline(make_column_transformer(("passthrough", list("abcd"))), forest)
    ours("dropped by the model", noise, "secret", seed, learner=blind)
    follows = frame["a"] + 3 * frame["secret"].isin(["w", "x"]) + rng.logistic(size=ROWS) > 1.5
    follows = frame.assign(label=follows)
    ours("tied values", follows, "secret", seed, learner=LogisticRegression())
    level = (frame["b"] + rng.normal(size=ROWS) > 0).astype(int)
    follows = frame.assign(
        secret=level, label=frame["a"] + 3 * level + rng.logistic(size=ROWS) > 1.5
    )
    ours("predictable", follows, "secret", seed, learner=LogisticRegression())
    number = frame.assign(label=frame["a"] + rng.normal(size=ROWS))
    ours("regression", number, "secret", seed, learner="xgboost", settings={"subsample": 1})
    table, columns = adult(seed), ["race", "occupation", "age"]
    ours("Adult, XGBoost", table, columns, seed, learner=XGBClassifier(n_jobs=1))
    ours("Adult, dp-gbm at ε = 1", table, columns, seed, learner="dp-gbm", epsilon=1)


def simulated(rng, models, leak, spread, people=300, kinds=3):
    """Return the gap of made-up scores, whose leak differs between people and between blocks."""
    blocks, kind = models // BLOCK, rng.integers(kinds, size=people)
    left_out = rng.integers(BLOCK, size=(blocks, 1, people))
    member = (left_out != np.arange(BLOCK)[:, None]).reshape(models, people)
    truth = kind[:, None] == np.arange(kinds)
    strength = leak * rng.exponential(size=people) * (1 + spread * rng.normal(size=(blocks, 1)))
    score = 0.5 * truth + rng.normal(size=truth.shape) + rng.normal(size=(models, *truth.shape))
    score += (strength.repeat(BLOCK, axis=0) * member)[:, :, None] * truth
    cluster = np.arange(people)
    targets = Targets(kind, 0.5 * truth + rng.normal(size=truth.shape), folds_of(cluster, rng))
    return gap_of(attack(score.astype(np.float32), member, targets, rng), cluster, 0.95)


def coverage(seed, runs):
    rng = np.random.default_rng(seed)
    for models in (12, 24):
        for leak, spread in ((0, 0), (0.3, 0), (1, 0), (1, 0.3)):
            found = [simulated(rng, models, leak, spread) for _ in range(runs)]
            truth = np.mean([each.gap for each in found]) if leak else 0
            low, high = np.array([each.gap_interval for each in found]).T
            print(
                f"{models} models, leak {leak}, spread {spread}: gap {100 * truth:.1f},",
                f"covered {np.mean((low <= truth) & (truth <= high)):.1%},",
                f"detected {np.mean(low > 0):.1%}, half-width {50 * np.mean(high - low):.1f}",
                flush=True,
            )


def theirs(name, model, frame, column):
    """Print SACRO-ML's figures for one model on three quarters of the rows, as a census's has."""
    from sacroml.attacks.attribute_attack import AttributeAttack
    from sacroml.attacks.target import Target

    logging.disable(logging.INFO)
    table, labels = pd.get_dummies(frame.iloc[:, :-1]), pd.factorize(frame.iloc[:, -1])[0]
    features, raw, cut = table.to_numpy(float), frame[[column]].to_numpy(), ROWS * 3 // 4
    parts = {}
    for part, rows in (("train", slice(cut)), ("test", slice(cut, None))):
        parts |= {f"X_{part}": features[rows], f"X_{part}_orig": raw[rows]}
        parts |= {f"y_{part}": labels[rows], f"y_{part}_orig": labels[rows]}
    target = Target(model=model.fit(features[:cut], labels[:cut]), **parts)
    places = np.flatnonzero(table.columns.str.startswith(f"{column}_")).tolist()
    target.add_feature(column, places, "onehot")
    with TemporaryDirectory() as folder:
        run = AttributeAttack(output_dir=folder, write_report=False, n_cpu=1)
        run.attack(target)
    [found] = run.attack_metrics["categorical"]
    for part in ("train", "test"):
        right, answered, _, _, rows = found[part]
        print(
            f"{name}, {column}, SACRO-ML on {part}: answers {answered / rows:.1%},",
            f"right for {right / max(answered, 1):.1%} of those and {right / rows:.1%} of all",
            flush=True,
        )


def beside(seed):
    table, columns = adult(seed), ["race", "occupation"]
    models = {
        "forest": RandomForestClassifier(30, random_state=seed),
        "XGBoost": XGBClassifier(n_jobs=1),
    }
    for name, model in models.items():
        ours(name, table, columns, seed, learner=model)
        for column in columns:
            theirs(name, model, table, column)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["cases", "coverage", "sacroml"])
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--runs", type=int, default=400)
    given = parser.parse_args()
    with threadpool_limits(1):
        if given.part == "cases":
            cases(given.seed)
        elif given.part == "coverage":
            coverage(given.seed, given.runs)
        else:
            beside(given.seed)
