"""One odd row shows in the published folder only through what the ledger accounts for.

A model is trained, and each noisy release is recorded. Then the odd row is added. Each release must
now start from counts within its sensitivity, and is given its recorded result. If anything else has
read the row, the two folders differ.
"""

import json
import random
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import make_table

import fairgain
from fairgain.commands.inspect import inspect_data
from fairgain.data.config import DataConfig
from fairgain.privacy.histograms import Noise
from fairgain.progress import Progress
from fairgain.release import ledger
from fairgain.studies.train import measuring, run

ROWS = 1200
ODD = {
    "a new class and category": "x,40,keeper,40,$5,2021-03-04,seldom",
    "a huge number": "x,1e300,cook,7654321,$5,9999-12-31,high",
    "leading zeros": "x,061,007,040,$5,2021-03-04,low",
    "gaps": "x,,,NA,,,low",
    "other spellings": 'x,"41,5",COOK,"1.000,5",€5,13/04/2021,HIGH.',
    "words among numbers": "x,old,cook,many,none,soon,high",
    "a stray byte": "x,40,m\udce9decin,40,$5,2021-03-04,low",
    "a footer's word": "Total,50000,,48000,,,low",
    "a person with 1,000 rows": "\n".join(f"x,{n},job{n % 3},{n},$5,,low" for n in range(1000)),
}
TREES = {"learner": "dpboost", "settings": {"my_n_trees": 2}}
WAYS = {
    "trains": (False, TREES | {"group": "job"}),
    "measures": (True, TREES | {"group": "job", "schema": "draft.yaml"}),
    "whole person measures": (True, TREES | {"user": "who"}),
    "regression": (True, {"label": "hours", "sigma": 2, "epsilon": None, "epochs": 1}),
    "many classes": (True, {"label": "job", "sigma": 2, "epsilon": None, "epochs": 1}),
}


def write_table(extra=""):
    table = make_table(ROWS)
    table.insert(0, "who", [f"p{n // 2}" for n in table.index])
    table.insert(4, "pay", [f"${n % 900}" for n in table.index])
    table.insert(5, "day", [f"2021-03-{n % 28 + 1:02}" for n in table.index])
    text = table.to_csv(index=False) + extra
    Path("t.csv").write_bytes(text.encode(errors="surrogateescape"))
    settings = DataConfig(source="t.csv", label="income", encoding="cp1252")
    with suppress(fairgain.InputError):  # It refuses some of the odd rows. The last draft stays.
        inspect_data(settings, Progress(quiet=True), Path("new.yaml"))
        Path("new.yaml").replace("draft.yaml")


class Tape:
    """Every release of a first run, which later runs are compared with and given."""

    def __init__(self, monkeypatch):
        self.recorded, self.replayed = [], None
        for owner, name in (
            (Noise, "added_to"),
            (Noise, "common"),
            (ledger.Ledger, "count"),
            (ledger, "private_cap"),
            (run, "train_once"),
        ):
            monkeypatch.setattr(owner, name, self._taped(name, getattr(owner, name)))

    def _taped(self, name, real):
        def taped(*given):
            found = real(*given)
            if self.replayed is None:
                self.recorded.append((name, given, found))
                return found
            was, before, found = self.recorded[len(self.replayed)]
            assert name == was
            self.replayed.append((name, getattr(self, name)(*before, *given)))
            return found

        return taped

    # Each of these checks the two inputs, and returns how far apart they are.

    def added_to(self, noise, before, other, after):
        distance = np.linalg.norm(np.subtract(after, before))
        assert (other.mu, other.rows) == (noise.mu, noise.rows)
        assert distance <= noise.rows * (1 + 1e-9)
        return distance

    def common(self, noise, before, other, after):
        assert before.keys() <= after.keys()
        assert (other.mu, other.failure) == (noise.mu, noise.failure)
        distance = sum(abs(after[key] - before.get(key, 0)) for key in after)
        assert distance <= noise.rows
        return distance

    def count(self, book, before, epsilon, _, after, other):
        assert epsilon == other
        assert abs(after - before) <= book.rows
        return after - before

    def private_cap(self, before, _, __, after, *___):
        assert Counter(before) < Counter(after)
        assert len(after) == len(before) + 1
        return len(after) - len(before)

    def train_once(self, learner, before, _, other, after, __):
        assert (learner, before.schema) == (other, after.schema)
        assert before.planned_size == after.planned_size
        same = after.records[: len(before.records)]
        assert np.array_equal(same.features, before.records.features)
        assert np.array_equal(same.labels, before.records.labels)
        return len(after.records) - len(before.records)


def published(out, monkeypatch, options):
    """Train with the same coins, and return the folder's files without MLflow's id and time."""
    secrets = SimpleNamespace(randbits=random.Random(0).getrandbits)
    monkeypatch.setattr(ledger, "secrets", secrets)
    given = {"label": "income", "epsilon": 6, "encoding": "cp1252", "track": False} | options
    fairgain.train("t.csv", out=out, progress=False, replace=True, **given)
    files = {path: path.read_bytes() for path in Path(out).rglob("*") if path.is_file()}
    return {
        path.relative_to(out): re.sub(rb"(model_uuid|utc_time_created): .*", b"", content)
        for path, content in files.items()
        # A network has a random id, and the replayed weights. The record hashes the other files.
        if path.suffix != ".pt2" and path.name != "fairgain.json"
    }


@pytest.mark.parametrize("way", WAYS)
def test_an_odd_row_changes_only_what_the_ledger_accounts_for(way, monkeypatch):
    measures, options = WAYS[way]
    real, tape = measuring.who_measures, Tape(monkeypatch)

    def who_measures(dataset, config):
        is_odd = dataset.table.ids.astype(int) >= ROWS
        return np.where(is_odd, measures, real(dataset, config))

    monkeypatch.setattr(run, "who_measures", who_measures)
    write_table()
    before = published("before", monkeypatch, options)
    assert {Path("card.html"), Path("mlflow/card.html")} <= before.keys()
    [entry] = json.loads(before[Path("summary.json")])["results"]
    spent = sum(
        given[0].mu ** 2 for name, given, _ in tape.recorded if name in ("added_to", "common")
    )
    entered = sum((each["mu"] or 0) ** 2 for each in entry["ledger"])
    assert 0.7 * entered < spent <= entered * (1 + 1e-9)

    names = [name for name in ODD if "user" in options or "1,000" not in name]
    for name in names if "label" not in options else names[:2]:
        write_table(ODD[name])
        tape.replayed = []
        assert published("after", monkeypatch, options) == before, name
        kinds, distances = zip(*tape.replayed, strict=True)
        trained = distances[place := kinds.index("train_once")]
        assert len(kinds) == len(tape.recorded)
        assert any(distances[:place])
        assert not (trained if measures else any(distances[place + 1 :])), name
        assert trained <= 1


def test_the_test_notices_values_that_are_read_without_noise(monkeypatch):
    options = TREES | {"public_values": True}
    tape = Tape(monkeypatch)
    write_table()
    published("before", monkeypatch, options)
    write_table(ODD["a huge number"])
    tape.replayed = []
    with pytest.raises(AssertionError):
        published("after", monkeypatch, options)
