"""The result of a census."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from fairgain.report.audit.page import CONFIRMED
from fairgain.report.census.page import write_census_page
from fairgain.report.census.terminal import print_census
from fairgain.report.rendering import linking_back
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.census.earlier import EARLIER
from fairgain.studies.census.runs import CONFIRM, Screened, census_experiments
from fairgain.studies.result import Result, save_result
from fairgain.tracking.runs import Experiments


@dataclass(frozen=True, repr=False)
class CensusResult(Result):
    """What a census found. It is computed from raw data and is not differentially private."""

    people: pd.DataFrame
    """A row for each setting, defense and person, the most exposed first, as in people.csv."""
    confirmation: AuditResult | None
    """The audit of the people who were confirmed, if any were."""
    attack: pd.DataFrame
    """With a trained model, a row for each setting, defense and record, as in attack.csv."""
    _screened: Screened
    _earlier: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The people of the summary's `earlier` settings."""
    _thumbnails: list[dict[str, str]] = field(default_factory=list)
    """For each entry, the pictures of its most exposed; only with --show-values."""

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return not any(gate["failed"] for gate in self.summary["gates"])

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"people.csv": self.people, "attack.csv": self.attack, EARLIER: self._earlier}

    def _render(self, folder: Path) -> None:
        self._screened.save(folder)
        save_confirmation(self.confirmation, folder)
        page = folder / "report.html"
        write_census_page(self.summary, self.people, self._earlier, page, self._thumbnails)

    def _runs(self, folder: Path) -> Experiments:
        return census_experiments(folder)

    def _print(self, folder: Path) -> None:
        print_census(self.summary, self.people, folder)


def save_confirmation(audit: AuditResult | None, folder: Path) -> None:
    if audit:
        save_result(audit, folder / CONFIRM)
        with linking_back("../report.html", CONFIRMED):
            audit._render(folder / CONFIRM)
