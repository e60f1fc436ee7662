import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import call, environment, make_table, mlflow_client, run

import fairgain
from fairgain.learners.registry import _LEARNERS
from fairgain.release.served import load_model
from fairgain.studies.train import run as training
from fairgain.tracking.store import open_tracker

SCHEMA = """\
label: income
classes: [high, low]
columns:
  age: {type: numeric, low: 0, high: 100}
  job: {type: categorical, values: [clerk, cook, nurse]}
  sex: {type: categorical, values: [f, m]}
"""


def people(rows=3000, seed=0):
    return make_table(rows, seed).assign(sex=lambda each: np.where(each.index % 3, "m", "f"))


def train(data=None, **options):
    Path("schema.yaml").write_text(SCHEMA)
    given = {"schema": "schema.yaml", "epsilon": 5, "progress": False, "track": False} | options
    return fairgain.train(people() if data is None else data, **given)


class Branching(torch.nn.Sequential):
    def __init__(self):
        super().__init__(torch.nn.Linear(6, 2))

    def forward(self, rows):
        return self[0](rows if rows.isfinite().all() else rows.nan_to_num())


@pytest.fixture
def trainings(monkeypatch):
    """The learner and the training set of each call."""
    seen, real = [], training.train_once
    monkeypatch.setattr(training, "train_once", lambda *given: seen.append(given) or real(*given))
    return seen


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"learner": name, "group": "sex"}
            for name in _LEARNERS
            if name
            not in ("fc", "convnet", "resnet18", "xgboost", "xgboost-default", "probe-ordinary")
        ),
        *(
            {"method": name, "group": "sex", "epochs": 10}
            for name in ("dpsgd-f", "global-adapt", "regularised")
        ),
        {"method": "fair-exponential", "group": "sex"},
        {"engine": "opacus", "epochs": 5},
    ],
    ids=lambda options: str(next(iter(options.values()))),
)
def test_every_private_learner_and_method_gives_a_model_that_saves_and_predicts(options):
    model, new = train(epsilon=8, **options), people(seed=1)
    model.save("model")
    loaded = load_model("model")
    assert 7.99 < loaded.epsilon_upper == model.epsilon_upper <= 8
    assert loaded.epsilon_scope.endswith(
        "covered: any pretrained weights and the choice of settings."
    )
    assert "These limits are proved" in Path("model/card.html").read_text()
    np.testing.assert_allclose(loaded.predict_proba(new), model.predict_proba(new), atol=1e-6)
    assert (loaded.predict(new) == new["income"]).mean() > 0.65


@pytest.mark.parametrize("name", ["output-perturbation", "fair-no-regret", "fair-no-regret-linear"])
def test_a_linear_model_is_saved_as_the_games_score_it(name, monkeypatch):
    seen, real = [], training.train_once
    monkeypatch.setattr(training, "train_once", lambda *given: seen.append(real(*given)) or seen[0])
    model = train(learner=name, group="sex", measure=0)
    features = model.encode(people(200, seed=1))
    scored = torch.tensor(seen[0].models.scores(features)[0]).softmax(dim=1).numpy()
    assert np.isclose(model.predict_proba(features), scored, atol=1e-4).mean() > 0.99
    if name.startswith("fair"):
        mixed = features[np.abs(scored[:, 0] - 0.5).argmin()][None].repeat(4000, axis=0)
        share = (model.predict(mixed) == "high").mean()
        assert share == pytest.approx(model.predict_proba(mixed)[0, 0], abs=0.04)


def test_all_rows_train_and_their_number_is_noisy_or_declared(trainings):
    for options in ({}, {}, {}, {}, {"rows": 2500}):
        model = train(epochs=1, measure=0, **options)
    assert [len(data.records) for _, data, _ in trainings] == [3000] * 5
    *noisy, declared = (data.size for _, data, _ in trainings)
    assert (len(set(noisy)) > 1, declared) == (True, 2500)
    assert model.epsilon_upper == trainings[-1][0].guarantee(2500, 1e-5).epsilon
    assert "Not covered: the number of rows" in model.epsilon_scope


def test_a_person_keeps_so_many_rows_and_epsilon_covers_them_together(trainings):
    frame = people().assign(who=lambda each: np.minimum(each.index // 2, 1000))
    model = train(
        frame, user="who", unit="person", rows_per_person=3, rows=2000, epochs=1, measure=0
    )
    [(learner, data, _)] = trainings
    assert len(data.records) == 2003
    assert model.epsilon_upper == learner.guarantee(2000, 1e-5, 3).epsilon


def test_early_stopping_keeps_the_epoch_that_it_chose(monkeypatch):
    options = {"method": "early-stopping", "group": "sex", "held_out": people(seed=1), "rows": 3000}
    monkeypatch.setattr("fairgain.release.training.secrets.randbits", lambda bits: 0)
    monkeypatch.setattr("fairgain.studies.train.measuring.stop_on_public", lambda *_: 1)
    shared = {"epsilon": None, "sigma": 1, "engine": "opacus"}
    stopped, short = (
        train(epochs=4, **shared, **options),
        train(epochs=2, rows=3000, measure=0, **shared),
    )
    features = short.encode(people())
    np.testing.assert_allclose(stopped._logits(features), short._logits(features), atol=1e-6)
    assert stopped.epsilon_upper > short.epsilon_upper


def test_a_tenth_of_the_people_measure_and_none_of_their_rows_train(trainings):
    frame = people().assign(who=lambda each: each.index // 3, age=lambda each: each["who"] / 10)
    model = train(frame, user="who", epochs=1, epsilon=8)
    [(_, data, _)] = trainings
    assert set(np.unique(data.records.features[:, 0], return_counts=True)[1]) == {3}
    assert len(data.records) == pytest.approx(2700, abs=100)
    assert model.quality["measured_rows"] == pytest.approx(3000 - len(data.records), abs=40)
    assert "per person (up to 3 rows)" in model.epsilon_scope


def test_held_out_figures_have_noise_and_people_who_train_are_not_held_out(trainings):
    frame, other = (
        people(seed=n).assign(who=lambda each, n=n: each.index + 2000 * n) for n in (0, 1)
    )
    options = {"user": "who", "rows_per_person": 1, "learner": "dpboost", "out": "m"}
    model = train(frame, held_out=other, **options)
    [entry] = json.loads(Path("m/summary.json").read_text())["results"]
    assert len(trainings[0][1].records) == 3000
    assert entry["held_out_rows"] == pytest.approx(2000, abs=30)
    exact = other["income"][1000:].value_counts(normalize=True).max()
    assert 0 < abs(entry["majority_accuracy"] - exact) < 0.01
    assert load_model("m").quality == model.quality
    assert "not in both the table and the held-out rows" in model.epsilon_scope
    with pytest.raises(fairgain.InputError, match="--held-out: user column 'who' not found"):
        train(frame, held_out=other.drop(columns="who"), replace=True, **options)


@pytest.mark.parametrize("learner", ["small-fc", "dpboost", "fair-exponential"])
def test_an_advantage_covers_all_that_is_spent(learner):
    options = {"schema": None, "label": "income", "epsilon": None, "group": "sex"}
    assert 0.199 < train(max_advantage=0.2, learner=learner, **options).advantage_upper <= 0.2


@pytest.mark.parametrize(
    ("options", "words"),
    [("--epsilon 0.01", "Too few rows"), ("--epsilon 3 --measure 0", "was not measured")],
)
def test_it_says_when_the_model_may_be_useless(options, words, monkeypatch, capsys):
    people(400).to_csv("t.csv", index=False)
    command = f"train t.csv --label income --public-values --learner dpboost {options}"
    assert call(f"{command} --no-track --out m", monkeypatch) == 0
    assert words in capsys.readouterr().out


def test_images_train_under_a_schema(monkeypatch):
    rng = np.random.default_rng(0)
    np.savez("i.npz", x=rng.integers(256, size=(60, 5, 4), dtype=np.uint8), y=np.arange(60) % 3)
    np.savez("j.npz", x=rng.integers(256, size=(9, 5, 4), dtype=np.uint8), y=np.arange(9) % 3)
    for command in (
        "inspect i.npz --write-schema s.yaml",
        "train i.npz --schema s.yaml --learner small-fc --sigma 1 --epochs 1 --held-out j.npz "
        "--no-track --out m",
        "predict m i.npz --out p.csv",
    ):
        assert call(command, monkeypatch) == 0
        Path("s.yaml").write_text(Path("s.yaml").read_text().replace(":  #", ":"))
    assert pd.read_csv("p.csv").shape == (60, 4)
    assert all(each.is_integer() for each in load_model("m")._schema.mean)


def test_predict_writes_a_row_for_each_and_names_an_unknown_category(monkeypatch):
    model, new = train(learner="dpboost", out="m"), people(30).drop(columns="income")
    new.loc[3, "job"] = "pilot"
    new.to_csv("new.csv", index=False)
    with pytest.warns(UserWarning, match="'job' has 'pilot' in 1 row"):
        assert call("predict m new.csv --out p.csv", monkeypatch) == 0
    found = pd.read_csv("p.csv")
    assert list(found) == ["prediction", "probability:high", "probability:low"]
    np.testing.assert_allclose(found.iloc[4:, 1:], model.predict_proba(new[4:]), atol=1e-6)
    assert found["prediction"][4:].tolist() == model.predict(new[4:]).tolist()
    for arguments in ("m new.csv --out new.csv", "nowhere new.csv --out p.csv"):
        assert call(f"predict {arguments}", monkeypatch) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": None}, "state the privacy once"),
        ({"sigma": 1}, "state the privacy once"),
        ({"seed": 1}, "option 'seed' not found"),
        ({"learner": "xgboost", "epsilon": None, "sigma": 1}, "sets no level"),
        ({"settings": {"method": "clip-only"}}, "no ε"),
        ({"settings": {"method": "non-private"}, "epsilon": None, "sigma": 1}, "no ε"),
        ({"method": "dpsgd-f"}, "--group"),
        (
            {"method": "dpsgd-f", "group": "hours", "epsilon": 1},
            "no value of hours is common enough",
        ),
        ({"schema_epsilon": 1}, "leave out --schema-epsilon"),
        ({"schema": None, "label": "income", "schema_epsilon": 0.01}, "or raise ε"),
        ({"held_out": people()}, "has the training rows"),
        ({"held_out": people()[::-1]}, "has the training rows"),
        ({"held_out": people().astype({"age": float}).astype(str)}, "has the training rows"),
        ({"held_out": people()[:300]}, "has the training rows"),
        ({"max_advantage": 0.2}, "state the privacy once"),
        ({"method": "early-stopping", "group": "sex", "measure": 0}, "needs rows of --measure"),
        ({"learner": Branching()}, "torch.export cannot follow"),
        ({"unit": "person"}, "--user"),
        ({"rows": 10**12}, "rows"),
        ({"held_out": people(seed=1)[["age", "income"]]}, "--held-out: .*'job'"),
    ],
)
def test_what_cannot_be_released_is_refused_before_anything_is_written(options, message):
    with pytest.raises(fairgain.InputError, match=message):
        train(out="m", **options)
    assert not Path("m").exists()


def post(port, rows):
    body = json.dumps({"dataframe_records": rows}).encode()
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"}
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=60) as response:
        return json.load(response)["predictions"]


def test_mlflow_serves_raw_rows_from_the_folder_and_loads_them_from_a_moved_registry(monkeypatch):
    Path("first").mkdir()
    monkeypatch.chdir("first")
    model = train(epochs=2, out="m", track=True, register="income", held_out=people(seed=1))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = f"mlflow models serve -m m/mlflow --env-manager local -h 127.0.0.1 -p {port}"
    rows = [{"age": 70, "job": " Nurse", "sex": "f"}, {"age": 20.5, "job": "cook", "sex": "m"}]
    with subprocess.Popen(command.split(), env=environment(), start_new_session=True) as server:
        try:
            answers = None
            while answers is None and server.poll() is None:
                try:
                    answers = post(port, rows)
                except urllib.error.URLError as error:
                    assert isinstance(error.reason, ConnectionError)  # noqa: PT017
                    time.sleep(0.5)
        finally:
            os.killpg(server.pid, signal.SIGKILL)
    expected = model.predict_proba(pd.DataFrame(rows))
    np.testing.assert_allclose(pd.DataFrame(answers).iloc[:, 1:], expected, atol=1e-6)

    monkeypatch.chdir("..")
    shutil.move("first", "second")
    monkeypatch.chdir("second")
    with open_tracker():
        import mlflow
    [version] = mlflow_client().search_model_versions("name = 'income'")
    assert float(version.tags["epsilon_upper"]) == model.epsilon_upper
    right = model.predict(people(seed=1)) == people(seed=1)["income"]
    logged = mlflow_client().get_run(version.run_id).data.metrics
    assert logged["accuracy"] == pytest.approx(right.mean(), abs=0.01)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_client().tracking_uri)
    monkeypatch.setattr(sys, "path", [*sys.path])
    served = mlflow.pyfunc.load_model("models:/income/1").predict(people(9))
    assert served["prediction"].tolist() == model.predict(people(9)).tolist()


@pytest.mark.parametrize(("learner", "library"), [("small-fc", "torch"), ("dpboost", "xgboost")])
def test_the_mlflow_model_needs_only_its_own_code_and_pins_and_has_no_pickle(learner, library):
    train(people(300), learner=learner, out="m")
    pins = Path("m/mlflow/requirements.txt").read_text().split()
    assert all("==" in pin and "+" not in pin for pin in pins)
    written_by = json.loads(Path("m/model.json").read_text())["written_by"]
    assert written_by == f"{library} {sys.modules[library].__version__}"
    # Every import that the bundled code makes itself, on its way to an answer.
    script = """
import builtins, sys
sys.path.insert(0, "m/mlflow/code")
real, seen = builtins.__import__, set()
def watch(name, scope=None, *rest, **more):
    if (scope or {}).get("__name__", "").startswith("fairgain"):
        seen.add(name.partition(".")[0])
    return real(name, scope, *rest, **more)
builtins.__import__ = watch
import pandas, fairgain.release.served as served
rows = pandas.DataFrame({"age": [1], "job": "cook", "sex": "f"})
served._load_pyfunc("m/mlflow/data/model").predict(rows)
assert all("mlflow/code" in m.__file__ for n, m in sys.modules.items() if n.startswith("fairgain"))
print(*seen - set(sys.stdlib_module_names) - {"fairgain"})
"""
    owners = packages_distributions()
    needed = {
        owners[name][0].replace("_", "-").lower()
        for name in run(sys.executable, "-c", script).stdout.split()
    }
    # In pandas 3.0, compiled parts import dateutil in their caller's name.
    assert needed - {"python-dateutil"} == {pin.partition("==")[0] for pin in pins} - {"mlflow"}
    contents = [path.read_bytes() for path in Path("m").rglob("*") if path.is_file()]
    for path in Path("m").rglob("*.pt2"):
        with zipfile.ZipFile(path) as archive:
            contents += [archive.read(name) for name in archive.namelist() if "weight_" not in name]
            assert not any(archive.read(n) for n in archive.namelist() if n.endswith(".pt"))
    assert not any(content[:2] in (b"\x80\x02", b"\x80\x04", b"\x80\x05") for content in contents)


@pytest.mark.parametrize("method", ["fair-exponential", "early-stopping"])
def test_a_repair_works_on_groups_that_are_chosen_privately(method):
    frame = people().replace({"sex": {"f": 0, "m": 1}})
    model = train(frame, schema=None, label="income", group="sex", method=method)
    assert model.epsilon_upper <= 5
    assert [group["value"] for group in model.quality["groups"]] == ["0", "1"]
    assert model.quality["verdict"] == "better than guessing"
