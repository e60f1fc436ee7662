import re
from pathlib import Path

import pytest
from support import TINY, shard_times

import fairgain
from fairgain.learners import timing
from fairgain.progress import Progress
from fairgain.studies.audit.config import AuditConfig
from fairgain.studies.audit.estimate import plan_audit


def plan(table, **options):
    options = {"data": table, "label": "income", "out": "out", "track": False, **TINY, **options}
    return "\n".join(plan_audit(AuditConfig.parse(options), Progress(quiet=True)))


def test_the_plan_writes_nothing_and_foresees_models_and_disk(table):
    options = {"games": 400, "users": 100, "learner": ["small-fc", "dpboost"], "budget": 5}
    text = plan(table, **options)
    assert not Path("out").exists()
    assert "Models to train: 810," in text
    assert "largest risk that 400 games can show is about 3.98" in text
    assert re.search(r"Time: about \d+:\d\d:\d\d\nMemory: about \d\.\d GB", text)
    fairgain.run_audit(table, label="income", out="out", track=False, **{**TINY, **options})
    stored = sum(path.stat().st_size for path in shard_times("out")) / 1e6
    assert float(re.search(r"Disk: about (\S+) MB", text)[1]) == pytest.approx(stored, abs=0.1)
    assert "Models to train: 200," in plan(table, **{**options, "games": 500})
    assert "Models to train: 0," in plan(table, **options)


def test_extrapolation_separates_fixed_costs_from_those_of_a_round(monkeypatch):
    clock = [0.0]

    def fit(rounds):
        clock[0] += (0 if clock[0] else 7) + 0.1 + 0.02 * rounds

    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock[0])
    found = timing.time_by_rounds(fit, 500)
    assert (found.seconds, found.warm_up_seconds) == pytest.approx((10.1, 7))
