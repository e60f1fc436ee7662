"""The result of a group audit, and its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.commands.result import Result
from fairgain.files import write_csv, write_json
from fairgain.report.groups import write_groups_page


@dataclass(frozen=True)
class GroupResult(Result):
    """What a group audit found. It is computed from raw data and is not differentially private."""

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each method and group, as in groups.csv."""
        return _by_group(self.summary["results"], "method")

    @property
    def sweeps(self) -> pd.DataFrame:
        """A row for each swept value, method and group, as in sweeps.csv."""
        return _by_group(
            self.summary["sweeps"],
            "setting",
            "value",
            "method",
            "epsilon_upper",
            "equal_opportunity_gap",
        )


def _by_group(entries: list[dict[str, Any]], *names: str) -> pd.DataFrame:
    return pd.DataFrame(
        {name: entry[name] for name in names}
        | {"group": title}
        | {key: value for key, value in group.items() if not key.endswith("_by_epoch")}
        for entry in entries
        for title, group in entry["groups"].items()
    )


def save_groups(result: GroupResult, out: Path) -> None:
    write_csv(out / "groups.csv", result.groups)
    if result.summary["sweeps"]:
        write_csv(out / "sweeps.csv", result.sweeps)
    else:
        (out / "sweeps.csv").unlink(missing_ok=True)
    write_json(out / "summary.json", result.summary)
    write_groups_page(result.summary, out / "report.html")
