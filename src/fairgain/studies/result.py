"""The result of an audit, and its files."""

import platform
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain import __version__
from fairgain.audit.settings import AuditSettings
from fairgain.errors import InputError
from fairgain.files import read_csv, read_json, write_csv, write_json
from fairgain.studies.entry import GROUP, VALUE, Part
from fairgain.studies.gates import judge, unreachable_gate

FORMAT = 1
_TEXT_COLUMNS = ("dataset", "learner", "defense", "attack", "user")
_LIBRARIES = ("numpy", "scipy", "torch", "opacus", "pytorch-lightning", "scikit-learn")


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

    @property
    def passed(self) -> bool:
        """False if a gate failed."""
        return not any(gate["failed"] for gate in self.summary["gates"])


def collect_result(
    parts: list[Part],
    settings: AuditSettings,
    data: list[dict[str, Any]],
    learners: list[dict[str, Any]],
    notes: list[str],
) -> AuditResult:
    entries, tables = zip(*parts, strict=True)
    ceiling = max(entry["certified_ceiling"] for entry in entries)
    summary = {
        **provenance(),
        "data": data,
        "learners": learners,
        "notes": notes + unreachable_gate(settings, ceiling),
        "gates": judge(entries, settings),
        "results": list(entries),
    }
    return AuditResult(summary, pd.concat(tables, ignore_index=True).astype({"level": float}))


def save_result(result: AuditResult, folder: Path) -> None:
    write_csv(folder / "users.csv", result.users)
    write_json(folder / "summary.json", result.summary)


def load_result(folder: Path) -> AuditResult:
    summary, path = read_json(folder / "summary.json"), folder / "users.csv"
    if summary["format"] > FORMAT:
        raise InputError(f"{folder} has format {summary['format']}; upgrade fairgain to read it")
    own = [name for name in pd.read_csv(path, nrows=0) if name.startswith((GROUP, VALUE))]
    return AuditResult(summary, read_csv(path, [*_TEXT_COLUMNS, *own]))


def provenance() -> dict[str, Any]:
    """How every summary.json starts."""
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return {"format": FORMAT, "version": __version__, "libraries": versions}
