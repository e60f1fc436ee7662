from pathlib import Path

import optuna
import pytest
from support import shard_times

from fairgain.pipeline.sections import Profile
from fairgain.pipeline.stages import Pipeline
from fairgain.progress import Progress
from fairgain.shards.runner import Runner
from fairgain.studies.audit.manifest import PlayedSetting, Tuning


def pipeline(table, rates=(1e-7, 0.05, 1e-6), use_winner=False):
    study = {
        "data": {"people": {"source": str(table), "label": "income"}},
        "learners": {"small-fc": {"levels": 0.1, "settings": {"epochs": 5}}},
        "tune": {"grids": {"small-fc": {"learning_rate": rates}}, "use_winner": use_winner},
        "users": {"count": 5, "select": "random"},
        "game": {"games": 10},
        "compute": {"workers": 1},
    }
    return Pipeline("p", Profile.parse(study), Progress())


@pytest.mark.parametrize(("use_winner", "rate"), [(True, 0.05), (False, 0.01)])
def test_a_parameter_decides_whether_the_winner_plays(table, use_winner, rate):
    stages = pipeline(table, use_winner=use_winner)
    for stage in (stages.prepare, stages.tune, stages.select, stages.play):
        stage()
    assert stages._read("play", PlayedSetting)[0].options["learning_rate"] == rate
    for job in Path("results/p/shards/tune").glob("*/job.json"):
        assert '"engine": "opacus"' in job.read_text()


@pytest.mark.parametrize("killed", [False, True])
def test_an_interrupted_grid_resumes_and_a_wider_one_extends(table, monkeypatch, killed):
    stages, complete = pipeline(table), Runner.complete

    def one_trial_only(*arguments):
        if shard_times("results"):
            raise KeyboardInterrupt
        complete(*arguments)

    stages.prepare()
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "complete", one_trial_only)
        with pytest.raises(KeyboardInterrupt):
            stages.tune()
    storage = "sqlite:///" + str(Path("results/p/shards/tune/optuna.db").resolve())
    search = optuna.load_study(study_name=None, storage=storage)
    if killed:
        search.ask()  # A kill leaves a trial running.
    first = shard_times("results")
    stages.tune()
    stages.tune()
    assert len(search.get_trials(states=[optuna.trial.TrialState.COMPLETE])) == 3
    pipeline(table, rates=(1e-7, 0.05, 1e-6, 0.1)).tune()
    assert len(stages._read("tune", Tuning)[0].trials) == 4
    assert first.items() < shard_times("results").items()
    assert len(shard_times("results")) == 8
