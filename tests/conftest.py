import os

import pytest
from support import make_table
from threadpoolctl import threadpool_limits

from fairgain.startup import collect_less_often


def pytest_configure():
    """Tests run side by side, where a library's spare threads would only spin."""
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    threadpool_limits(1)
    collect_less_often()


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Every test works in an empty folder, with no MLflow server."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")


@pytest.fixture
def table(tmp_path):
    make_table().to_csv(tmp_path / "people.csv", index=False)
    return tmp_path / "people.csv"
