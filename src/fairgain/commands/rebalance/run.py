"""Rebalancing in one call, without DVC."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from fairgain.commands.audit.manifest import Selection
from fairgain.commands.audit.play import game_data
from fairgain.commands.audit.run import play_audit
from fairgain.commands.audit.study import Study, read_prepared
from fairgain.commands.executor import Workspace, command
from fairgain.commands.prepare import Prepared, refuse_regression
from fairgain.commands.rebalance.config import RebalanceConfig
from fairgain.commands.rebalance.result import Rebalanced, assess
from fairgain.commands.rebalance.reweigh import reweigh
from fairgain.data.dataset import Rows
from fairgain.errors import InputError
from fairgain.privacy.guarantee import GIVEN_WEIGHTS
from fairgain.release.training import FROM_DATA, secret_generator, train_once, warn_of_raw_values
from fairgain.shards.compute import ComputeConfig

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
        """Train one setting for use, on all audited users, with their weights, and on about as many
        other rows as the audit had. Each of those is in by its person's own coin.

        There is no seed: noise and batches come from the operating system's entropy.
        """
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
        users, learner_for_use = np.array(selection.rows), chosen[0].learner
        data = game_data(_by_own_coins(prepared, users), users).training
        data = replace(
            data, weights=tuple(chosen[0].weights), planned_size=len(prepared.split.base)
        )
        claim = prepared.claim(learner_for_use, study.audit)
        assert claim is not None
        declared = study.data[prepared.name].schema_file is not None
        if not declared:
            warn_of_raw_values(prepared.dataset)
        machine = ComputeConfig(device="cpu") if study.compute.scheduler else study.compute
        outside = [*FROM_DATA * (not declared), "who was audited", "the number of rows"]
        outside += ["the most rows that a person has"] * (prepared.unit == "person")
        trained = train_once(learner_for_use, data, machine)
        return cast(
            "NetworkModel", trained.for_use(prepared.dataset, claim, outside, GIVEN_WEIGHTS)
        )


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
def run_rebalance(config: RebalanceConfig, workspace: Workspace) -> RebalanceResult:
    """Audit, fit a weight for each audited user, and audit again on fresh games.

    The learners must be networks.
    """
    if config.model is not None:
        raise InputError("rebalancing takes no --model; attack it with `fairgain census`")
    prepared, study = read_prepared(config, workspace.progress)
    refuse_regression(prepared.dataset, "rebalancing")
    runner, selection, settings = play_audit(prepared, study, workspace)
    found = reweigh(prepared, selection, settings, runner.store, study, runner)
    result = assess(found, runner.store, runner.store, study, workspace.progress)
    result = replace(result, before=replace(result.before, _selections=[selection]))
    return RebalanceResult(**vars(result), _audited=(prepared, selection, study))
