"""One entry of summary.json, with its rows of users.csv."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import pandas as pd

from fairgain.audit.analysis import Audit
from fairgain.audit.gaussian import epsilon_gaussian, moments, separation
from fairgain.audit.one_run import epsilon_one_run, guess_one_game
from fairgain.audit.outcomes import Outcomes
from fairgain.audit.roc import Roc
from fairgain.data.dataset import Rows
from fairgain.studies.audit.claims import UserClaims
from fairgain.studies.audit.summary import AuditEntry, Facts, GroupMeans, Names, OneRun

GROUP, VALUE = "group:", "value:"
"""The prefixes of the users' columns that come from the data."""
_PER_USER = ("risk", "risk_certified", "gain", "gain_low", "gain_high", "d", "risk_simultaneous")

Part = tuple[AuditEntry, pd.DataFrame]


def describe(
    names: Names,
    facts: Facts,
    users: list[str],
    about: Mapping[str, Sequence[str]],
    seen: Outcomes,
    attacked: Outcomes,
    audit: Audit,
    undefended: Audit,
    claims: UserClaims | None = None,
) -> Part:
    """Return one entry and its users.

    `seen` holds the log-odds that the attacker sees, and `attacked` the attack's scores.

    Without `claims`, the ε among the `facts` covers every user.
    """
    claims = claims or UserClaims.alike(len(users), facts.claimed.epsilon_upper)
    mu = separation(seen)
    table = pd.DataFrame(
        asdict(names)
        | {"user": users}
        | {column: getattr(audit, column) for column in _PER_USER}
        | {"separation": mu, "epsilon_gaussian": epsilon_gaussian(mu, facts.delta)}
        | {"risk_overall": audit.risk_overall}
        | {"rows": claims.rows, "epsilon_for_rows": claims.epsilon}
        | {"accuracy_outside": moments(seen.correct.astype(float), seen.outside)[0]}
        | dict(about)
    )
    worst = float(audit.risk_overall.max())
    roc = Roc(attacked)
    change, change_interval = audit.unfairness_change(undefended)
    risk_change = audit.risk - undefended.risk
    entry = AuditEntry(
        names=names,
        facts=facts,
        unfairness=audit.unfairness,
        unfairness_interval=audit.unfairness_interval,
        unfairness_by_chance=audit.chance.unfairness,
        unfairness_undefined=audit.undefined,
        leak_detected=audit.leak_detected,
        leak_p_value=audit.chance.p_value,
        mean_risk=float(audit.risk.mean()),
        mean_risk_interval=audit.mean_risk_interval,
        sd_risk=float(audit.risk.std()),
        max_risk_simultaneous=float(audit.risk_simultaneous.max()),
        mean_gain=float(audit.gain.mean()),
        mean_gain_interval=audit.mean_gain_interval,
        sd_gain=float(audit.gain.std()),
        unfairness_change=change,
        unfairness_change_interval=change_interval,
        mean_risk_change=float(risk_change.mean()),
        sd_risk_change=float(risk_change.std()),
        one_sided_users=int((~(seen.member.any(axis=0) & seen.outside.any(axis=0))).sum()),
        max_risk_overall=worst,
        max_risk_overall_user=users[audit.risk_overall.argmax()] if worst else None,
        certified_ceiling=audit.certified_ceiling,
        exceeds_claim=claims.exceeded_by(audit.risk_overall),
        copies=claims.about_copies(users, audit.risk_overall),
        tpr_at_1pct=roc.true_positive_rate(0.01),
        tpr_at_01pct=roc.true_positive_rate(0.001),
        one_run=_one_run(attacked, facts, claims.covered),
        groups=_groups(table),
        roc=roc.curve(),
    )
    return entry, table


def _one_run(attacked: Outcomes, facts: Facts, users: Rows) -> OneRun:
    """Return the bound from the first game, by guesses on the `users` whom the claim covers.

    Only the multi-sample game is known to toss a fair coin for each.
    """
    if facts.game != "multi-sample":
        return OneRun()
    guesses, correct = guess_one_game(attacked.member[0, users], attacked.score[0, users])
    bound = epsilon_one_run(
        canaries=len(users),
        guesses=guesses,
        correct=correct,
        delta=facts.delta,
        confidence=facts.confidence,
    )
    return OneRun(bound, guesses, correct)


def _groups(table: pd.DataFrame) -> list[GroupMeans]:
    defined = table["d"].notna().all()
    return [
        GroupMeans(
            column=column.removeprefix(GROUP),
            value=str(value),
            users=len(rows),
            mean_risk=float(rows["risk"].mean()),
            max_risk=float(rows["risk"].max()),
            mean_gain=float(rows["gain"].mean()),
            mean_d=float(rows["d"].mean()) if defined else None,
            min_d=float(rows["d"].min()) if defined else None,
        )
        for column in table.columns
        if column.startswith(GROUP)
        for value, rows in table.groupby(column)
    ]
