"""From stored games to an audit's result. Nothing here trains."""

from typing import Any

import numpy as np
import pandas as pd

from fairgain import __version__
from fairgain.audit.analysis import Audit, analyze
from fairgain.audit.bounds import largest_risk
from fairgain.audit.defenses import Defense
from fairgain.audit.settings import AuditSettings
from fairgain.game.record import GameRecord
from fairgain.privacy.guarantee import NO_GUARANTEE
from fairgain.progress import Progress
from fairgain.runs.store import Store
from fairgain.studies.manifest import Setting
from fairgain.studies.result import FORMAT, AuditResult

_PER_USER = ("risk", "risk_certified", "gain", "gain_low", "gain_high", "d", "risk_simultaneous")


def game_record(setting: Setting, store: Store) -> GameRecord:
    users, labels = np.array(setting.users), np.array(setting.labels)
    return GameRecord(store.load(setting.stored), setting.game, users, labels)


def measure(
    settings: list[Setting], store: Store, audit: AuditSettings, progress: Progress
) -> AuditResult:
    """A defense that hides nothing on some data set is skipped there, with a note."""
    entries, tables, skipped = [], [], {}
    with progress.task("audit", len(settings) * len(audit.defenses)) as advance:
        for setting in settings:
            record = game_record(setting, store)
            audits: dict[str, Audit] = {}
            for name in audit.defenses:
                defense = Defense.parse(name)
                if obstacle := defense.obstacle(len(setting.data.classes)):
                    skipped[f"{setting.data.dataset}: {obstacle}, so it is skipped"] = True
                else:
                    # One seed for all of a setting's defenses pairs their subsamples.
                    seed = int(setting.stored.key, 16)
                    audits[name] = found = analyze(record.outcomes(defense), audit, seed=seed)
                    names = _names(setting, name)
                    facts = _facts(setting, record, audit)
                    entries.append(names | facts | _findings(found, audits["none"]))
                    columns = {column: getattr(found, column) for column in _PER_USER}
                    tables.append(pd.DataFrame(names | {"user": setting.users} | columns))
                advance(1)
    for note in skipped:
        progress.note(f"Note: {note}.")
    data = {setting.data.dataset: setting.data.model_dump() for setting in settings}
    summary = {
        "format": FORMAT,
        "version": __version__,
        "data": list(data.values()),
        "notes": list(skipped),
        "results": entries,
    }
    return AuditResult(summary, pd.concat(tables, ignore_index=True).astype({"level": float}))


def _names(setting: Setting, defense: str) -> dict[str, Any]:
    return {
        "dataset": setting.data.dataset,
        "learner": setting.name,
        "level": setting.learner.level,
        "defense": defense,
        "attack": "loss",
    }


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


def _findings(audit: Audit, undefended: Audit) -> dict[str, Any]:
    change, change_interval = audit.unfairness_change(undefended)
    interval, risk_change = audit.unfairness_interval, audit.risk - undefended.risk
    return {
        "unfairness": audit.unfairness,
        "unfairness_interval": interval and list(interval),
        "unfairness_undefined": audit.undefined,
        "leak_detected": audit.leak_detected,
        "leak_p_value": audit.leak_p_value,
        "mean_risk": float(audit.risk.mean()),
        "sd_risk": float(audit.risk.std()),
        "max_risk_simultaneous": float(audit.risk_simultaneous.max()),
        "mean_gain": float(audit.gain.mean()),
        "sd_gain": float(audit.gain.std()),
        "unfairness_change": change,
        "unfairness_change_interval": change_interval and list(change_interval),
        "mean_risk_change": float(risk_change.mean()),
        "sd_risk_change": float(risk_change.std()),
    }
