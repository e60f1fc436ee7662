"""The result of rebalancing a whole table."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fairgain.report.rebalance.page import Lowered, write_rebalance_page
from fairgain.studies.census.result import CensusResult
from fairgain.studies.census.runs import census_experiments
from fairgain.studies.census.setup import Census
from fairgain.studies.rebalance.deploy import train_weighted
from fairgain.studies.rebalance.weighted import Weighted, save_part
from fairgain.studies.setting import Setting
from fairgain.tracking.runs import Experiments

if TYPE_CHECKING:
    from fairgain.release.network import NetworkModel

VERIFY = "verify"


@dataclass(frozen=True, repr=False)
class EveryoneResult(Weighted):
    """A weight for every person, and the census that judged them.

    It is computed from raw data and is not differentially private.
    """

    census: CensusResult
    """The fresh census, with and without the weights."""
    _census: Census
    _weighted: list[Setting]

    def _train(self, place: int) -> "NetworkModel":
        """Train on all the census's rows."""
        setting, census = self._weighted[place], self._census
        data = replace(census.data.training, weights=setting.weights)
        sampled = len(data.records) < len(census.prepared.dataset)
        outside = ["which rows were sampled"] if sampled else []
        return train_weighted(setting.learner, data, census.prepared, census.study, outside)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"weights.csv": self.weights}

    def _render(self, folder: Path) -> None:
        save_part(self.census, folder / VERIFY)
        lowered = [Lowered(float((pd.Series(each.weights) < 1).mean())) for each in self._weighted]
        write_rebalance_page(self.summary, lowered, folder / "report.html")

    def _runs(self, folder: Path) -> Experiments:
        return census_experiments(folder / VERIFY, folder / "shards")
