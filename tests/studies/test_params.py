from pathlib import Path

import pytest
from support import ROOT

from fairgain import InputError
from fairgain.studies.params import read_profile

PARAMS = (ROOT / "params.yaml").read_text()


def test_the_default_profile_is_the_quick_study():
    profile, study = read_profile(ROOT / "params.yaml", None)
    assert (profile, study.game.games, study.users.count) == ("quick", 1000, 100)
    assert study.learners["small-fc"].levels == (0.1, 0.3, 0.5, 0.7)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("profile: quick", "profile: quik", "did you mean 'quick'"),
        ("games: 1000", "gmes: 1000", "quick.game: setting 'gmes' not found; did you mean 'games'"),
        ("games: 1000", "games: many", "quick.game.games: .*integer.*'many'"),
        ("epochs: 30", "epoch: 30", "small-fc: setting 'epoch' not found; did you mean 'epochs'"),
        ("epochs: 30", "sigma: 3", "sigma is its level"),
        ("[0.1, 0.3,", "[0, 0.3,", "small-fc.sigma: should be greater"),
        ("units: [32", "units: [-32", "small-fc.units"),
        ("only: {data: [], learners: []}", "only: {learners: dpbost}", "did you mean 'dpboost'"),
        ("round1", "rund1", "defense 'rund1' not found"),
        ("train_size: 2000", "train_size: most", "or 'all', but is 'most'"),
        ("count: 100,", "count: [100,", r"line \d+ of params.yaml is not valid YAML"),
    ],
)
def test_a_mistake_is_named(right, wrong, message):
    Path("params.yaml").write_text(PARAMS.replace(right, wrong, 1))
    with pytest.raises(InputError, match=message):
        read_profile(Path("params.yaml"), None)
