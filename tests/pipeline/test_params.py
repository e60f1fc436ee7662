from pathlib import Path

import pytest
from ruamel.yaml import YAML
from ruamel.yaml.events import AliasEvent
from support import ROOT

from fairgain import InputError, run_census
from fairgain.pipeline.params import read_profile
from fairgain.studies.census.runs import census_experiments

PARAMS = (ROOT / "params.yaml").read_text()


def test_the_default_profile_is_the_quick_study():
    profile, study = read_profile(ROOT / "params.yaml", None)
    assert (profile, study.game.games, study.users.count) == ("quick", 1000, 100)
    assert study.learners["small-fc"].levels == (0.1, 0.3, 0.5, 0.7)


def test_the_quick_census_compares_an_ordinary_model_the_private_one_and_a_remedy(table):
    study = read_profile(ROOT / "params.yaml", "quick")[1]
    toy = {"data": table, "label": "income", "group": [], "train_size": 60, "models": 4}
    toy |= {"confirm": 0, "workers": 1}
    run_census(**study.census["adult"].keywords | toy, out="c", track=False)
    runs = census_experiments(Path("c"))["remedies"]
    claims = {(run.params["role"], round(run.metrics.get("epsilon_upper", 0))) for run in runs}
    [epsilon] = study.train["adult"].epsilon
    assert claims == {("plain", 0), ("remedy", 0), ("plain", epsilon), ("remedy", epsilon)}


def test_no_value_is_shared_as_dvc_would_set_it_in_every_place_or_in_none():
    assert not [each for each in YAML().parse(PARAMS) if isinstance(each, AliasEvent)]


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
        ("epsilon: 1\n", "sgima: banana\n", "groups.adult: setting 'sgima' not found; .* 'sigma'"),
        ("epsilon: 1\n", "sigma: banana\n", "groups.adult.sigma: .*number.*'banana'"),
        ("epsilon: 1\n", "settings: {unit: 3}\n", "groups.adult: .* did you mean 'units'"),
        ("epsilon: 1\n", "sweep: {clp: 3}\n", "groups.adult: sweep: .* did you mean 'clip'"),
        ("epsilon: 1\n", "out: here\n", "groups: adult: the pipeline sets out"),
        ("federated: {}", "federated: {f: {data: a, round: 3}}", "f: .* did you mean 'rounds'"),
        ("count: population, ", "", "allot.counties.count: a value is required"),
        ("id: county, rule", "ids: county, rule", "threshold.counties: .* did you mean 'id'"),
        ("count: 100,", "count: 100, users: 5,", "'users' and 'count' are one setting"),
        ("data: counties, id", "data: [a, b], id", "allot.counties.data: .* but is a list"),
        ("count: 100,", "count: [100,", r"line \d+ of params.yaml is not valid YAML"),
    ],
)
def test_a_mistake_is_named(right, wrong, message):
    Path("params.yaml").write_text(PARAMS.replace(right, wrong, 1))
    with pytest.raises(InputError, match=message):
        read_profile(Path("params.yaml"), None)


def read(text, encoding="utf-8"):
    Path("params.yaml").write_bytes(text.encode(encoding))
    return read_profile(Path("params.yaml"), None)[1]


@pytest.mark.parametrize(
    ("plain", "typed"),
    [
        ("\n", "\r\n"),
        *(("games: 1000", f"games: {n}") for n in ("1,000", "1_000", '"1000"', "'1 000'", "1e3")),
        *(("train_size: 2000", f"train_size: {n}") for n in ("2,000", "2_000", '" 2000 "')),
        ("train_size: 2000", '" Train-Size ": 2000, label: , ignore: '),
        ("select: spread", "Select: ' SPREAD'"),
        ("[0.1, 0.3,", "['0.1', 3e-1,"),
        ("use_winner: false", "use_winner: No"),
        ("seed: 0", "seed:"),
        ("only: {data: [], learners: []}", "only:"),
    ],
)
def test_how_yaml_is_typed_does_not_matter(plain, typed):
    assert plain in PARAMS
    assert read(PARAMS.replace(plain, typed)) == read(PARAMS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_nor_does_a_byte_order_mark(encoding):
    assert read(PARAMS, encoding) == read(PARAMS)


def test_a_key_may_have_its_flags_name():
    assert read(PARAMS.replace("defenses:", "defense:").replace("{count:", "{users:")) == read(
        PARAMS
    )


def test_a_call_takes_the_profiles_seed_delta_and_machine_unless_it_has_its_own():
    text = PARAMS.replace("seed: 0", "seed: 7").replace("workers: null", "workers: 3")
    study = read(text.replace("1.0e-5", "1.0e-6").replace("budget: 1.0e+9", "seed: 8"))
    groups = study.groups["adult"]
    assert (groups.seed, groups.delta, groups.workers) == (7, 1e-6, 3)
    assert (study.allot["counties"].seed, study.threshold["counties"].seed) == (8, 7)


def test_names_and_ids_stay_as_they_were_typed():
    columns = 'label: true, user: 2024-01-31, ignore: [1.10, 007], header: 3, separator: "\\t"'
    text = PARAMS.replace("train_size: 2000", columns).replace("count: 100", "IDs: [007, 1_0]")
    study = read(text)
    data = study.data["adult"]
    assert (data.label, data.user, data.ignore) == ("true", "2024-01-31", ("1.10", "007"))
    assert (data.header, data.separator) == (3, "\t")
    assert (study.users.ids, study.users.count) == (("007", "1_0"), 2)
