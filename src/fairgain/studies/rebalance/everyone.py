"""Rebalancing a whole table: weights from one census, judged by a fresh one."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairgain.arrays import Floats
from fairgain.audit.verdict import MOST_LOST, compare
from fairgain.errors import InputError
from fairgain.progress import Progress
from fairgain.report.census.shown import by_entry
from fairgain.report.entries import SETTING
from fairgain.shards.runner import Runner
from fairgain.studies.audit.config import AuditConfig
from fairgain.studies.audit.study import stated_learners
from fairgain.studies.census.compare import Screen
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.plan import describe_census
from fairgain.studies.census.result import CensusResult
from fairgain.studies.census.run import screen, take_census
from fairgain.studies.census.setup import Census, controls_for, read_census
from fairgain.studies.config import Fitting
from fairgain.studies.prepare import refuse_regression
from fairgain.studies.rebalance.config import RebalanceConfig
from fairgain.studies.rebalance.everyone_result import VERIFY, EveryoneResult
from fairgain.studies.rebalance.losers import losers
from fairgain.studies.rebalance.result import own_claims
from fairgain.studies.rebalance.summary import RebalanceEntry
from fairgain.studies.setting import Setting
from fairgain.studies.workspace import Workspace
from fairgain.summaries import as_json

_GUARD_SHARE = 0.7
"""Of the utility that a result may lose, the fit allows itself this. The rest is for chance."""
_MOST_RETREATS = 2
_OF_GAMES = {"count", "select", "ids", "games", "kind", "attacks", "canaries"}


def census_config(config: RebalanceConfig) -> CensusConfig:
    unused = {each.keyword for each in AuditConfig.options() if each.name in _OF_GAMES}
    shared = {each.keyword for each in CensusConfig.options()} - unused
    given = {key: value for key, value in config.keywords.items() if key in shared}
    return CensusConfig.parse(given | {"confirm": 0})


def read_everyone(config: RebalanceConfig, progress: Progress) -> Census:
    census = read_census(census_config(config), progress, stated_learners)
    refuse_regression(census.prepared.dataset, "rebalancing")
    for each in census.settings:
        if obstacle := each.learner.obstacle_to_weights():
            raise InputError(f"{each.name} cannot be rebalanced: {obstacle}")
    for option in config.options():
        if option.name in _OF_GAMES & config.model_fields_set:
            progress.note(f"Note: --everyone plays no games, so {option.keyword} has no effect.")
    return census


def rebalance_everyone(config: RebalanceConfig, workspace: Workspace) -> EveryoneResult:
    census, runner = read_everyone(config, workspace.progress), workspace.runner(config)
    workspace.begin(*describe_census(census))
    undefended = census.study.audit.model_copy(update={"defenses": ("none",)})
    fitting = replace(census, study=census.study.model_copy(update={"audit": undefended}))
    weighted = [
        replace(setting, weights=tuple(fit(fitting, setting, plain, config, runner).tolist()))
        for setting, plain in zip(census.settings, screen(fitting, runner), strict=True)
    ]
    settings = [*census.settings, *weighted]
    controls = controls_for(census.settings, settings)
    fresh = replace(census, settings=settings, controls=controls, purpose=VERIFY)
    found = take_census(fresh, runner, workspace.folder / VERIFY, [], compares=True)
    entries, tables = zip(*(_judged(census, each, found) for each in weighted), strict=True)
    own = {"command": config.name, "everyone": True, "results": as_json(entries)}
    own["rebalance"] = config.part(Fitting).model_dump()
    weights = pd.concat(tables, ignore_index=True)
    return EveryoneResult(found.summary | own, weights, found, census, weighted)


def fit(census: Census, setting: Setting, first: Screen, config: Fitting, runner: Runner) -> Floats:
    """Return a weight for each screened row.

    Each pass screens its weights beside plain training on new draws, which sharpens the estimates
    and shows the cost in utility. Weights that cost too much make the next ones remove less. The
    last that kept the guards are taken; if none did, everyone keeps their full weight.
    """
    from fairgain.audit.census.weights import choose_weights

    chosen = full = np.ones(len(census.data.training.records))
    person = np.arange(len(full)) if census.data.person is None else census.data.person
    history, most_removed = [(full, first.people[0].separations)], 1.0
    for number in range(1, config.passes + _MOST_RETREATS + 2):
        weights = choose_weights(history, person, config.keep_gain, most_removed)
        if (weights == 1).all():
            break
        pair = [setting, replace(setting, weights=tuple(weights.tolist()))]
        plain, found = screen(replace(census, settings=pair, purpose=f"fit{number}"), runner)
        history += [(full, plain.people[0].separations), (weights, found.people[0].separations)]
        cost = max(_lost(plain, found, name) / most for name, most in MOST_LOST.items())
        if cost > _GUARD_SHARE:
            most_removed = (1 - weights.mean()) * 0.8 * _GUARD_SHARE / cost
            continue
        chosen = weights
        if number > config.passes:
            break
    return chosen


def _lost(plain: Screen, found: Screen, name: str) -> float:
    return float(np.nan_to_num(np.subtract(plain.figures[name], found.figures[name])).mean())


def _judged(
    census: Census, weighted: Setting, found: CensusResult
) -> tuple[RebalanceEntry, pd.DataFrame]:
    entries, audit = found.summary["results"], census.study.audit
    rows = {each["key"]: each for each in found.summary["comparison"] if each["defense"] == "none"}
    (was, old), (now, new) = (
        (entry | {"unfairness": rows[entry["key"]]["unfairness_estimate"]}, people)
        for entry, people in zip(entries, by_entry(entries, found.people), strict=True)
        if (entry["learner"], entry["level"], entry["defense"])
        == (weighted.name, weighted.level, "none")
    )
    paired = None
    if rows[was["key"]]["role"] == "plain":
        paired = rows[now["key"]]["unfairness_estimate_change_interval"]
    verdict = compare(was, now | {"paired_interval": paired}, 0)
    first, second = (_with_errors(each, audit.confidence) for each in (old, new))
    entry = RebalanceEntry.of(was, now, verdict, losers(first, second, audit.alpha))

    users = census.prepared.dataset.users[census.prepared.split.base]
    table = pd.DataFrame(
        {name: was[name] for name in SETTING}
        | {"user": users}
        | own_claims(weighted.weights, weighted.learner, census.prepared.facts(), audit)
    )
    table = table.drop_duplicates("user" if census.prepared.unit == "person" else None)
    return entry, table.assign(success=verdict.success)


def _with_errors(people: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Return each person's figures with their standard errors.

    A gain moves by at most the normal density's peak times its separation.
    """
    table = people.set_index("user").sort_index()
    error = (table["separation_high"] - table["separation"]) / ndtri((1 + confidence) / 2)
    own = table[["risk_estimate", "gain_estimate", "separation"]].set_axis(
        ["risk", "gain", "separation"], axis=1
    )
    return own.assign(separation_error=error, gain_error=error / (2 * np.pi) ** 0.5)
