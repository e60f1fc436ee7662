"""From stored games to an audit's result. Nothing here trains."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fairgain.audit.analysis import Audit, analyze
from fairgain.audit.attacks import ATTACKS
from fairgain.audit.bounds import largest_risk
from fairgain.audit.config import AnalysisConfig
from fairgain.audit.defenses import Defense
from fairgain.game.record import GameRecord
from fairgain.privacy.guarantee import GIVEN_WEIGHTS, NO_GUARANTEE, Claimed
from fairgain.progress import Progress
from fairgain.shards.store import Store
from fairgain.studies.audit.claims import UserClaims
from fairgain.studies.audit.entry import Part, describe
from fairgain.studies.audit.manifest import PlayedSetting
from fairgain.studies.audit.result import AuditResult, collect_result
from fairgain.studies.audit.summary import AuditedLearner, Names, PlayedFacts
from fairgain.studies.usefulness import Utility


def measure(
    settings: list[PlayedSetting],
    store: Store,
    audit: AnalysisConfig,
    progress: Progress,
    *,
    guessing: bool = False,
    certificates: int = 1,
) -> AuditResult:
    """Return the audit of those stored games.

    A defense that hides nothing on some data set is skipped there, with a note. The users'
    `risk_overall` is one of so many kinds of `certificates`, which share α evenly.
    """
    asked, usable, skipped = list(map(Defense.parse, audit.defenses)), [], {}
    for setting in settings:
        obstacles = {each: each.obstacle(len(setting.data.classes) or 1) for each in asked}
        usable.append([each for each in asked if not obstacles[each]])
        for obstacle in filter(None, obstacles.values()):
            skipped[f"{setting.data.dataset}: {obstacle}, so it is skipped"] = True
    parts, analyses = [], sum(map(len, usable)) * len(audit.attacks)
    analysed = partial(analyze, settings=audit, analyses=certificates * analyses, guessing=guessing)
    with progress.task("audit", analyses) as advance:
        for setting, defenses in zip(settings, usable, strict=True):
            for part in _parts(setting, store, defenses, audit, analysed):
                parts.append(part)
                advance(1)
    data = {setting.data.dataset: setting.data.model_dump() for setting in settings}
    learners = {(each.data.dataset, each.name): _learner(each) for each in settings}
    result = collect_result(
        "audit", parts, audit, [*data.values()], [*learners.values()], [*skipped]
    )
    return replace(result, _settings=settings)


def _parts(
    setting: PlayedSetting,
    store: Store,
    defenses: list[Defense],
    audit: AnalysisConfig,
    analysed: Callable[..., Audit],
) -> Iterator[Part]:
    data, record = setting.data, setting.record(store, audit.tolerance)
    facts, claims = _facts(setting, record, audit), UserClaims.of(setting, audit)
    seed = int(setting.stored.key, 16)  # One seed for all of its defenses pairs their subsamples.
    for attack in audit.attacks:
        undefended = None
        for defense in defenses:
            seen, known = record.outcomes(defense), []
            if ATTACKS[attack].needs_reference:
                known.append(record.reference(defense, np.array(setting.reference_labels)))
            attacked = ATTACKS[attack].scores(seen, *known)
            found = analysed(attacked, seed=seed)
            undefended = undefended or found
            names = Names(data.dataset, setting.name, setting.learner.level, defense.name, attack)
            served = replace(facts, utility=facts.utility.served(defense, len(data.classes)))
            users, about = setting.users, setting.about
            yield describe(names, served, users, about, seen, attacked, found, undefended, claims)


def _learner(setting: PlayedSetting) -> AuditedLearner:
    level = setting.learner.level_name
    options = {name: value for name, value in setting.options.items() if name != level}
    return AuditedLearner(setting.data.dataset, setting.name, options)


def _facts(setting: PlayedSetting, record: GameRecord, audit: AnalysisConfig) -> PlayedFacts:
    data = setting.data
    guarantee = data.claim(setting.learner, audit)
    scope = guarantee.scope(data.mean_train_size or data.train_size) if guarantee else NO_GUARANTEE
    return PlayedFacts(
        level_name=setting.learner.level_name,
        method=setting.learner.method_name,
        game=setting.game.kind,
        games=setting.game.games,
        users=len(setting.users),
        train_size=data.train_size,
        mean_train_size=data.mean_train_size,
        delta=audit.delta,
        confidence=audit.confidence,
        claimed=Claimed.of(guarantee),
        weighted=bool(setting.weights),
        epsilon_unit=data.unit if guarantee else None,
        epsilon_scope=f"{scope} {GIVEN_WEIGHTS}" if setting.weights else scope,
        risk_ceiling=largest_risk(setting.game.games, audit.delta, audit.confidence),
        utility=_utility(setting, record),
        epsilon_declared=bool(guarantee) and setting.learner.declares,
        key=setting.stored.key,
    )


def _utility(setting: PlayedSetting, record: GameRecord) -> Utility:
    models, labels = record.models, np.array(setting.reference_labels)
    if setting.data.predicts_tokens:
        return Utility.of(models.accuracy, models.auc).of_texts(models.observed["perplexity"])
    if not (target := setting.data.target):
        return Utility.of(models.accuracy, models.auc)
    errors = models.observed["rmse"]  # NaN where nothing is held out, not even the references.
    accuracy = record.task.correct(models.reference_scores, labels).mean(axis=1) + 0 * errors
    return Utility.of(accuracy, models.auc).of_regression(target, record.task, errors)
