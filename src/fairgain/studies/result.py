"""The result of an audit, and its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain import __version__
from fairgain.audit.analysis import Audit
from fairgain.errors import InputError
from fairgain.files import read_csv, read_json, write_csv, write_json

FORMAT = 1
_PER_USER = ("risk", "risk_certified", "gain", "gain_low", "gain_high", "d", "risk_simultaneous")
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


def describe(
    setting: dict[str, Any],
    defense: str,
    facts: dict[str, Any],
    users: list[str],
    audit: Audit,
    undefended: Audit,
) -> tuple[dict[str, Any], pd.DataFrame]:
    """One entry of summary.json, and its rows of users.csv."""
    names = setting | {"defense": defense, "attack": "loss"}
    columns = {column: getattr(audit, column) for column in _PER_USER}
    return names | facts | _findings(audit, undefended), pd.DataFrame(
        names | {"user": users} | columns
    )


def collect_result(
    parts: list[tuple[dict[str, Any], pd.DataFrame]], data: list[dict[str, Any]], notes: list[str]
) -> AuditResult:
    entries, tables = zip(*parts, strict=True)
    summary = {
        "format": FORMAT,
        "version": __version__,
        "data": data,
        "notes": notes,
        "results": list(entries),
    }
    return AuditResult(summary, pd.concat(tables, ignore_index=True).astype({"level": float}))


def save_result(result: AuditResult, folder: Path) -> None:
    write_csv(folder / "users.csv", result.users)
    write_json(folder / "summary.json", result.summary)


def load_result(folder: Path) -> AuditResult:
    summary = read_json(folder / "summary.json")
    if summary["format"] > FORMAT:
        raise InputError(f"{folder} has format {summary['format']}; upgrade fairgain to read it")
    return AuditResult(summary, read_csv(folder / "users.csv", _TEXT_COLUMNS))


def _findings(audit: Audit, undefended: Audit) -> dict[str, Any]:
    change, change_interval = audit.unfairness_change(undefended)
    interval, risk_change = audit.unfairness_interval, audit.risk - undefended.risk
    return {
        "unfairness": audit.unfairness,
        "unfairness_interval": interval and list(interval),
        "unfairness_undefined": audit.undefined,
        "leak_detected": audit.leak_detected,
        "leak_p_value": audit.leak_p_value,
        "mean_risk": float(audit.risk.mean()),
        "sd_risk": float(audit.risk.std()),
        "max_risk_simultaneous": float(audit.risk_simultaneous.max()),
        "mean_gain": float(audit.gain.mean()),
        "sd_gain": float(audit.gain.std()),
        "unfairness_change": change,
        "unfairness_change_interval": change_interval and list(change_interval),
        "mean_risk_change": float(risk_change.mean()),
        "sd_risk_change": float(risk_change.std()),
    }
