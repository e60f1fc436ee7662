"""From stored games to an audit's result. Nothing here trains."""

from typing import Any

import numpy as np

from fairgain.audit.analysis import Audit, analyze
from fairgain.audit.bounds import largest_risk
from fairgain.audit.defenses import Defense
from fairgain.audit.settings import AuditSettings
from fairgain.game.record import GameRecord
from fairgain.privacy.guarantee import NO_GUARANTEE
from fairgain.progress import Progress
from fairgain.runs.store import Store
from fairgain.studies.manifest import Setting
from fairgain.studies.result import AuditResult, collect_result, describe


def game_record(setting: Setting, store: Store) -> GameRecord:
    users, labels = np.array(setting.users), np.array(setting.labels)
    return GameRecord(store.load(setting.stored), setting.game, users, labels)


def measure(
    settings: list[Setting], store: Store, audit: AuditSettings, progress: Progress
) -> AuditResult:
    """A defense that hides nothing on some data set is skipped there, with a note."""
    parts, skipped = [], {}
    with progress.task("audit", len(settings) * len(audit.defenses)) as advance:
        for setting in settings:
            record = game_record(setting, store)
            names = {
                "dataset": setting.data.dataset,
                "learner": setting.name,
                "level": setting.learner.level,
            }
            facts = _facts(setting, record, audit)
            audits: dict[str, Audit] = {}
            for name in audit.defenses:
                defense = Defense.parse(name)
                if obstacle := defense.obstacle(len(setting.data.classes)):
                    skipped[f"{setting.data.dataset}: {obstacle}, so it is skipped"] = True
                else:
                    # One seed for all of a setting's defenses pairs their subsamples.
                    seed = int(setting.stored.key, 16)
                    audits[name] = found = analyze(record.outcomes(defense), audit, seed=seed)
                    parts.append(describe(names, name, facts, setting.users, found, audits["none"]))
                advance(1)
    for note in skipped:
        progress.note(f"Note: {note}.")
    data = {setting.data.dataset: setting.data.model_dump() for setting in settings}
    return collect_result(parts, list(data.values()), list(skipped))


def _facts(setting: Setting, record: GameRecord, audit: AuditSettings) -> dict[str, Any]:
    guarantee = setting.learner.guarantee(setting.data.train_size, audit.delta)
    accuracy, auc = record.models.accuracy, record.models.auc
    return {
        "level_name": setting.learner.level_name,
        "game": setting.game.kind,
        "games": setting.game.games,
        "users": len(setting.users),
        "train_size": setting.data.train_size,
        "delta": audit.delta,
        "confidence": audit.confidence,
        "epsilon_upper": guarantee and guarantee.epsilon,
        "epsilon_scope": guarantee.scope(setting.data.train_size) if guarantee else NO_GUARANTEE,
        "risk_ceiling": largest_risk(setting.game.games, audit.delta, audit.confidence),
        "accuracy": float(accuracy.mean()),
        "sd_accuracy": float(accuracy.std()),
        "auc": None if np.isnan(auc).any() else float(auc.mean()),
        "sd_auc": None if np.isnan(auc).any() else float(auc.std()),
        "key": setting.stored.key,
    }
