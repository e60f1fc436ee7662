"""A trained model's folder. Its files hold nothing of the training rows but the model."""

import shutil
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.data.schema import Embedded
from fairgain.files import digest, read_json
from fairgain.outputs import CARD
from fairgain.progress import plain_console
from fairgain.release.model import CLAIM, Model
from fairgain.report import wording
from fairgain.report.train.wording import quality_lines
from fairgain.studies.result import Result
from fairgain.studies.runs import metrics_of
from fairgain.tracking.models import write_mlflow_model
from fairgain.tracking.runs import MODEL, Content, Experiments, Run

_MLFLOW = "mlflow"
_PARAMS = ("learner", "method", "level", "train_size", "delta", "epsilon_scope")


@dataclass(frozen=True, repr=False)
class TrainResult(Result):
    model: Model
    registered_as: str | None
    checks: list[str]
    """Warnings about the data. They come from raw rows, so they are printed and never saved."""

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {}

    def _render(self, folder: Path) -> None:
        model = self.model
        model._write(folder)
        libraries = [_distribution_of(model._library().split()[0])]
        if any(isinstance(column, Embedded) for column in model._schema.columns):
            libraries.append("sentence-transformers")
        if model._schema.tokens or model._schema.image_encoder:
            libraries += ["torch", "transformers"]
        files = ["model.json", model._weights_file, *model._other_files()]
        write_mlflow_model(
            folder / _MLFLOW,
            [folder / name for name in files],
            [column.name for column in model._schema.columns] or model._shape,
            model._answer_columns,
            libraries,
            _tags(self.summary["results"][0]),
        )
        shutil.copy(folder / CARD, folder / _MLFLOW)

    def _runs(self, folder: Path) -> Experiments:
        return train_experiments(folder)

    def _print(self, folder: Path) -> None:
        [entry] = self.summary["results"]
        # A level that is an ε covers the training alone, and must not pass for the model's.
        level = "" if entry["level_name"] == "epsilon" else f", {wording.level(entry)}"
        lines = [
            f"\n{entry['learner']}{level}: "
            f"ε = {wording.upper(entry['epsilon_upper'])}. {wording.meaning(entry)}",
            entry["epsilon_scope"],
        ]
        lines += quality_lines(entry)
        lines += [
            *(f"Note: {note}." for note in self.checks),
            "If you publish several models of the same people, their ε add up.",
            f"Model: {folder}. As an MLflow model: {folder / _MLFLOW}"
            + (f", registered as {self.registered_as}" if self.registered_as else ""),
            f"Its card, in plain words: {folder / CARD}",
        ]
        plain_console().print("\n".join(lines), soft_wrap=True)


@cache
def _distribution_of(library: str) -> str:
    """Return what pip calls it. Finding that reads every installed package's list of files."""
    return packages_distributions()[library][0]


def train_experiments(folder: Path) -> Experiments:
    summary = read_json(folder / "summary.json")
    [entry], [facts] = summary["results"], summary["data"]
    params = entry["settings"] | facts | {name: entry[name] for name in _PARAMS}
    content = partial(Content, files={MODEL: partial(shutil.copytree, folder / _MLFLOW)})
    identity = digest((folder / _MLFLOW / "MLmodel").read_text(encoding="utf-8"))
    epsilon = wording.upper(entry["epsilon_upper"])
    name = f"ε={epsilon} {entry['learner']} {facts['dataset']}"
    what = f"A model for use: {entry['learner']} on {facts['dataset']}, with ε = {epsilon}."
    about = " ".join(filter(None, [what, wording.meaning(entry), entry["epsilon_scope"]]))
    run = Run(name, identity, params, metrics_of(entry), content, _tags(entry), description=about)
    return {"train": [run]}


def _tags(entry: dict[str, Any]) -> dict[str, str]:
    return {key: str(entry[key]) for key in (*CLAIM, "delta", "epsilon_unit")}
