import json
import math

import matplotlib as mpl
import pandas as pd
import pytest

from fairgain.files import read_csv
from fairgain.report.paper import formats, tables, write_paper
from fairgain.report.paper.pairs import pairs_of

NAME = "=$\\nope$ a|b_c & 5% <i>\n[x](y) 数"
COMPARISON = {
    **{"dataset": "adult", "learner": "fc", "level_name": "sigma", "level": 0.1},
    **{"user": "007", "games": 1000, "one_sample": 1.734, "multi_sample": 1.52},
    **{"one_sample_certified": 1.2, "multi_sample_certified": 0.0},
}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("*/*")}


def saved(table, folder):
    formats.save_table(table, folder / "t")
    return read_csv(folder / "t.csv", ["dataset", "learner"])


def test_awkward_input_gives_the_same_bytes_whatever_the_time_and_style(
    study, synthetic, tmp_path, monkeypatch
):
    summary, users = study([(NAME, "dp-xgboost"), ("femnist", "_$^$"), ("adult", "xgboost")])
    summary["results"][-3] |= {"auc": None, "sd_auc": math.nan, "unfairness_interval": None}
    write_paper(summary, users, synthetic, [COMPARISON], tmp_path / "a")
    first = contents(tmp_path / "a")
    assert set(first) == {
        *(f"figures/figure{n}.{kind}" for n in (2, 3, 4, 5, 6, 8) for kind in ("png", "pdf")),
        *(f"tables/table{n}.{kind}" for n in (1, 2, 5, 6) for kind in ("csv", "md", "tex")),
    }
    for number, datasets in {1: {"femnist"}, 2: {NAME, "adult"}}.items():
        table = read_csv(tmp_path / f"a/tables/table{number}.csv", ["dataset"])
        assert set(table["dataset"]) == datasets

    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    with mpl.rc_context({"text.usetex": True, "font.size": 30}):
        write_paper(json.loads(json.dumps(summary)), users, synthetic, [COMPARISON], tmp_path / "b")
        assert mpl.rcParams["font.size"] == 30
    assert contents(tmp_path / "b") == first


def test_a_table_without_rows_is_not_written_and_its_old_copy_goes(tmp_path):
    for empty in (tables.game_comparison([]), tables.unfairness_changes([], "two classes")):
        formats.save_table(tables.game_comparison([COMPARISON]), tmp_path / "t")
        formats.save_table(empty, tmp_path / "t")
        assert not list(tmp_path.iterdir())


def test_csv_files_hold_the_summarys_numbers(study, tmp_path):
    summary, users = study()
    pairs, keys = pairs_of(summary, users), ["dataset", "learner", "level", "defense"]
    source = pd.DataFrame(summary["results"])
    for key in ("unfairness", "unfairness_change"):
        ends = [interval or [math.nan] * 2 for interval in source[f"{key}_interval"]]
        source[[f"{key}_low", f"{key}_high"]] = ends
    low, high = source["unfairness_change_low"], source["unfairness_change_high"]
    source["exceeds_interval"] = low * high > 0
    source["leak_detected_undefended"] = source["leak_detected"]
    for table in (tables.unfairness_changes(pairs, "any classes"), tables.risk_changes(pairs)):
        found = saved(table, tmp_path).sort_values(keys, ignore_index=True)
        expected = source.sort_values(keys, ignore_index=True)[found.columns]
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("change", "interval", "leaks", "cell"),
    [
        (-1.024, [-1.5, -0.5], (True, True), "**−1.02 [−1.50, −0.50]**"),
        (1, [0.5, 1.5], (True, True), "**1.00 [0.50, 1.50]**"),
        (-0.001, [-0.5, 0], (True, True), "0.00 [−0.50, 0.00]"),
        (0.2, [-1, 1], (True, False), "0.20 [−1.00, 1.00] †"),
        (0.2, [-1, 1], (False, True), "0.20 [−1.00, 1.00] †"),
        (0.2, [math.nan, math.nan], (True, True), "0.20 [no interval]"),
        (math.nan, None, (True, True), "undefined"),
        (None, None, (False, False), "undefined †"),
    ],
)
def test_a_change_is_marked(study, change, interval, leaks, cell):
    summary, users = study([("adult", "xgboost")])
    undefended, rounded, _ = summary["results"]
    undefended["leak_detected"], rounded["leak_detected"] = leaks
    rounded |= {"unfairness_change": change, "unfairness_change_interval": interval}
    table = tables.unfairness_changes(pairs_of(summary, users), "two classes")
    assert f"| round1 | {cell} |" in formats.markdown(table)
    assert (r"round1 & \textbf" in formats.latex(table)) == cell.startswith("**")


def test_table_6_puts_each_figure_under_its_level(study):
    summary, users = study([("adult", "dpboost"), ("adult", "xgboost")])
    table = tables.risk_changes(pairs_of(summary, users))
    (levels, *rows), baseline = table.blocks
    assert levels == ["adult / dpboost, total_budget", "100", "50", "10", "5"]
    assert baseline[0] == ["adult / xgboost", "non-private", "", "", ""]
    for entry in summary["results"][:12]:
        (row,) = (row for row in rows if row[0] == entry["defense"])
        key = "risk" if entry["defense"] == "none" else "risk_change"
        text = f"{entry[f'mean_{key}']:z.2f} ± {entry[f'sd_{key}']:.2f}".replace("-", "−")
        assert row[levels.index(str(entry["level"]))] == text + " †" * (entry["level"] <= 10)


def test_table_5_holds_the_comparisons(tmp_path):
    baseline = COMPARISON | {"level": math.nan, "level_name": None}
    table = tables.game_comparison([COMPARISON, baseline])
    formats.save_table(table, tmp_path / "t")
    assert read_csv(tmp_path / "t.csv", ["user"]).to_dict("records")[0] == COMPARISON
    assert (tmp_path / "t.md").read_text("utf-8").splitlines()[-2:] == [
        "| adult / fc | σ = 0.1 | 007 | 1,000 | 1.73 (1.20) | 1.52 (0.00) |",
        "| adult / fc | non-private | 007 | 1,000 | 1.73 (1.20) | 1.52 (0.00) |",
    ]
    assert r"$\sigma$ = 0.1 & 007 & 1,000 & 1.73 (1.20) & 1.52 (0.00) \\" in formats.latex(table)


def test_names_stay_text(tmp_path):
    table = tables.game_comparison([COMPARISON | {"dataset": NAME}])
    assert saved(table, tmp_path)["dataset"][0] == NAME
    assert "\"'=$" in (tmp_path / "t.csv").read_text("utf-8")
    assert r"| =\$\\nope\$ a\|b\_c \& 5% \<i\> [x]\(y) 数 / fc |" in formats.markdown(table)
    assert (
        r"=\$\textbackslash{}nope\$ a\textbar{}b\_c \& 5\% \textless{}i\textgreater{} {[}x](y)"
        in formats.latex(table)
    )
