"""What the stages `tune` and `compare` send to MLflow."""

from dataclasses import replace

from fairgain.shards.store import Store
from fairgain.studies.audit.manifest import Comparison, Tuning
from fairgain.studies.runs import NAMES, metrics_of, models_run
from fairgain.tracking.runs import Run


def tune_runs(tunings: list[Tuning], store: Store) -> list[Run]:
    runs = []
    for tuning in tunings:
        for trial in tuning.trials:
            # The values come first, as the UI cuts names off.
            point = f"{', '.join(map(str, trial.point.values()))} ({', '.join(trial.point)})"
            names = {"dataset": tuning.dataset, "learner": tuning.learner, "level": tuning.level}
            best = trial == tuning.winner
            run = models_run(
                f"{point} {tuning.learner} {tuning.dataset}",
                "A point of an Optuna grid, scored on validation rows.",
                names | trial.point,
                {f"validation_{tuning.metric}": trial.score},
                trial.stored,
                store,
            )
            # Another grid can have another winner.
            runs.append(replace(run, overall={"best": float(best)}))
    return runs


def compare_runs(comparisons: list[Comparison], store: Store) -> list[Run]:
    runs = []
    for each in comparisons:
        metrics = each.model_dump(exclude={"stored"})
        params = {name: metrics.pop(name) for name in (*NAMES[:3], "level_name", "user", "games")}
        name = f"{each.learner} {each.dataset}"
        about = "One user's risk in both of the paper's games."
        run = models_run(name, about, params, metrics_of(metrics), each.stored, store)
        runs.append(replace(run, about_one_person=True))
    return runs
