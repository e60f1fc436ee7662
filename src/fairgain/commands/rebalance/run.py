"""Rebalancing in one call, without DVC."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairgain.commands.audit.estimate import plan_audit
from fairgain.commands.audit.manifest import Selection
from fairgain.commands.audit.plan import read_audit
from fairgain.commands.audit.play import game_data
from fairgain.commands.audit.run import play_audit
from fairgain.commands.audit.study import Study
from fairgain.commands.census.plan import plan_of
from fairgain.commands.executor import Workspace, command
from fairgain.commands.prepare import Prepared, refuse_regression
from fairgain.commands.rebalance.config import RebalanceConfig
from fairgain.commands.rebalance.deploy import chosen_setting, train_weighted
from fairgain.commands.rebalance.everyone import census_config, read_everyone, rebalance_everyone
from fairgain.commands.rebalance.everyone_result import EveryoneResult
from fairgain.commands.rebalance.result import Rebalanced, assess
from fairgain.commands.rebalance.reweigh import reweigh
from fairgain.data.dataset import Rows
from fairgain.errors import InputError
from fairgain.progress import Progress
from fairgain.release.ledger import secret_generator

if TYPE_CHECKING:
    from fairgain.release.network import NetworkModel


@dataclass(frozen=True)
class RebalanceResult(Rebalanced):
    """A weight for each audited user, and the audits before and after.

    It is computed from raw data and is not differentially private.
    """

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
        """Train one setting for use, on all audited users, with their weights, and on about as many
        other rows as the audit had. Each of those is in by its person's own coin.

        There is no seed: noise and batches come from the operating system's entropy.
        """
        prepared, selection, study = self._audited
        place = chosen_setting(self.summary["results"], level, learner, even_if_failed)
        users, setting = np.array(selection.rows), self._found[place].after
        data = game_data(_by_own_coins(prepared, users), users).training
        data = replace(data, weights=tuple(setting.weights), planned_size=len(prepared.split.base))
        return train_weighted(setting.learner, data, prepared, study, ["who was audited"])


def _by_own_coins(prepared: Prepared, users: Rows) -> Prepared:
    """The audit's base set is cut from a seeded shuffle. One row less in the table would change
    most of it, so ε would not cover that table."""
    split, ids = prepared.split, prepared.dataset.users
    audited, person = np.isin(ids, ids[users]), pd.factorize(ids)[0]
    rate = (~audited[split.base]).sum() / (~audited).sum()
    kept = (secret_generator().random(person.max() + 1) < rate)[person]
    # Their other records stay as the audit had them: in or out.
    own = split.base[audited[split.base]]
    return replace(
        prepared, split=replace(split, base=np.append(np.flatnonzero(kept & ~audited), own))
    )


@command(RebalanceConfig)
def run_rebalance(
    config: RebalanceConfig, workspace: Workspace
) -> RebalanceResult | EveryoneResult:
    """Audit, fit a weight for each audited user, and audit again on fresh games.

    The learners must be networks. With `everyone`, censuses take the place of the audits.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_rebalance("table.csv", label="income", sigma=0.3)
        >>> lightest = result.weights.nsmallest(5, "weight")
    """
    if config.model is not None:
        raise InputError("rebalancing takes no --model; attack it with `fairgain census`")
    if config.everyone:
        return rebalance_everyone(config, workspace)
    prepared, study = read_audit(config, workspace.progress)
    refuse_regression(prepared.dataset, "rebalancing")
    runner, selection, settings = play_audit(prepared, study, workspace)
    found = reweigh(prepared, selection, settings, runner.store, study, runner)
    result = assess(found, runner.store, runner.store, study, workspace.progress)
    result = replace(result, before=replace(result.before, _selections=[selection]))
    return RebalanceResult(**vars(result), _audited=(prepared, selection, study))


def plan_rebalance(config: RebalanceConfig, progress: Progress) -> list[str]:
    if not config.everyone:
        return plan_audit(config, progress)
    lines = plan_of(read_everyone(config, progress), census_config(config), progress)
    return [
        *lines,
        f"That is one census. Fitting and verifying take about {2 * config.passes + 6} more.",
    ]
