import pandas as pd
import pytest

from fairgain.files import read_json
from fairgain.report.audit.metrics import write_metrics
from fairgain.report.paper.pairs import pairs_of


@pytest.fixture
def two_attacks(study):
    """The second attack's figures are all 9."""
    summary, users = study([("adult", "fc")])
    first = [entry | {"attack": "rmia"} for entry in summary["results"]]
    summary["results"] = first + [entry | {"attack": "loss", "mean_risk": 9} for entry in first]
    return summary, pd.concat([users.assign(attack="rmia"), users.assign(risk=9)])


def test_metrics_describe_the_first_attack(two_attacks, tmp_path):
    write_metrics(*two_attacks, tmp_path)
    risks = [metrics["mean_risk"] for metrics in read_json(tmp_path / "metrics.json").values()]
    assert len(risks) == 4
    assert 9 not in risks
    assert pd.read_csv(tmp_path / "plots/levels.csv")["mean_risk"].tolist() == pytest.approx(risks)
    assert set(pd.read_csv(tmp_path / "plots/users.csv")["attack"]) == {"rmia"}


def test_the_papers_figures_describe_the_first_attack(two_attacks):
    [pair] = pairs_of(*two_attacks)
    assert [entry["attack"] for entry in pair.undefended] == ["rmia"] * 4
    assert pair.users_at(pair.undefended[0])["attack"].tolist() == ["rmia"] * 100
