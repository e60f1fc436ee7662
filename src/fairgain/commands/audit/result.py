"""The result of an audit, and its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.audit.config import AnalysisConfig
from fairgain.commands.audit.entry import GROUP, VALUE, Part
from fairgain.commands.audit.gates import judge, unreachable_gate
from fairgain.commands.result import FORMAT, Result, provenance
from fairgain.files import read_csv, read_json, refuse_later_format, write_csv, write_json

_TEXT_COLUMNS = ("dataset", "learner", "defense", "attack", "user")


@dataclass(frozen=True)
class AuditResult(Result):
    """What an audit found. It is computed from raw data and is not differentially private."""

    users: pd.DataFrame
    """A row for each setting, defense, attack and user, as in users.csv."""

    @property
    def passed(self) -> bool:
        """False if a gate failed."""
        return not any(gate["failed"] for gate in self.summary["gates"])


def collect_result(
    command: str,
    parts: list[Part],
    settings: AnalysisConfig,
    data: list[dict[str, Any]],
    learners: list[dict[str, Any]],
    notes: list[str],
) -> AuditResult:
    entries, tables = zip(*parts, strict=True)
    ceiling = max(entry["certified_ceiling"] for entry in entries)
    summary = {
        **provenance(command),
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
    refuse_later_format(folder, summary["format"], FORMAT)
    own = [name for name in pd.read_csv(path, nrows=0) if name.startswith((GROUP, VALUE))]
    return AuditResult(summary, read_csv(path, [*_TEXT_COLUMNS, *own]))
