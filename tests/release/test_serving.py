"""A row gets one answer, from `predict`, Python or MLflow, whatever rows come with it."""

import json
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import call, make_table

import fairgain
from fairgain.files import digest
from fairgain.release import model as models
from fairgain.release.served import load_model
from fairgain.tracking.store import import_mlflow

pytestmark = pytest.mark.filterwarnings("ignore:column .* does not know")
QUIET = {"label": "income", "public_values": True, "progress": False, "track": False}
TREES = {"learner": "dpboost", "budget": 50, "settings": {"my_n_trees": 2}}
SPELLINGS = {
    "age": [41, "41", 20.5, None, 900],
    "job": ["cook", " NURSE", "pilot", None, "Sum"],
    "hours": ["33.125", "33,5", 33.125, "1e1", None],
    "member": [True, "false", "YES", 0, None],
    "office": ["007", 7, "A12", 12, None],
    "joined": ["2019-03-04", "3/25/2019", "25.03.2019", "4 Mar 2019", None],
}


def people(rows=400):
    rng = np.random.default_rng(0)
    return make_table(rows).assign(
        member=rng.random(rows) < 0.5,
        office=rng.choice(["007", "012", "A12"], rows),
        joined=(np.datetime64("2019-01-01") + rng.integers(200, size=rows)).astype(str),
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    fairgain.train(people(), sigma=1, epochs=2, out=out, **QUIET)
    return out


@pytest.fixture(scope="module")
def model(folder):
    return load_model(folder)


@pytest.fixture
def ask(folder, monkeypatch):
    """What the server's /invocations runs."""
    import_mlflow()
    from mlflow.pyfunc import load_model, scoring_server

    monkeypatch.syspath_prepend(".")
    served = load_model(str(folder / "mlflow"))

    def ask(body, kind="application/json"):
        answer = scoring_server.invocations(body, kind, served, served.metadata.get_input_schema())
        return pd.DataFrame(json.loads(answer.response)["predictions"])

    return ask


def one(model, **cells):
    row = {name: values[0] for name, values in SPELLINGS.items()}
    return model.encode(pd.DataFrame([row | cells]))[0].tolist()


def test_all_three_agree_for_any_subset_and_order_of_rows(folder, model, ask, monkeypatch):
    rng = np.random.default_rng(0)
    records = [{k: own[rng.integers(5)] for k, own in SPELLINGS.items()} for _ in range(24)]
    records[3] = dict.fromkeys(SPELLINGS)
    alone = np.concatenate([model.predict_proba(pd.DataFrame([each])) for each in records])
    assert len(np.unique(alone[:, 0])) == len(records)
    monkeypatch.setattr(models, "_VALUES_AT_ONCE", 50)
    for size in (1, 1, 2, 2, 3, 5, 8, 24):
        chosen = rng.permutation(len(records))[:size]
        frame = pd.DataFrame([records[each] for each in chosen], dtype=object)
        given = [{k: v for k, v in records[each].items() if v is not None} for each in chosen]
        frame.to_csv("new.csv", index=False)
        Path("new.jsonl").write_text("\n".join(json.dumps(records[each]) for each in chosen))
        frame.to_excel("new.xlsx", index=False)
        assert call(f"predict {folder} new.csv --out p.csv", monkeypatch) == 0
        tables = [
            pd.read_csv("p.csv"),
            ask(json.dumps({"dataframe_records": given})),
            ask(Path("new.csv").read_text(), "text/csv"),
        ]
        found = [each.iloc[:, 1:].to_numpy() for each in tables]
        found += [model.predict_proba(each) for each in (frame, "new.jsonl")]
        if chosen[-1] != 3:  # A sheet ends at its last filled row.
            found.append(model.predict_proba("new.xlsx"))
        for each in found:
            np.testing.assert_allclose(each, alone[chosen], atol=1e-6)
        assert all(each["prediction"].tolist() == model.predict(frame).tolist() for each in tables)


def test_the_server_takes_its_other_forms_and_refuses_a_request_of_other_columns(model, ask):
    row = {name: values[0] for name, values in SPELLINGS.items()}
    expected = model.predict_proba(pd.DataFrame([row]))
    shouted = {name.upper(): value for name, value in row.items()}
    for body in ({"inputs": row}, {"instances": [row]}, {"dataframe_records": [shouted]}):
        np.testing.assert_allclose(ask(json.dumps(body)).iloc[:, 1:], expected, atol=1e-6)
    for form in ("inputs", "dataframe_records"):
        found = ask(json.dumps({form: [row, shouted]})).iloc[:, 1:]
        np.testing.assert_allclose(found, expected.repeat(2, axis=0), atol=1e-6)
    with pytest.raises(Exception, match="unexpected error"):
        ask(json.dumps({"dataframe_records": [{"height": 2}]}))


def test_each_spelling_has_its_value(model):
    assert one(model, hours="33.125") == one(model, hours=33.125) != one(model, hours="33,5")
    assert one(model, hours="33,5") == one(model, hours=33.5)
    assert one(model, member="YES") == one(model, member=1) != one(model, member="n")
    assert one(model, office=7) == one(model, office="007") != one(model, office=12)
    assert one(model, joined="3/25/2019") == one(model, joined="2019-03-25")


@pytest.mark.parametrize(
    ("cells", "flag", "settled", "same"),
    [
        ({"hours": ["33,125", "33,5"]}, "--decimal", {"decimal": ","}, {"hours": 33.125}),
        ({"joined": ["3/4/2019"]}, "--date-order", {"date_order": "mdy"}, {}),
        ({"age": ["unknown"]}, "--missing", {"missing": "unknown"}, {"age": None}),
    ],
)
def test_a_doubtful_cell_is_refused_with_a_flag_that_settles_it(model, cells, flag, settled, same):
    frame = pd.DataFrame({name: values[0] for name, values in SPELLINGS.items()} | cells)
    with pytest.raises(fairgain.InputError, match=flag):
        model.predict(frame)
    assert model.encode(frame, **settled)[0].tolist() == one(model, **same)


def test_dates_follow_the_order_of_training_unless_their_column_contradicts_it():
    table = make_table()[["income"]].assign(day=["31/01/2024", "01/06/2024"] * 200)
    model = fairgain.train(table, **TREES, **QUIET)
    read = model.encode(pd.DataFrame({"day": ["02/03/2024", "2024-03-02"]}))
    assert read[0] == read[1]
    with pytest.raises(fairgain.InputError, match="not in the model's order, dmy"):
        model.predict(pd.DataFrame({"day": ["02/03/2024", "03/25/2024"]}))


def test_values_beyond_the_range_are_counted_and_a_regression_stays_in_its_own(model):
    with pytest.warns(UserWarning, match="'age' is outside the model's range, 18 to 79, in 2 of 3"):
        model.predict(people(3).assign(age=[17, 40, 14600], hours=40))
    wild = {"sigma": 30, "learning_rate": 0.3, "epochs": 9}
    table = make_table(80)
    model = fairgain.train(table, **QUIET | wild | {"label": "age", "task": "regression"})
    values, low, high = model.predict(table), table["age"].min(), table["age"].max()
    assert low <= values.min() <= values.max() <= high
    assert {low, high} & set(values)


def test_a_unit_is_doubted_only_if_most_rows_are_beyond_the_range():
    table = make_table(3000)
    model = fairgain.train(table, **QUIET | {"public_values": False, "epsilon": 3})
    with pytest.warns(UserWarning, match=r"'hours' is outside .* in 30 of 100 .* many rows$"):
        model.predict(table[:100].assign(hours=[2400] * 30 + [40] * 70))
    with pytest.warns(UserWarning, match=r"in 100 of 100 .* Are they in the unit"):
        model.predict(table[:100].assign(hours=2400))


def test_an_unknown_value_is_read_as_its_warning_says(model):
    row = people(1)
    with pytest.warns(UserWarning, match="'pilot' in 1 row.* as none of its categories$"):
        unknown = model.encode(row.assign(job="pilot"))
    assert unknown.sum() == pytest.approx(model.encode(row).sum() - 1)
    with pytest.warns(UserWarning, match="'age' has a gap in 1 row.* as its lowest number$"):
        gap = model.encode(row.assign(age=None))
    assert (gap == model.encode(row.assign(age=18))).all()


def test_no_line_of_a_file_shifts_an_answer(model):
    frame = people(4).drop(columns="income")
    header, *rows = frame.to_csv(index=False).splitlines()
    lines = ["Customers", "", header, rows[0], "", ",,,,,", *rows[1:], "Source: sales"]
    Path("t.csv").write_text("\n".join(lines))
    expected = model.encode(frame.reindex([0, -1, 1, 2, 3]))
    np.testing.assert_array_equal(model.encode("t.csv"), expected)
    Path("t.csv").write_text(f"{header},\n,cook,,,,,check the age\n{rows[0]},\n{rows[1]},\n")
    assert len(model.predict("t.csv")) == 3
    assert model.predict_proba(frame[:0]).shape == (0, 2)


def test_a_blank_line_is_a_row_of_a_table_with_one_column():
    model = fairgain.train(make_table()[["age", "income"]], **TREES, **QUIET)
    Path("t.csv").write_text("age\n79\n\n79\n\n")
    assert model.encode("t.csv").ravel().tolist() == [1, 0, 1]


def test_memory_does_not_grow_with_the_encoded_rows():
    table = pd.DataFrame({"code": np.arange(2000) % 1000, "income": np.arange(2000) % 2})
    model = fairgain.train(table, categorical="code", sigma=1, epochs=1, **QUIET)
    tracemalloc.start()
    assert len(model.predict(pd.DataFrame({"code": np.arange(50_000) % 1000}))) == 50_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 50_000 * 1000 / 3


def as_format_2(folder, **changes):
    about = json.loads(Path(folder, "model.json").read_text()) | {"format": 2} | changes
    del about["checksum"], about["weights_sha256"]
    Path(folder, "model.json").write_text(json.dumps(about))


@pytest.mark.parametrize(("is_old", "cause"), [(False, "its checksum"), (True, "its own CRC")])
def test_zeroed_weights_are_refused(model, is_old, cause):
    model.save("m")
    with zipfile.ZipFile(path := Path("m/network.pt2")) as archive:
        weights = archive.read(next(name for name in archive.namelist() if "weight_" in name))
    path.write_bytes(path.read_bytes().replace(weights, bytes(len(weights))))
    if is_old:
        as_format_2("m")
    with pytest.raises(fairgain.InputError, match=f"network.pt2 is damaged.*{cause}"):
        load_model("m")


@pytest.mark.parametrize(
    "changes",
    [{"classes": ["a", "a"]}, {"classes": ["a", "b", "c"]}, {"epsilon_upper": -1}, {"key": "z"}],
)
def test_an_earlier_format_is_checked_as_far_as_it_can_be(model, changes):
    model.save("m")
    as_format_2("m", **changes)
    with pytest.raises(fairgain.InputError, match="is damaged"):
        load_model("m")


def test_a_changed_figure_of_model_json_is_found(model):
    model.save("m")
    about = json.loads(Path("m/model.json").read_text())
    assert about.pop("checksum") == digest(about)
    Path("m/model.json").write_text(Path("m/model.json").read_text().replace("79.0", "97.0"))
    with pytest.raises(fairgain.InputError, match="damaged or edited"):
        load_model("m")
