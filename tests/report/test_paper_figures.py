import numpy as np
import pytest
from matplotlib.cbook import is_math_text

from fairgain.report.paper import study_figures, synthetic_figures
from fairgain.report.paper.drawing import literal, look
from fairgain.report.paper.pairs import pairs_of

WEAKEST_FIRST = {
    "fc": [0.1, 0.3, 0.5, 0.7],
    "dpboost": [100, 50, 10, 5],
    "dp-xgboost": [100, 10, 1, 0.1],
    "xgboost": [None],
}


def source(summary, users, level):
    (entry,) = (e for e in summary["results"] if (e["level"], e["defense"]) == (level, "none"))
    rows = users[(users["level"].fillna(-1) == (level or -1)) & (users["defense"] == "none")]
    return entry, rows


def same(found, expected):
    np.testing.assert_allclose(np.array(found, dtype=float), np.array(expected, dtype=float))


@pytest.mark.parametrize("learner", WEAKEST_FIRST)
@pytest.mark.parametrize(("dataset", "utility"), [("adult", "auc"), ("femnist", "accuracy")])
def test_figure_3_plots_the_summary_from_weakest_to_strongest(study, learner, dataset, utility):
    summary, users = study([(dataset, learner)])
    entries = [source(summary, users, level)[0] for level in WEAKEST_FIRST[learner]]
    grid = study_figures.by_level(pairs_of(summary, users)).axes
    x = [0] if learner == "xgboost" else [1, 2, 3, 4]
    for axes, key in zip(grid, ["unfairness", "mean_risk", "mean_gain", utility], strict=True):
        same(axes.lines[0].get_data(), [x, [entry[key] for entry in entries]])
        bars = [bar[:, 1] for bar in axes.collections[0].get_segments() if len(bar)]
        if key == "unfairness":
            same(bars, [e["unfairness_interval"] for e in entries if e["unfairness_interval"]])
            same(axes.lines[1].get_ydata(), [e[key] for e in entries if e["leak_detected"]])
        else:
            sd = "sd_" + key.removeprefix("mean_")
            same(bars, [[e[key] - e[sd], e[key] + e[sd]] for e in entries])
        if learner == "xgboost":
            same(axes.lines[2].get_ydata(), [entries[0][key]] * 2)


def test_figure_3_has_a_row_for_each_kind_and_names_the_levels(study):
    images, tables = study_figures.by_level(pairs_of(*study())).subfigs
    assert (images.get_suptitle(), tables.get_suptitle()) == ("Image data", "Tabular data")
    labels = [text.get_text() for text in tables.legends[0].get_texts()]
    assert "adult / dpboost (AUC): total_budget = 100, 50, 10, 5" in labels
    assert "texas / xgboost (AUC): non-private" in labels


@pytest.mark.parametrize("learner", WEAKEST_FIRST)
def test_figures_4_and_8_plot_the_users(study, learner):
    summary, users = study([("adult", learner)])
    pairs = pairs_of(summary, users)
    entries, rows = zip(*(source(summary, users, x) for x in WEAKEST_FIRST[learner]), strict=True)
    (axes,) = study_figures.risk_against_gain(pairs).axes
    points = rows[0][["risk", "gain"]]
    same(axes.lines[0].get_xydata(), points)
    same(axes.lines[1].get_xydata(), points.loc[[rows[0]["d"].abs().idxmax()]])
    low, high = entries[0]["unfairness_interval"]
    assert axes.get_title().endswith(f"{entries[0]['unfairness']:.2f} [{low:.2f}, {high:.2f}]")

    (axes,) = study_figures.mismatch_distributions(pairs).axes
    defined = [own["d"] for own in rows if own["d"].notna().all()]
    same([line.get_xdata() for line in axes.lines[:-1]], defined)
    for bars, d in zip(axes.patches, defined, strict=True):
        tops, edges, base = bars.get_data()
        same((tops - base) / (tops - base).sum() * len(d), np.histogram(d, edges)[0])
    assert [text.get_text() for text in axes.texts] == ["undefined"] * (len(rows) - len(defined))
    marked = ["no leak" in label.get_text() for label in axes.get_yticklabels()]
    assert marked == [not entry["leak_detected"] for entry in entries]


def test_figure_4_says_where_nothing_leaks(study):
    summary, users = study([("adult", "dp-xgboost")])
    summary["results"] = [entry for entry in summary["results"] if entry["level"] == 0.1]
    figure = study_figures.risk_against_gain(pairs_of(summary, users))
    assert figure.axes[0].get_title().endswith("δ̂ undefined, no leak detected")
    assert "nothing" in figure.get_suptitle()


def test_each_pair_has_a_panel_and_a_look(study):
    pairs = pairs_of(*study())
    for draw in (study_figures.risk_against_gain, study_figures.mismatch_distributions):
        assert [axes.get_title().split("\n")[0] for axes in draw(pairs).axes] == [
            pair.name for pair in pairs
        ]
    assert len({look(index)["marker"] for index in range(11)}) == 11


def test_figures_2_5_and_6_plot_the_validation(synthetic):
    grid = synthetic_figures.validation(synthetic).axes
    for key, (left, right) in {"correlated": grid[:2], "mixed": grid[2:]}.items():
        cases = synthetic[key]
        same(left.lines[0].get_xydata(), [[case["value"], case["mean"]] for case in cases])
        bars = left.collections[0].get_segments()
        same([np.ptp(bar[:, 1]) / 2 for bar in bars], [case["sd"] for case in cases])
        same([line.get_xdata() for line in right.lines[:-1]], [case["d"] for case in cases])
        for axes, case in zip(synthetic_figures.examples(cases, "c").axes, cases, strict=True):
            same(axes.lines[0].get_data(), [case["risk"], case["gain"]])


def test_names_are_not_mathematics_and_need_no_missing_glyph():
    assert not is_math_text(literal(r"$\nope$ \$x$", 40))
    assert literal("é数", 40) == r"é\u6570"
