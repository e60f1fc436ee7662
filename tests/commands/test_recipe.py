"""The references of a saved model have its noise."""

import pytest
from support import make_table

import fairgain
from fairgain.files import read_json
from fairgain.progress import Progress
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.setup import read_census


def saved_and_reference(folder, trained, **options):
    common = {"label": "income", "progress": False, "track": False}
    fairgain.train(make_table(), epochs=1, out=folder, **common | trained)
    given = {"data": make_table(), "model": folder, "held_out": make_table(50, seed=1)}
    config = CensusConfig.parse(common | given | options)
    [setting] = read_census(config, Progress(quiet=True)).settings
    return read_json(folder / "summary.json")["results"][0]["settings"], setting.learner


@pytest.mark.parametrize("level", [{"sigma": 2}, {"epsilon": 1}])
@pytest.mark.parametrize("method", ["dpsgd", "global-adapt"])
def test_the_reference_has_the_noise_of_the_saved_model(method, level, tmp_path):
    saved, reference = saved_and_reference(tmp_path / "m", {"method": method} | level)
    assert reference.method == method
    assert reference.sigma == pytest.approx(saved["sigma"], rel=1e-9)
    assert reference.count_sigma == saved["count_sigma"]


def test_plain_training_stands_in_at_the_same_joint_noise(tmp_path):
    trained = {"method": "dpsgd-f", "group": "job", "sigma": 2}
    saved, reference = saved_and_reference(tmp_path / "m", trained)
    assert saved["sigma"] > 2.001
    assert (reference.method, reference.sigma) == ("dpsgd", pytest.approx(2))
