"""The result of rebalancing a whole table."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fairgain.commands.census.result import CensusResult
from fairgain.commands.census.runs import census_experiments
from fairgain.commands.census.setup import Census, Subject
from fairgain.commands.rebalance.deploy import chosen_setting, train_weighted
from fairgain.commands.result import Result, save_result
from fairgain.report.census import remedies
from fairgain.report.rendering import linking_back, render
from fairgain.report.terminal import print_rebalanced
from fairgain.tracking.runs import Experiments

if TYPE_CHECKING:
    from fairgain.release.network import NetworkModel

VERIFY = "verify"


@dataclass(frozen=True)
class EveryoneResult(Result):
    """A weight for every person, and the census that judged them.

    It is computed from raw data and is not differentially private.
    """

    weights: pd.DataFrame
    """As in weights.csv."""
    census: CensusResult
    """The fresh census, with and without the weights."""
    _census: Census = field(repr=False)
    _weighted: list[Subject] = field(repr=False)

    @property
    def results(self) -> pd.DataFrame:
        """A row for each setting, with columns such as `before.unfairness`."""
        return pd.json_normalize(self.summary["results"], max_level=1)

    def train_model(
        self,
        level: float | None = None,
        learner: str | None = None,
        *,
        even_if_failed: bool = False,
    ) -> "NetworkModel":
        """Train one setting for use, on all the census's rows, with their weights."""
        place = chosen_setting(self.summary["results"], level, learner, even_if_failed)
        subject, census = self._weighted[place], self._census
        data = replace(census.data.training, weights=subject.weights)
        sampled = len(data.records) < len(census.prepared.dataset)
        outside = ["which rows were sampled"] * sampled
        return train_weighted(subject.learner, data, census.prepared, census.study, outside)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"weights.csv": self.weights}

    def _render(self, folder: Path) -> None:
        save_result(self.census, folder / VERIFY)
        with linking_back("../report.html", "The rebalancing"):
            self.census._render(folder / VERIFY)
        lowered = [float((pd.Series(each.weights) < 1).mean()) for each in self._weighted]
        render(
            "everyone.html",
            folder / "report.html",
            summary=self.summary,
            remedies=remedies,
            lowered=lowered,
        )

    def _runs(self, folder: Path) -> Experiments:
        return census_experiments(folder / VERIFY, folder / "shards")

    def _print(self, folder: Path) -> None:
        print_rebalanced(self.summary, folder)
