"""Exact copies enter and leave the games together, and are judged by their number of rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from support import TINY, make_table

import fairgain
from fairgain.privacy.guarantee import Guarantee
from fairgain.progress import Progress
from fairgain.studies.audit.config import AuditConfig
from fairgain.studies.audit.play import game_data
from fairgain.studies.audit.select import stand_ins
from fairgain.studies.audit.study import read_prepared
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.setup import read_census
from fairgain.studies.prepare import Prepared

QUIET = {"label": "income", "workers": 1, "progress": False, "track": False}
NEAREST = QUIET | {"learner": KNeighborsClassifier(1)}
ONCE = make_table(150)


def repeated(times, table=ONCE):
    return pd.concat([table] * times, ignore_index=True)


def census_of(table, **options):
    config = CensusConfig.parse({"data": table} | NEAREST | options)
    return read_census(config, Progress(quiet=True))


def prepared_audit(table, **options):
    config = AuditConfig.parse({"data": table} | NEAREST | options)
    return read_prepared(config, Progress(quiet=True))


@pytest.mark.parametrize("times", [2, 3, 5])
def test_a_repeated_table_is_no_safer_in_a_census(times):
    def share(table, **options):
        found = fairgain.run_census(table, models=20, confirm=0, **NEAREST | options)
        return found.people["risk_estimate"].gt(1).mean()

    once = share(ONCE)
    assert once > 0.2
    assert share(repeated(times)) > 0.8 * once
    assert share(repeated(times), unit="record") < once / 2


def test_a_census_confirms_one_row_of_each_cluster():
    found = fairgain.run_census(repeated(2), models=12, confirm=10, games=60, **NEAREST)
    users = found.confirmation.users
    assert (users["user"].astype(int) % len(ONCE)).nunique() == 10
    assert (users["rows"] == 2).all()
    assert users["risk_overall"].max() > 0
    assert "Up to 10 equal rows enter and leave together" in found.summary["notes"][0]


@pytest.mark.parametrize("select", ["spread", "random", "exposed"])
def test_a_doubled_table_is_no_safer_in_an_audit(select):
    def audited(table, **options):
        return fairgain.run_audit(table, games=60, users=40, select=select, **NEAREST | options)

    once, twice = audited(ONCE).users, audited(repeated(2)).users
    assert (twice["user"].astype(int) % len(ONCE)).nunique() == 40
    assert set(twice["rows"]) <= {1, 2}
    assert twice.query("rows == 2")["risk"].mean() > once["risk"].mean() / 2


def test_with_the_unit_record_a_copy_stays_in():
    options = NEAREST | {"games": 60, "users": 40, "select": "random", "unit": "record"}
    found = fairgain.run_audit(repeated(5), **options)
    assert (found.users["rows"] == 1).all()
    assert found.summary["results"][0]["copies"] is None
    assert found.summary["results"][0]["max_risk_overall"] == 0


def test_a_table_that_is_repeated_many_times_is_no_crowd():
    assert np.bincount(census_of(repeated(8)).data.person).min() == 8
    assert census_of(repeated(40, ONCE[:20])).data.person is None


def test_the_copies_of_a_confirmed_record_share_its_games():
    options = {"models": 12, "confirm": 5, "games": 60}
    result = fairgain.run_census(repeated(2), **NEAREST, **options)
    confirmed = result.people.dropna(subset="risk_overall")
    twins = confirmed.groupby(confirmed["user"].astype(int) % len(ONCE))
    assert twins.size().tolist() == [2] * 5
    assert (twins[["risk_overall", "gain_estimate", "separation"]].nunique() == 1).all(axis=None)


def test_a_crowd_goes_one_by_one_and_a_canary_alone():
    table = pd.concat(
        [ONCE, repeated(4, ONCE[:1]), repeated(5, ONCE[1:2]), repeated(999, ONCE[2:3])]
    )
    census = census_of(table.reset_index(drop=True), canaries=3)
    sizes = np.bincount(census.data.person)[census.data.person]
    assert np.flatnonzero(sizes > 1).tolist() == [0, 150, 151, 152, 153]
    assert "1,006 rows are in such crowds" in census.prepared.facts().notes[0]


@pytest.mark.parametrize(("table", "options"), [(ONCE, {}), (repeated(2), {"unit": "record"})])
def test_without_joined_copies_the_jobs_have_the_data_that_they_had(table, options):
    census = census_of(table, **options)
    assert census.data.person is None
    prepared, study = prepared_audit(table, users=20, **options)
    users = stand_ins(prepared, study)
    assert users.tolist() == prepared.split.candidates[:20].tolist()
    training = game_data(prepared, users).training
    expected = prepared.dataset.features[np.append(prepared.split.base, users)]
    assert np.array_equal(training.records.features, expected)
    assert (training.owners, training.planned_size) == ((), None)


def test_named_people_are_not_joined_by_their_copies():
    table = repeated(2).assign(who=np.arange(300) // 3)
    assert census_of(table, user="who").data.person.tolist() == (np.arange(300) // 3).tolist()
    assert census_of(table, user="who", unit="record").data.person is None


def test_a_data_set_with_its_own_people_joins_only_the_copies():
    prepared = census_of(repeated(2)).prepared
    dataset = replace(prepared.dataset, users=(np.arange(300) // 3).astype(str))
    own = Prepared("own", dataset, prepared.split, joins_copies=True)
    assert own.rows_per_unit == 1
    assert own.together(own.split.base).tolist() == (np.arange(300) % 150).tolist()
    assert game_data(own, np.array([0, 7])).training.rows_per_user.tolist() == [2, 2]


def test_rows_that_differ_for_a_learner_of_raw_rows_are_no_copies():
    table = repeated(2).assign(key=[f"k{n}" for n in range(300)])
    assert census_of(table).data.person is not None
    assert census_of(table, learner=fairgain.Procedure(counting(1))).data.person is None


def test_a_held_out_copy_varies_with_its_training_row():
    model = KNeighborsClassifier(1).fit(ONCE[["age", "hours"]], ONCE["income"])
    unseen = make_table(20, seed=1).assign(hours=np.arange(20.0))
    held_out = pd.concat([ONCE[:2], unseen]).drop(columns="job")
    person = census_of(ONCE.drop(columns="job"), model=model, held_out=held_out).data.person
    assert person.tolist() == [*range(150), 0, 1, *range(150, 170)]


def test_two_copies_cannot_be_two_users():
    with pytest.raises(fairgain.InputError, match="are copies"):
        fairgain.run_audit(repeated(2), user_id=["3", "153"], **NEAREST)
    with pytest.raises(fairgain.InputError, match="copies count as one"):
        fairgain.run_audit(repeated(5, ONCE[:30]), users=40, **NEAREST)


class Counts:
    """A model that answers with each record's number of rows, plus Laplace noise."""

    def __init__(self, features, epsilon, seed):
        self.seen, self.scale, self.seed = features["hours"].value_counts(), 1 / epsilon, seed

    def predict_proba(self, features):
        noise = np.random.default_rng(self.seed).laplace(0, self.scale, 1000)
        hours = features["hours"]
        count = hours.map(self.seen).fillna(0).to_numpy() + noise[hours.to_numpy(int)]
        right = 1 / (1 + np.exp(-count / 10))
        high = np.where(hours % 2 == 1, right, 1 - right)
        return np.column_stack([high, 1 - high])


def counting(epsilon):
    """Return a training that is exactly ε-DP for a record, and kε-DP for k copies."""
    return lambda features, _, seed: Counts(features, epsilon, seed)


def counted(true, **claim):
    hours = np.arange(40)
    table = repeated(
        4, pd.DataFrame({"hours": hours, "income": np.where(hours % 2, "high", "low")})
    )
    learner = fairgain.Procedure(counting(true), **claim)
    options = {"users": 6, "select": "random", "games": 400, "out": "o", "progress": True}
    return fairgain.run_audit(table, learner=learner, **QUIET | options)


@pytest.mark.parametrize("unit", ["record", "person"])
def test_copies_do_not_refute_a_true_claim(unit):
    found = counted(0.5, epsilon=0.5, delta=0, unit=unit)
    [entry], [gate] = found.summary["results"], found.summary["gates"]
    assert entry["max_risk_overall"] > entry["epsilon_upper"] == 0.5
    assert (entry["exceeds_claim"], gate["failed"], gate["tested"]) == (False, False, True)
    assert found.users["epsilon_for_rows"].tolist() == (0.5 * found.users["rows"]).tolist()
    assert entry["one_run_guesses"] == 0
    assert "judged against the ε for their own number of rows" in " ".join(found.summary["notes"])
    page = Path("o/report.html").read_text()
    assert "that risk is of several equal rows" in page
    assert "ε for these rows" in page


def test_copies_still_refute_a_false_claim(capsys):
    found = counted(3, epsilon=0.3, delta=0)
    assert not found.passed
    assert found.summary["results"][0]["exceeds_claim"]
    found._print(Path("o"))
    assert "equal rows, but user" in capsys.readouterr().out
    assert " equal rows.\n" in Path("o/report.html").read_text()


def test_a_declared_epsilon_without_a_bound_for_the_usual_rows_is_refused():
    with pytest.raises(fairgain.InputError, match=r"gives no bound for \d rows together"):
        counted(0.5, epsilon=0.5, delta=1e-5)


def test_a_user_for_whom_the_claim_gives_no_bound_is_not_judged():
    hours = np.append(np.arange(60), [0] * 4)
    table = pd.DataFrame({"hours": hours, "income": np.where(hours % 2, "high", "low")})
    learner = fairgain.Procedure(counting(0.5), epsilon=0.5)
    found = fairgain.run_audit(table, learner=learner, user_id=["0", "1"], games=400, **QUIET)
    assert found.users["risk_overall"][0] > 0.5
    assert found.users["epsilon_for_rows"].isna().tolist() == [True, False]
    assert found.passed
    assert "1 user(s) cannot contradict the claim" in " ".join(found.summary["notes"])


def test_group_privacy_matches_its_closed_form():
    group = Guarantee(0.5, 1e-6, "").for_group(3)
    assert (group.epsilon, group.rows) == (1.5, 3)
    assert group.delta == pytest.approx(1e-6 * np.expm1(1.5) / np.expm1(0.5))
    assert Guarantee(900, 1e-6, "").for_group(5).delta == 1


def test_epsilon_stays_per_record_and_a_cluster_gets_that_of_a_person_with_as_many_rows():
    options = QUIET | TINY | {"select": "random", "sigma": 2}
    joined = fairgain.run_audit(repeated(2), **options)
    alone = fairgain.run_audit(repeated(2), unit="record", **options)
    people = fairgain.run_audit(repeated(2).assign(who=np.arange(300) % 150), user="who", **options)
    [entry] = joined.summary["results"]
    assert entry["epsilon_unit"] == "record"
    assert entry["epsilon_upper"] == alone.summary["results"][0]["epsilon_upper"]
    of_two = set(joined.users.query("rows == 2")["epsilon_for_rows"])
    assert of_two == {people.summary["results"][0]["epsilon_upper"]}
    assert (people.users["rows"] == 2).all()


def test_a_calibration_says_that_its_games_joined_copies():
    options = {"max_risk": 2, "learner": "dpboost", "models": 12, "confirm": 4, "games": 20}
    found = fairgain.run_calibrate(repeated(2), settings={"my_n_trees": 2}, **QUIET | options)
    assert "stand for up to 2 equal rows" in " ".join(found.summary["notes"])


def test_rebalancing_gives_a_cluster_one_weight():
    options = QUIET | TINY | {"select": "random", "passes": 1}
    found = fairgain.run_rebalance(repeated(2), **options)
    assert found.after.users["rows"].tolist() == found.before.users["rows"].tolist()
    assert found.after.users["rows"].max() == 2
    found.train_model(even_if_failed=True)
