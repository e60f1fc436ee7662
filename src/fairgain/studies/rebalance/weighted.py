"""What the results of both kinds of rebalancing share."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fairgain.errors import InputError
from fairgain.report.rebalance.terminal import print_rebalanced
from fairgain.report.rendering import linking_back
from fairgain.studies.result import Result, save_result

if TYPE_CHECKING:
    from fairgain.release.network import NetworkModel


@dataclass(frozen=True, repr=False)
class Weighted(Result):
    weights: pd.DataFrame
    """A row for each setting and person, as in weights.csv."""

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
        """Train one setting for use, with its weights.

        There is no seed: noise and batches come from the operating system's entropy.
        """
        entries = self.summary["results"]
        places = [
            place
            for place, each in enumerate(entries)
            if level in (None, each["level"]) and learner in (None, each["learner"])
        ]
        if len(places) != 1:
            known = "; ".join(f"{each['learner']} at {each['level']:g}" for each in entries)
            raise InputError(f"name the level, and if need be the learner, of one of: {known}")
        if (failures := entries[places[0]]["failures"]) and not even_if_failed:
            raise InputError(
                f"this rebalancing failed: {'; '.join(failures)}; "
                "pass even_if_failed=True to train with its weights anyway"
            )
        return self._train(places[0])

    @abstractmethod
    def _train(self, place: int) -> "NetworkModel":
        """Train the setting at that place among the results."""

    def _print(self, folder: Path) -> None:
        print_rebalanced(self.summary, folder)


def save_part(result: Result, folder: Path) -> None:
    """Save an audit or a census in a folder of the rebalancing, with a page that links back."""
    save_result(result, folder)
    with linking_back("../report.html", "The rebalancing"):
        result._render(folder)
