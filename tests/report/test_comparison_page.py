from fairgain.report.comparison import write_comparison


def test_a_lone_runs_accuracy_has_an_axis_of_possible_values(visit, tmp_path):
    point = {"dataset": "d", "learner": "fc", "attack": None, "level": 1, "level_name": "sigma"}
    point |= {"name": "run", "series": "none", "colour": "#000000", "accuracy": 0.9}
    write_comparison("d", [point], tmp_path / "page.html")
    chart = visit(tmp_path / "page.html").locator(".js-plotly-plot")
    low, high = chart.evaluate("chart => chart._fullLayout.yaxis.range")
    assert 0 <= low < 0.9 < high <= 1
