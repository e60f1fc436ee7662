"""The certificate of the worst off as a group, from a census's confirming games."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fairgain.audit.group_risk import Expected, certify_group, evidence_of_membership, group_ceiling
from fairgain.shards.store import Store
from fairgain.studies.audit.claims import UserClaims
from fairgain.studies.audit.manifest import PlayedSetting
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.audit.summary import Gate
from fairgain.studies.census.entries import GroupCertificate
from fairgain.studies.census.setup import Census
from fairgain.studies.screening.people import People

CERTIFICATES = 2
"""The people's own certificates get one half of α, and the groups' get the other."""


def group_alpha(census: Census) -> float:
    """Return the chance of error of the certificate of one setting under one defense."""
    audit = census.study.audit
    return audit.alpha / CERTIFICATES / (len(census.settings) * len(audit.defenses))


def group_certificates(
    census: Census, played: PlayedSetting, screened: Sequence[People], store: Store
) -> list[GroupCertificate]:
    """Return one setting's certificate under each defense. The first of `screened` has none."""
    audit, alpha = census.study.audit, group_alpha(census)
    claims, group = UserClaims.of(played, audit), np.arange(len(played.users))
    if len(claims.covered) and not np.isnan(claims.epsilon[claims.covered]).any():
        group = claims.covered  # Whoever leaves with copies is held to a larger ε.
    claimed = float(claims.epsilon[group].max())
    rows = screened[0].table.set_index("user")["row"][played.users].to_numpy()[group]
    places = pd.Index(screened[0].roll["row"]).get_indexer(rows)
    record, certificates = played.record(store, audit.tolerance), []
    labels = np.zeros(len(group), np.int64) if played.data.target else record.labels[group]
    for people in screened:
        found, outcomes = people.separations, record.outcomes(people.defense)
        expected = Expected(
            found.estimate[places], found.outside[places], found.spread[places], labels
        )
        evidence = evidence_of_membership(
            outcomes.score[:, group], expected, people.defense, people.fit.classes
        )
        shown = certify_group(outcomes.member[:, group], evidence, audit.delta, alpha)
        certificates.append(
            GroupCertificate(
                risk=shown.risk,
                ceiling=group_ceiling(evidence.size, audit.delta, alpha),
                people=len(group),
                guesses=shown.guesses.made,
                correct=shown.guesses.correct,
                claimed_epsilon=None if np.isnan(claimed) else claimed,
            )
        )
    return certificates


def gates_with_groups(
    census: Census, confirmed: AuditResult, groups: Sequence[Sequence[GroupCertificate]]
) -> list[Gate]:
    """Return the confirming audit's gates, with each setting's `groups` counted against them.

    A group can fail a gate, but never makes it `tested`, as it may hide one exposed person.
    """
    gates = [Gate(**each) for each in confirmed.summary["gates"]]
    # As `judge` orders them, the gate of --fail-above-risk is first, and a declared ε's is last.
    if (limit := census.study.audit.fail_above_risk) is not None:
        risk = max(gates[0].value or 0, *(each.risk for own in groups for each in own))
        gates[0] = _failed(limit, risk) if risk > limit else replace(gates[0], value=risk)
    for setting, own in zip(census.settings, groups, strict=True):
        worst = max(own, key=lambda each: each.risk)
        if setting.learner.declares and worst.exceeds_claim and not gates[-1].failed:
            assert worst.claimed_epsilon is not None
            gates[-1] = _failed(worst.claimed_epsilon, worst.risk)
    return gates


def _failed(limit: float, risk: float) -> Gate:
    return Gate("risk", limit, risk, failed=True, tested=True)
