"""What a census sends to MLflow. All of it comes from stored files."""

from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from fairgain.audit.census.contrasts import BLOCK
from fairgain.data.schema import Target
from fairgain.files import digest, read_csv, read_json, replacing, write_json
from fairgain.learners.tasks import Task, task_of
from fairgain.report.census.page import write_remedies
from fairgain.report.census.shown import model_name
from fairgain.report.census.wording import ESTIMATES, headline
from fairgain.shards.job import Stored
from fairgain.shards.store import Store
from fairgain.studies.audit.entry import GROUP, VALUE
from fairgain.studies.audit.manifest import PlayedSetting
from fairgain.studies.audit.result import load_result
from fairgain.studies.audit.runs import audit_runs
from fairgain.studies.census.attributes import attribute_metrics
from fairgain.studies.runs import compared, in_use, metrics_of, overall_of, remedy_of, run_name
from fairgain.tracking.runs import Content, Experiments, Run
from fairgain.tracking.view import UNFAIRNESS

CONFIRM = "confirm"
_REMEDY = "One row of a census's comparison of remedies. Its figures are estimates."
_NAMES = ("dataset", "learner", "level", "method", "defense")
_PARAMS = (*_NAMES, "models", "games", "train_size", "delta", "confidence", "epsilon_scope", "key")


@dataclass(frozen=True)
class Screened:
    """What the shards do not say: whose rows they score, and where each setting's are."""

    users: NDArray[np.str_]
    labels: NDArray[np.int64]
    stored: list[Stored]
    figures: list[dict[str, list[float]]]
    """For each setting, its models' accuracy, AUC and seconds."""
    confirmed: list[PlayedSetting]

    def save(self, folder: Path) -> None:
        figures = {
            f"{s.key}/{name}": each
            for s, own in zip(self.stored, self.figures, strict=True)
            for name, each in own.items()
        }
        with replacing(folder / "screened.npz", private=True) as path, path.open("wb") as file:
            np.savez_compressed(
                file, allow_pickle=False, users=self.users, labels=self.labels, **figures
            )
        confirmed = [each.model_dump() for each in self.confirmed]
        write_json(
            folder / "screened.json",
            {"stored": list(map(asdict, self.stored)), "confirmed": confirmed},
            private=True,
        )


def read_people(folder: Path, file: str = "people.csv") -> pd.DataFrame:
    columns = pd.read_csv(folder / file, nrows=0)
    own = [name for name in columns if name == "model" or name.startswith((GROUP, VALUE))]
    people = read_csv(folder / file, ["dataset", "learner", "method", "defense", "user", *own])
    # Earlier releases stored the simultaneous bound only under its ambiguous name.
    return people.assign(risk_overall=people["risk_certified"])


def census_experiments(folder: Path, shards: Path | None = None) -> Experiments:
    summary = read_json(folder / "summary.json")
    return {"census": census_runs(folder, shards), "remedies": _remedy_runs(summary)}


def _remedy_runs(summary: dict[str, Any]) -> list[Run]:
    """Return a run for each row of the comparison, the controls included."""
    runs, rows = [], summary.get("comparison", [])
    chart = Content(files={"remedies.html": partial(write_remedies, summary)})
    for row in rows:
        params = {name: row[name] for name in (*_NAMES, "role", "epsilon_scope", "key")}
        metrics = metrics_of(row)
        name = run_name(row | {"remedy": remedy_of(row)})
        runs.append(
            Run(name, digest(rows, params), params, metrics, lambda: chart, description=_REMEDY)
        )
    return runs


def census_runs(folder: Path, shards: Path | None) -> list[Run]:
    """Return a run for each setting and defense, and those of the confirming audit."""
    summary, manifest = read_json(folder / "summary.json"), read_json(folder / "screened.json")
    stored = {each["key"]: Stored(**each) for each in manifest["stored"]}
    settings = dict(zip(stored, summary["learners"], strict=True))
    target = (found := summary["data"][0].get("target")) and Target(**found)
    of_tokens = summary["data"][0].get("predicts_tokens", False)
    people = cache(partial(read_people, folder))

    def content(place: int, entry: dict[str, Any]) -> Content:
        own = people()[place * entry["people"] : (place + 1) * entry["people"]]
        tables = {"people.csv.gz": own.loc[:, ~own.columns.str.startswith(VALUE)]}
        if entry["defense"] != "none":
            return Content(tables=tables)
        with np.load(folder / "screened.npz") as arrays:
            steps = {
                f"model/{name}": arrays[f"{entry['key']}/{name}"]
                for name in ("accuracy", "auc", "seconds")
            }
        return Content(
            steps,
            tables,
            {
                "outcomes.parquet": partial(
                    _write_outcomes,
                    folder,
                    Store(shards or folder / "shards"),
                    stored[entry["key"]],
                    task_of(target, entry.get("tolerance"), of_tokens=of_tokens),
                )
            },
        )

    runs, holder = [], None
    for place, entry in enumerate(summary["results"]):
        params = {"stage": "screen"} | {name: entry[name] for name in _PARAMS}
        metrics, learner = metrics_of(entry), settings[entry["key"]]
        metrics |= {
            f"model_attack/{k}": v for k, v in metrics_of(entry.get("model_attack", {})).items()
        }
        strongest = metrics_of(entry.get("model_attack", {}).get("strongest", {}))
        metrics |= {f"model_attack/strongest/{name}": value for name, value in strongest.items()}
        metrics |= attribute_metrics(entry)
        params["remedy"] = remedy_of(entry)
        if model := model_name(entry):
            params["model"] = model
        if entry["level"]:
            metrics[entry["level_name"]] = entry["level"]
        if entry["unfairness_estimate"] is not None:
            metrics[UNFAIRNESS] = entry["unfairness_estimate"]
        identity, plain = digest(params, metrics), entry["defense"] == "none"
        holder = identity if plain else holder
        # The games are the confirming audit's. Stored runs are known by the other name.
        params["confirm_games"] = params.pop("games")
        runs.append(
            Run(
                run_name(entry | params),
                identity,
                in_use(learner["settings"] | params),
                metrics,
                partial(content, place, entry),
                compared(entry),
                description=f"A census. {headline(entry)}. {ESTIMATES}",
                overall=overall_of(entry) | _group_metrics(entry),
                games_of=None if plain else holder,
            )
        )
    if confirmed := [PlayedSetting.model_validate(each) for each in manifest["confirmed"]]:
        audit, store = load_result(folder / CONFIRM), Store(folder / CONFIRM / "shards")
        for run in audit_runs(confirmed, store, audit.summary["results"], audit.users):
            runs.append(_confirming(run))
    return runs


def _group_metrics(entry: dict[str, Any]) -> dict[str, float]:
    """They depend on how many settings share α, so they are no part of a run's identity."""
    metrics = metrics_of(entry.get("group_certificate") or {})
    return {f"group_certificate/{name}": value for name, value in metrics.items()}


def _confirming(run: Run) -> Run:
    """Return that run as one of the confirming stage.

    The unfairness among the worst off is not to be compared with that of everyone.
    """
    metrics = {name: value for name, value in run.metrics.items() if name != UNFAIRNESS}
    params = {"stage": "confirm", **run.params}
    return replace(run, name=f"confirm {run.name}", params=params, metrics=metrics, tags={})


def _write_outcomes(folder: Path, store: Store, stored: Stored, task: Task, path: Path) -> None:
    """Write the outcomes without a column `game`, so that `analyze` cannot take them for games."""
    with np.load(folder / "screened.npz") as arrays:
        users, labels = pa.array(arrays["users"]), arrays["labels"]
    shards = store.each(stored)
    models = (each for shard in shards for each in zip(shard.scores, shard.member, strict=True))
    tables = (
        pa.table(
            {
                "model": np.full(len(labels), number, np.int32),
                "block": np.full(len(labels), number // BLOCK, np.int32),
                "user": users,
                "member": member,
                "loss": task.array_losses(logits.astype(np.float64), labels).astype(np.float32),
                "correct": task.correct(logits, labels),
            }
        )
        for number, (logits, member) in enumerate(models)
    )
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, compression="zstd", use_dictionary=False) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
