"""The result of an audit, and its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.errors import InputError
from fairgain.files import read_csv, read_json, write_csv, write_json

FORMAT = 1
_TEXT_COLUMNS = ["dataset", "learner", "defense", "attack", "user"]


@dataclass(frozen=True)
class AuditResult:
    """What an audit found. It is computed from raw data and is not differentially private."""

    summary: dict[str, Any]
    """The content of summary.json."""
    users: pd.DataFrame
    """A row for each setting, defense, attack and user, as in users.csv."""

    @property
    def results(self) -> pd.DataFrame:
        """A row for each setting, defense and attack."""
        return pd.DataFrame(self.summary["results"])


def save_result(result: AuditResult, folder: Path) -> None:
    write_csv(folder / "users.csv", result.users)
    write_json(folder / "summary.json", result.summary)


def load_result(folder: Path) -> AuditResult:
    summary = read_json(folder / "summary.json")
    if summary["format"] > FORMAT:
        raise InputError(f"{folder} has format {summary['format']}; upgrade fairgain to read it")
    return AuditResult(summary, read_csv(folder / "users.csv", _TEXT_COLUMNS))
