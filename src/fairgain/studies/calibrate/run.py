"""From a privacy target to a level of noise, in one call."""

from functools import partial

from fairgain.data.given import source_of
from fairgain.learners.protocol import Learner
from fairgain.privacy.guarantee import Claimed
from fairgain.shards.store import Store
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.calibrate.calibration import Calibration
from fairgain.studies.calibrate.command import train_keywords
from fairgain.studies.calibrate.config import CalibrateConfig
from fairgain.studies.calibrate.result import CalibrationResult
from fairgain.studies.calibrate.risk import Ladder
from fairgain.studies.calibrate.setup import levels_around, read_calibration
from fairgain.studies.calibrate.summary import (
    CalibrationEntry,
    ConfirmingGames,
    Level,
    Risks,
    Trial,
)
from fairgain.studies.calibrate.tuning import tune
from fairgain.studies.census.runs import CONFIRM
from fairgain.studies.doubts import about_clusters, doubts
from fairgain.studies.next_command import train_command
from fairgain.studies.result import provenance
from fairgain.studies.workspace import Workspace
from fairgain.summaries import as_json


def calibrate(config: CalibrateConfig, workspace: Workspace) -> CalibrationResult:
    """Return the level that meets the target, with the levels that were tried."""
    census = read_calibration(config, workspace.progress)
    prepared, setting = census.prepared, census.settings[0]
    calibration = Calibration(census, config, workspace.runner(config))
    facts = prepared.facts().model_dump()
    workspace.begin(*(f"Note: {note}." for note in facts["notes"]))
    games: AuditResult | None = None
    tried: dict[float | None, Risks | None]
    if limit := config.max_advantage:
        learner, trials = tune(
            calibration,
            setting.learner,
            lambda each: each.within("advantage", limit, calibration.claim),
        )
        around = levels_around(learner, calibration)
        tried = {each.level: None for each in (learner, *around)}
    else:
        ladder, trials = _tuned_ladder(calibration, setting.learner)
        rung, games = ladder.confirmed(Store(workspace.folder / CONFIRM / "shards"))
        learner = ladder.rungs[rung]
        tried = {
            ladder.rungs[n].level: Risks(high, ladder.certified.get(n))
            for n, (_, high) in ladder.screened.items()
        }

    learners = [learner.at_level(level) for level in tried if level]
    baseline = learner.without_privacy()
    utilities = calibration.utilities([*learners, *filter(None, [baseline])], "accuracy")
    levels = [
        Level(
            level=each.level,
            claimed=Claimed.of(calibration.claim(each)),
            utility=utility,
            risks=tried[each.level],
        )
        for each, utility in zip(learners, utilities, strict=False)
    ]
    tuned = next((each.settings for each in trials if each.chosen), {})
    keywords = train_keywords(config, setting.name, calibration.claim(learner).advantage, tuned)
    size = len(prepared.split.base)
    entry = CalibrationEntry(
        dataset=prepared.name,
        learner=setting.name,
        method=config.method or learner.method_name,
        level_name=learner.level_name,
        chosen=next(each for each in levels if each.level == learner.level),
        delta=config.delta,
        confidence=config.confidence,
        max_advantage=config.max_advantage,
        max_risk=config.max_risk,
        epsilon_unit=prepared.unit,
        epsilon_scope=calibration.claim(learner).scope(size),
        train_size=size,
        rows=len(prepared.dataset),
        baseline=utilities[-1] if baseline else None,
        majority_accuracy=prepared.majority_accuracy(prepared.split.base),
        levels=sorted(levels, key=lambda each: -(each.claimed.epsilon_upper or 0)),
        trials=trials,
        settings=learner.model_dump(),
        train_keywords=keywords,
        train_command=train_command(source_of(config.data), keywords | {"out": "model"}),
        confirming=_confirming(games) if games else None,
    )
    facts["majority_accuracy"], written = entry.majority_accuracy, as_json(entry)
    notes = doubts([facts], [written | {"defense": "none"}])
    if games:
        notes += about_clusters(games.summary["results"])
    found = {"data": [facts], "notes": notes, "results": [written]}
    return CalibrationResult(provenance(config.name) | found, games)


def _confirming(games: AuditResult) -> ConfirmingGames:
    entry = games.summary["results"][0]
    return ConfirmingGames(entry["games"], entry["users"], entry["certified_ceiling"])


def _tuned_ladder(calibration: Calibration, start: Learner) -> tuple[Ladder, list[Trial]]:
    """Return the ladder of the best settings, and the trials.

    Settings are compared at the ε that the defaults need. Other settings carry other risks at that
    ε, so the search is then run again.
    """
    limit = calibration.config.max_risk or 0
    ladder = Ladder(calibration, start, limit)
    epsilon = calibration.claim(ladder.rungs[ladder.lowest()]).epsilon
    solved = partial(
        calibration.census.prepared.with_epsilon, epsilon=epsilon, terms=calibration.config
    )
    best, trials = tune(calibration, start, solved)
    unchanged = best.at_level(1) == start.at_level(1)
    return ladder if unchanged else Ladder(calibration, best, limit), trials
