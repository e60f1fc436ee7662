"""The result of a calibration."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fairgain.progress import plain_console
from fairgain.report.calibrate.page import cautions, findings, write_calibration_page
from fairgain.report.terminal import noted, print_lines
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.census.result import save_confirmation
from fairgain.studies.result import Result
from fairgain.studies.runs import metrics_of, run_of
from fairgain.tracking.runs import Experiments


@dataclass(frozen=True, repr=False)
class CalibrationResult(Result):
    """The noise that meets a target, and the levels that were tried.

    It is computed from raw data and is not differentially private.
    """

    confirmation: AuditResult | None
    """For a target on risk, the audit of the worst off at the chosen level."""

    @property
    def levels(self) -> pd.DataFrame:
        """A row for each level that was tried, the least noise first, as in levels.csv."""
        return pd.DataFrame(self.summary["results"][0]["levels"])

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"levels.csv": self.levels}

    def _render(self, folder: Path) -> None:
        save_confirmation(self.confirmation, folder)
        write_calibration_page(self.summary, folder / "report.html")

    def _runs(self, folder: Path) -> Experiments:
        """Return a run for each level and each trial."""
        [entry], runs = self.summary["results"], []
        shared = ("dataset", "learner", "method", "max_advantage", "max_risk", "epsilon_scope")
        for kind, own in (("level", entry["levels"]), ("trial", entry["trials"])):
            for each in own:
                params = (
                    entry["settings"] | each.get("settings", {}) | {k: entry[k] for k in shared}
                )
                chosen = each.get("chosen", each["level"] == entry["level"])
                params |= {entry["level_name"]: each["level"], "kind": kind, "chosen": chosen}
                name = f"{kind} {entry['level_name']}={each['level']:g}"
                name = f"chosen {name}" if chosen else name
                runs.append(run_of(name, f"A {kind} of a calibration.", params, metrics_of(each)))
        return {"calibrate": runs}

    def _print(self, folder: Path) -> None:
        [entry] = self.summary["results"]
        print_lines(folder, "", *findings(entry), *noted(self.summary), *cautions(entry))
        plain_console().print(f"\nTo train it:\n{entry['train_command']}", soft_wrap=True)
