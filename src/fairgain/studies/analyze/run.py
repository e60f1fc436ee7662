"""Analysing games that were played elsewhere. Nothing here imports a training framework."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fairgain.audit.analysis import analyze
from fairgain.audit.attacks import ATTACKS, second_fold
from fairgain.audit.bounds import largest_risk
from fairgain.audit.gaussian import separation
from fairgain.audit.outcomes import Outcomes
from fairgain.audit.risk import ThresholdAttack, as_sides
from fairgain.data.config import TableOptions
from fairgain.data.given import name_of, source_of
from fairgain.data.tables.table import read_table
from fairgain.errors import InputError
from fairgain.game.imported import outcomes_from_table
from fairgain.studies.analyze.config import AnalyzeConfig
from fairgain.studies.audit.entry import describe
from fairgain.studies.audit.result import AuditResult, collect_result
from fairgain.studies.audit.summary import ImportedFacts, Names
from fairgain.studies.limits import MARGIN, Evidence, hardest_limit, refuse_unreachable_unfairness
from fairgain.studies.workspace import Workspace

_ELSEWHERE = "These games were played elsewhere; the bounds hold only if they are independent"
_WRONG_WAY = 0.1
"""A mean separation this far below 0 is worth a warning."""


def analyze_outcomes(config: AnalyzeConfig, workspace: Workspace) -> AuditResult:
    """Return the audit of a table of outcomes."""
    for name in config.attacks:
        if ATTACKS[name].needs_reference:
            raise InputError(
                f"{name} needs scores on reference records, which outcomes lack; use lira"
            )
    path = Path(source_of(config.data))
    table = read_table(path, config.part(TableOptions))
    outcomes, users = outcomes_from_table(table, config.decimal)
    _refuse_unreachable_gates(outcomes, config)
    most_games = int((outcomes.member | outcomes.outside).sum(axis=0).max())
    facts = ImportedFacts(
        games=len(outcomes.member),
        users=len(users),
        delta=config.delta,
        confidence=config.confidence,
        risk_ceiling=largest_risk(most_games, config.delta, config.confidence),
    )
    workspace.begin(f"Analysing {facts.games:,} games on {len(users):,} users")
    seen, parts = _as_log_odds(outcomes), []
    notes = [*table.notes, _ELSEWHERE]
    if np.nansum(separation(seen).clip(-100, 100)) < -_WRONG_WAY * len(users):
        notes.append("Members have the higher losses, which hides a leak; check their sign")
    for name in config.attacks:
        attacked = ATTACKS[name].scores(seen if ATTACKS[name].fitted else outcomes)
        _check_folds(attacked, users)
        audit = analyze(attacked, config, seed=0, analyses=len(config.attacks))
        names = Names(name_of(str(path)), learner=None, level=None, defense="none", attack=name)
        parts.append(describe(names, facts, users, {}, seen, attacked, audit, audit))
    return collect_result(config.name, parts, config, [], [], notes)


def _refuse_unreachable_gates(outcomes: Outcomes, config: AnalyzeConfig) -> None:
    """Try a perfect attack on these very games, whose sides may be far from even."""
    if not (limit := hardest_limit(config)):
        return
    users, analyses = outcomes.member.shape[1], len(config.attacks)
    refuse_unreachable_unfairness(config, users)
    perfect = replace(outcomes, score=outcomes.member.astype(np.float64))
    if all(ATTACKS[name].fitted for name in config.attacks):
        perfect = perfect.of_games(second_fold(len(perfect.score)))
    attack = ThresholdAttack(perfect.score, delta=config.delta)
    sides = as_sides(perfect.member, perfect.played)
    if attack.risk_certified(sides, config.alpha / users / analyses).max() < limit.risk + MARGIN:
        way_out = Evidence(config, users, analyses).way_out(limit)
        raise InputError(
            f"in these games, even a complete leak could pass {limit.name}; with each user in "
            f"half of the games and out of the rest, {way_out}"
        )


def _check_folds(attacked: Outcomes, users: list[str]) -> None:
    """Refuse games that a fitted attack cannot use.

    Games in a pattern can leave a fold with one side, where a fitted attack shows nothing.
    """
    if (second := attacked.certifiable) is None:
        return
    sides = (attacked.member, attacked.outside)
    whole = np.all([side[fold].any(axis=0) for side in sides for fold in (second, ~second)], axis=0)
    if not whole.all():
        raise InputError(
            f"lira needs in and out games in both halves of the games, and user "
            f"{users[whole.argmin()]!r} lacks some; number the games at random, or play more"
        )


def _as_log_odds(outcomes: Outcomes) -> Outcomes:
    """Return the outcomes with log-odds as their scores.

    Gaussians fit log-odds better than losses. A negative loss is no cross-entropy, and stays.
    """
    if (loss := -outcomes.score).min() < 0:
        return outcomes
    with np.errstate(divide="ignore"):
        return replace(outcomes, score=-loss - np.log(-np.expm1(-loss)))
