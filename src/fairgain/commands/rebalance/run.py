"""Rebalancing in one call, without DVC."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairgain.commands.audit.manifest import Selection
from fairgain.commands.audit.play import game_data
from fairgain.commands.audit.run import play_audit
from fairgain.commands.audit.study import Study, read_prepared
from fairgain.commands.executor import Workspace, command
from fairgain.commands.prepare import Prepared
from fairgain.commands.rebalance.config import RebalanceConfig
from fairgain.commands.rebalance.result import Rebalanced, assess
from fairgain.commands.rebalance.reweigh import reweigh
from fairgain.errors import InputError

if TYPE_CHECKING:
    from fairgain.release.network import NetworkModel


@dataclass(frozen=True)
class RebalanceResult(Rebalanced):
    """It is computed from raw data and is not differentially private."""

    _audited: tuple[Prepared, Selection, Study] = field(repr=False)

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
        """Train one setting for use, on its base set and all audited users, with their weights.

        There is no seed: noise and batches come from the operating system's entropy.
        """
        from fairgain.release.network import train_network

        prepared, selection, study = self._audited
        settings = [each.after for each in self._found]
        chosen = [
            each
            for each in settings
            if level in (None, each.learner.level) and learner in (None, each.name)
        ]
        if len(chosen) != 1:
            known = "; ".join(f"{each.name} at {each.learner.level:g}" for each in settings)
            raise InputError(f"name the level, and if need be the learner, of one of: {known}")
        failures = self.summary["results"][settings.index(chosen[0])]["failures"]
        if failures and not even_if_failed:
            raise InputError(
                f"this rebalancing failed: {'; '.join(failures)}; "
                "pass even_if_failed=True to train with its weights anyway"
            )
        data = game_data(prepared, np.array(selection.rows)).training
        data = replace(data, weights=tuple(chosen[0].weights))
        claim = chosen[0].learner.guarantee(data.size, study.audit.delta, prepared.rows_per_unit)
        assert claim is not None
        return train_network(
            chosen[0].learner, data, prepared.dataset.classes, claim, study.compute
        )


@command(RebalanceConfig)
def run_rebalance(config: RebalanceConfig, workspace: Workspace) -> RebalanceResult:
    """Audit, fit a weight for each audited user, and audit again on fresh games.

    The learners must be networks.
    """
    prepared, study = read_prepared(config, workspace.progress)
    runner, selection, settings = play_audit(prepared, study, workspace)
    found = reweigh(prepared, selection, settings, runner.store, study, runner)
    result = assess(found, runner.store, runner.store, study, workspace.progress)
    result = replace(result, before=replace(result.before, _selections=[selection]))
    return RebalanceResult(**vars(result), _audited=(prepared, selection, study))
