"""Rebalancing in one call, without DVC."""

import inspect
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairgain.commands.audit.manifest import Selection, Setting
from fairgain.commands.audit.request import read_request
from fairgain.commands.audit.run import played_audit, run_audit
from fairgain.commands.audit.study import Study
from fairgain.commands.audit.track import audit_runs, select_runs
from fairgain.commands.prepare import Prepared
from fairgain.commands.rebalance.result import Rebalanced, assess, save_rebalanced
from fairgain.commands.rebalance.reweigh import reweigh
from fairgain.commands.rebalance.track import fit_runs, weighted_runs
from fairgain.commands.result import refuse_other_results
from fairgain.data.given import Given
from fairgain.errors import InputError, not_found
from fairgain.progress import Progress
from fairgain.tracking.store import open_tracker

if TYPE_CHECKING:
    from fairgain.release.network import NetworkModel


@dataclass(frozen=True)
class RebalanceResult(Rebalanced):
    """It is computed from raw data and is not differentially private."""

    _audited: tuple[Prepared, Selection, Study, list[Setting]] = field(repr=False)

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

        prepared, selection, study, settings = self._audited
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
        return train_network(prepared, selection, chosen[0], study)


def run_rebalance(
    data: Given,
    *,
    passes: int | None = None,
    keep_gain: float | None = None,
    reward_budget: float | None = None,
    **options: Any,
) -> RebalanceResult:
    """Audit, fit a weight for each audited user, and audit again on fresh games.

    `options` are those of `run_audit`; the learners must be networks. `passes` is the number of
    rounds of games that correct the weights, and `keep_gain` the share of the gain to aim for.
    With `reward_budget`, the result also has the rewards that would repair the first audit.
    """
    for name in options.keys() - (known := inspect.signature(run_audit).parameters):
        raise not_found("option", name, known)
    own = {"passes": passes, "keep_gain": keep_gain, "reward_budget": reward_budget}
    progress = Progress(quiet=not options.get("progress", True))
    refuse_other_results(options.get("out"), "rebalance", "audit")
    prepared, study = read_request(options | {"data": data, "rebalance": own}, progress)
    with played_audit(prepared, study, options.get("out"), progress) as played:
        folder, runner, selection, settings = played
        found = reweigh(prepared, selection, settings, runner.store, study, runner)
        result = assess(found, runner.store, runner.store, study, progress)
        weighted = [each.after for each in found]
        if folder:
            save_rebalanced(result, folder)
        if folder and options.get("track", True):
            with open_tracker() as tracker:
                tracker.log(f"{prepared.name}/select", select_runs([selection], runner.store))
                tracker.log(f"{prepared.name}/fit", fit_runs(found, runner.store))
                tracker.log(prepared.name, audit_runs(settings, runner.store, result.before))
                verdicts = result.summary["results"]
                tracker.log(
                    prepared.name, weighted_runs(found, runner.store, result.after, verdicts)
                )
    return RebalanceResult(**vars(result), _audited=(prepared, selection, study, weighted))
