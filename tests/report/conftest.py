import numpy as np
import pandas as pd
import pytest

from fairgain.audit.fairness import mismatch
from fairgain.audit.synthetic import validate

DATA = {"femnist": ("image", 10), "celeba": ("image", 2), "adult": ("table", 2)}
DATA["texas"] = ("table", 2)
LEVELS = {
    "dpboost": ("total_budget", [5, 100, 10, 50]),
    "dp-xgboost": ("dp_epsilon_per_tree", [0.1, 1, 10, 100]),
    "xgboost": (None, [None]),
}
NETWORK = ("sigma", [0.7, 0.1, 0.5, 0.3])
PAIRS = [
    *((data, learner) for data in ("femnist", "celeba") for learner in ("convnet", "resnet18")),
    *((data, learner) for data in ("adult", "texas") for learner in ("fc", *LEVELS)),
]


def simulate(pairs=PAIRS):
    """A summary and its users, with levels out of order.

    A budget of 10 or less does not leak, and at a budget of 0.1 δ̂ is undefined.
    """
    rng = np.random.default_rng(0)
    entries, tables = [], []
    for dataset, learner in pairs:
        level_name, levels = LEVELS.get(learner, NETWORK)
        for level in levels:
            scale = 1 if level is None else 0.1 / level if level_name == "sigma" else level / 200
            risk = rng.exponential(scale, 100) * (rng.random(100) < 0.6) * (scale > 0.001)
            gain = risk * rng.uniform(0, 0.2, 100) + rng.normal(0, 0.01, 100)
            for defense, kept in {"none": 1, "round1": rng.random(100), "temp5": 1}.items():
                names = {"dataset": dataset, "learner": learner, "level": level}
                names |= {"defense": defense, "attack": "loss"}
                d = mismatch(risk * kept, gain) if risk.any() else np.nan
                columns = {"user": list(map(str, range(100))), "risk": risk * kept, "gain": gain}
                tables.append(pd.DataFrame(names | columns | {"d": d}).astype({"level": float}))
                facts = {"level_name": level_name, "leak_detected": scale > 0.05}
                facts |= {"accuracy": 0.7 + 0.1 * scale, "sd_accuracy": 0.02}
                facts |= {"auc": rng.uniform(0.8, 0.83) + 0.08 * scale, "sd_auc": 0.01}
                entries.append(names | facts | _findings(risk, risk * kept, gain))
    data = [
        {"dataset": name, "kind": kind, "classes": list(range(classes))}
        for name in dict.fromkeys(dataset for dataset, _ in pairs)
        for kind, classes in [DATA.get(name, ("table", 2))]
    ]
    return {"data": data, "results": entries}, pd.concat(tables, ignore_index=True)


def _findings(before, risk, gain):
    found = {}
    for key, values in {"risk": risk, "gain": gain, "risk_change": risk - before}.items():
        found |= {f"mean_{key}": values.mean(), f"sd_{key}": values.std()}
    now, then = (abs(mismatch(r, gain)).max() if r.any() else None for r in (risk, before))
    for key, value in {"unfairness": now, "unfairness_change": now and now - then}.items():
        found |= {key: value, f"{key}_interval": now and [value - 0.4, value + 0.5]}
    return found


@pytest.fixture
def study():
    return simulate


@pytest.fixture(scope="session")
def synthetic():
    return validate(np.random.default_rng(0))
