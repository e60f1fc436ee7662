"""`fairgain decide`, from a table to its files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import call

from fairgain import InputError, run_allot, run_threshold
from fairgain.studies.decide.result import decision_experiments

QUIET = {"progress": False, "track": False}
TOWNS = "town,n,w\n=1+1,100,1\n</script><b>x,300,1\nNA,600,1\n"


def test_allot_from_the_command_line(monkeypatch, capsys):
    Path("towns.csv").write_text(TOWNS)
    flags = "--count N --id town --weight w --epsilon 0.1 --epsilon 1 --budget 1e6 --no-track"
    assert call(f"decide allot towns.csv {flags} --out out", monkeypatch) == 0
    assert "linear-proxy, ε = 0.1 (true ε = 0.200)" in capsys.readouterr().out
    summary, rows = (
        json.loads(Path("out/summary.json").read_text()),
        pd.read_csv("out/entities.csv"),
    )
    assert summary["format"] == 1
    assert [each["epsilon_upper"] for each in summary["results"][5:]] == [1, 1, 2, 1, 1]
    raw = summary["results"][0]
    assert raw["disparity_interval"][0] < 3e-4 < raw["disparity_interval"][1]
    assert raw["cost_interval"][0] < 160 < raw["cost_interval"][1]
    assert "weights count as public" in raw["epsilon_scope"]
    assert list(rows)[:5] == ["method", "entity", "true_share", "bias", "bias_se"]
    assert rows["entity"][0] == "'=1+1"
    assert rows["money_bias"][0] == pytest.approx(-140, rel=0.15)
    assert "<b>x" not in Path("out/report.html").read_text()
    runs = decision_experiments(Path("out"))["allot"]
    assert len({run.identity for run in runs}) == 10
    own = runs[7].content().tables["entities.csv"]
    assert own[["method", "epsilon"]].to_numpy().tolist() == [["linear-proxy", 1]] * 3


def test_the_counties(monkeypatch):
    flags = "--id county --rule population>=10000 --epsilon 0.01 --no-track"
    assert call(f"decide threshold counties {flags} --out out", monkeypatch) == 0
    rows = pd.read_csv("out/entities.csv", index_col="entity")
    assert (len(rows), rows["count"].sum()) == (3142, 328_239_523)
    assert "Doña Ana County, New Mexico" in rows.index
    assert np.allclose(rows["error"], np.exp(-abs(rows["count"] - 10_000) / 100) / 2)
    assert Path("out/report.html").read_text().count(" County, ") <= 310


def test_a_person_is_in_all_the_rules_counts_unless_told_otherwise():
    table = pd.DataFrame({"x_s": [80, 600, 3305], "x_sp": [4, 30, 160], "x_spe": [4, 30, 160]})
    options = {"rule": "voting-language", "epsilon": 1, **QUIET}
    safe, told = (
        run_threshold(table, **options),
        run_threshold(table, counts_per_person=1, **options),
    )
    assert [each.summary["results"][0]["noise_scale"] for each in (safe, told)] == [3, 1]
    assert safe.entities["error"][1] == pytest.approx(0.5, abs=0.01)
    assert safe.entities["error"][2] == pytest.approx(np.exp(-5.25 / 3) / 2, abs=0.01)


def test_chance_names_no_losers():
    run_allot(
        pd.DataFrame({"n": [0] + [500] * 50}),
        count="n",
        epsilon=1,
        method="linear-proxy",
        draws=200,
        out="out",
        **QUIET,
    )
    assert "clear losses" not in Path("out/report.html").read_text()


def test_a_methods_result_does_not_depend_on_the_others():
    table, options = pd.DataFrame({"n": [1, 20, 900]}), {"count": "n", "draws": 99, **QUIET}
    alone = run_allot(table, epsilon=1, method="temperature", **options).entities
    among = run_allot(table, epsilon=[0.1, 1], **options).entities
    assert alone["bias"].tolist() == among["bias"].tolist()[-3:]


@pytest.mark.parametrize("noise", ["laplace", "gaussian"])
def test_the_ends_of_epsilon_and_doubtful_counts(noise):
    table = pd.DataFrame({"n": [0, 1.5, 2.5, 6, 10]})
    summary = run_allot(
        table, count="n", epsilon=[1e-6, 1e4], noise=noise, draws=20, **QUIET
    ).summary
    json.dumps(summary, allow_nan=False)
    assert [each["stable"] for each in summary["results"]] == [False] * 5 + [True] * 5
    broken, total = summary["data"][0]["notes"]
    assert "no whole number in data rows 2, 3" in broken
    assert "data row 5 equals the sum" in total


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("a,1 b,-2 c,-3", {}, r"negative in data rows 2 \('-2' for 'b'\), 3 \('-3' for 'c'\)"),
        ("a,1 b, c,3", {}, r"missing in data row 2 \('' for 'b'\)"),
        ("a,1 b,2 c,few d,4", {}, r"not a number in data row 3 \('few' for 'c'\)"),
        ("a,1 b,inf c,3", {}, "above the limit"),
        ("a,1 b,2 a,3", {}, "repeats 'a' in data rows 1, 3"),
        ("a,1 ,2 c,3", {}, "empty in data row 2"),
        ("a,0 b,0", {}, "all 0"),
        ("a,5", {}, "at least two"),
        ("a,1 b,2", {"weight": "N"}, "cannot be the counts"),
        ("a,1 b,2", {"count": "m"}, "count column 'm' not found"),
        ("a,1 b,2", {"epsilon": 0}, "epsilon: should be greater"),
        ("a,1 b,2", {"epsilon": []}, "at least one value"),
        ("a,1 b,2", {"method": "clip"}, "method: should be 'raw'"),
    ],
)
def test_bad_input_is_named(rows, options, message):
    Path("t.csv").write_text("\n".join(["id,n", *rows.split()]))
    with pytest.raises(InputError, match=message):
        run_allot("t.csv", **{"id": "id", "count": "n", "epsilon": 1} | options, out="out")
    assert not Path("out").exists()
