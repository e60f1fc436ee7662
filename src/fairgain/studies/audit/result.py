"""The result of an audit, and its files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.audit.config import Attacking
from fairgain.files import read_csv, read_json, refuse_later_format
from fairgain.report.audit.page import write_page
from fairgain.report.audit.terminal import print_results
from fairgain.shards.store import Store
from fairgain.studies.audit.entry import GROUP, VALUE, Part
from fairgain.studies.audit.judge import judge
from fairgain.studies.audit.manifest import PlayedSetting, Selection
from fairgain.studies.audit.runs import audit_runs, select_runs
from fairgain.studies.audit.summary import AuditedLearner, AuditSummary
from fairgain.studies.doubts import about_clusters, doubts, gaps_in
from fairgain.studies.result import FORMAT, Result, provenance
from fairgain.summaries import as_json
from fairgain.tracking.runs import Experiments

_TEXT_COLUMNS = ("dataset", "learner", "defense", "attack", "user")


@dataclass(frozen=True, repr=False)
class AuditResult(Result):
    """What an audit found. It is computed from raw data and is not differentially private."""

    users: pd.DataFrame
    """A row for each setting, defense, attack and user, as in users.csv."""
    _settings: Sequence[PlayedSetting] = field(default=(), kw_only=True)
    _selections: Sequence[Selection] = field(default=(), kw_only=True)

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return not any(gate["failed"] for gate in self.summary["gates"])

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"users.csv": self.users}

    def _render(self, folder: Path) -> None:
        write_page(self.summary, self.users, folder / "report.html")

    def _runs(self, folder: Path) -> Experiments:
        store = Store(folder / "shards")
        return {
            "select": select_runs(self._selections, store),
            "": audit_runs(self._settings, store, self.summary["results"], self.users),
        }

    def _print(self, folder: Path) -> None:
        print_results(self.summary, folder)


def collect_result(
    command: str,
    parts: list[Part],
    settings: Attacking,
    data: list[dict[str, Any]],
    learners: list[AuditedLearner],
    notes: list[str],
) -> AuditResult:
    entries, tables = zip(*parts, strict=True)
    users = pd.concat(tables, ignore_index=True).astype({"level": float})
    written = as_json(entries)
    notes = [*doubts(data, written), *notes, *gaps_in(written, users), *about_clusters(written)]
    summary = AuditSummary(data, learners, notes, judge(entries, settings), list(entries))
    return AuditResult(provenance(command) | as_json(summary), users)


def load_result(folder: Path) -> AuditResult:
    summary, path = read_json(folder / "summary.json"), folder / "users.csv"
    refuse_later_format(folder, summary["format"], FORMAT)
    own = [name for name in pd.read_csv(path, nrows=0) if name.startswith((GROUP, VALUE))]
    return AuditResult(summary, read_csv(path, [*_TEXT_COLUMNS, *own]))
