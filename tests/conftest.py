import os
import random
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import make_table
from threadpoolctl import threadpool_limits

from fairgain.release import ledger, model, training
from fairgain.startup import collect_less_often
from fairgain.tracking import store

_SECRETS = random.Random()


def pytest_configure():
    """Tests run side by side, where a library's spare threads would only spin."""
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    threadpool_limits(1)
    collect_less_often()
    # A model for use draws noise that nobody can repeat. Here it is seeded, or any check of such a
    # model would fail now and then. Each draw still differs from the last.
    ledger.secrets = model.secrets = training.secrets = SimpleNamespace(
        randbits=_SECRETS.getrandbits, token_bytes=_SECRETS.randbytes
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    _SECRETS.seed(0)
    np.random.seed(0)  # noqa: NPY002
    torch.default_generator.manual_seed(0)


# Again, as a shared fixture draws only before the first test that uses it.
pytest_runtest_call = pytest_runtest_setup


@pytest.fixture(autouse=True, scope="session")
def _stores_are_copies(tmp_path_factory):
    """MLflow takes seconds to make its tables, so it makes them once in each process."""
    empty, create = tmp_path_factory.mktemp("store") / "mlflow.db", store.create

    def copy(database):
        if not empty.exists():
            create(empty)
        shutil.copy(empty, database)

    store.create = copy


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Every test works in an empty folder, with no MLflow server."""
    monkeypatch.chdir(tmp_path)
    # Loading an MLflow model puts its copy of a part of fairgain first, which workers would import.
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")


@pytest.fixture
def table(tmp_path):
    make_table().to_csv(tmp_path / "people.csv", index=False)
    return tmp_path / "people.csv"
