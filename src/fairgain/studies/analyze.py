"""Analysing games that were played elsewhere. Nothing here imports a training framework."""

from pathlib import Path

from fairgain.audit.analysis import analyze
from fairgain.audit.bounds import largest_risk
from fairgain.audit.settings import AuditSettings
from fairgain.data.table import read_table
from fairgain.files import exclusive
from fairgain.game.imported import outcomes_from_table
from fairgain.privacy.guarantee import NO_GUARANTEE
from fairgain.progress import Progress
from fairgain.report.page import write_page
from fairgain.studies.given import name_of
from fairgain.studies.result import AuditResult, collect_result, describe, save_result

_UNKNOWN = (
    *("level_name", "game", "train_size", "epsilon_upper", "key"),
    *("accuracy", "sd_accuracy", "auc", "sd_auc"),
)


def analyze_file(path: Path, out: Path, settings: AuditSettings, progress: Progress) -> AuditResult:
    outcomes, users = outcomes_from_table(read_table(path))
    most_games = int((outcomes.member | outcomes.outside).sum(axis=0).max())
    names = {"dataset": name_of(str(path)), "learner": None, "level": None}
    facts = dict.fromkeys(_UNKNOWN) | {
        "games": len(outcomes.member),
        "users": len(users),
        "delta": settings.delta,
        "confidence": settings.confidence,
        "epsilon_scope": NO_GUARANTEE,
        "risk_ceiling": largest_risk(most_games, settings.delta, settings.confidence),
    }
    with exclusive(out):
        progress.note(f"Analysing {facts['games']:,} games on {len(users):,} users")
        audit = analyze(outcomes, settings, seed=0)
        notes = ["These games were played elsewhere; the bounds hold only if they are independent"]
        result = collect_result([describe(names, "none", facts, users, audit, audit)], [], notes)
        save_result(result, out)
        write_page(result.summary, result.users, out / "report.html")
    return result
