import io
import json
import sys

from support import call, make_table, run


def test_json_says_how_a_table_is_read_without_importing_torch():
    frame = make_table().rename_axis("id")
    frame.to_csv("t.csv", sep=";", decimal=",")
    command = "inspect t.csv --label INCOME --ignore age --group job --json"
    done = run(sys.executable, "-X", "importtime", "-m", "fairgain", *command.split())
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"torch", "pytorch_lightning", "mlflow"}
    found = json.loads(done.stdout)
    assert (found["rows"], found["features"], len(found["notes"])) == (400, 4, 3)
    copies = frame.drop(columns="age").duplicated().sum()
    assert found["notes"][0].startswith(f"check the copies: {copies} row")
    assert found["classes"] == frame["income"].value_counts().to_dict()
    assert found["groups"] == {"job": frame["job"].value_counts().to_dict()}
    assert list(found["columns"].values()) == [
        *("ignored", "ignored", "categorical", "numeric", "label")
    ]


def test_no_label_is_needed(table):
    printed = run("fairgain", "inspect", table).stdout
    assert "400 rows, 400 users, 7 features" in printed
    assert "3: clerk, cook, nurse" in printed


def test_a_wrong_column_is_one_message(table):
    done = run("fairgain", "inspect", table, "--label", "incme", check=False)
    assert done.returncode == 2
    assert done.stderr == "error: label column 'incme' not found; did you mean 'income'?\n"


def test_an_output_without_the_tables_letters_escapes_them(monkeypatch):
    make_table().replace("cook", "Köchin").to_csv("jobs.csv", index=False)
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert call("inspect jobs.csv --label income", monkeypatch) == 0
    out.flush()
    assert rb"K\xf6chin" in out.buffer.getvalue()
