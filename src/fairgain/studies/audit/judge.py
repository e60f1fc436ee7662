"""Holding an audit's entries to its gates."""

from collections.abc import Sequence
from dataclasses import replace

from fairgain.audit.config import Attacking
from fairgain.studies.audit.summary import AuditEntry, Gate, PlayedFacts
from fairgain.studies.gates import largest_unfairness


def judge(entries: Sequence[AuditEntry], settings: Attacking) -> list[Gate]:
    """Return each gate that is set, with the worst value that counts against it."""
    gates = []
    if (limit := settings.fail_above_risk) is not None:
        risk = max(entry.max_risk_overall for entry in entries)
        ceiling = max(entry.certified_ceiling for entry in entries)
        gates.append(_gate("risk", limit, risk, ceiling))
    if (limit := settings.fail_above_unfairness) is not None:
        leaking = (entry.unfairness for entry in entries if entry.leak_detected)
        worst = max((value for value in leaking if value is not None), default=None)
        ceiling = largest_unfairness(max(entry.facts.users for entry in entries))
        gates.append(_gate("unfairness", limit, worst, ceiling))
    # A declared ε is a gate of its own: the audit is its test.
    declared = [
        _declared_gate(entry)
        for entry in entries
        if isinstance(entry.facts, PlayedFacts) and entry.facts.epsilon_declared
    ]
    if declared:
        gates.append(max(declared, key=_concern))
    return gates


def _declared_gate(entry: AuditEntry) -> Gate:
    """Return the gate of the user who comes nearest to the ε for their own number of rows."""
    claimed, ceiling, copies = entry.facts.claimed, entry.certified_ceiling, entry.copies
    assert claimed.epsilon_upper is not None
    if not copies:
        return _gate("risk", claimed.epsilon_upper, entry.max_risk_overall, ceiling)
    if copies.nearest is None or copies.least_epsilon is None:
        return _gate("risk", claimed.epsilon_upper, 0.0, ceiling=0.0)
    gate = _gate("risk", copies.nearest.epsilon, copies.nearest.risk_overall, ceiling)
    return replace(gate, tested=gate.failed or copies.least_epsilon < ceiling)


def _gate(name: str, limit: float, value: float | None, ceiling: float) -> Gate:
    failed = (value or 0) > limit
    return Gate(name, limit, value, failed, tested=failed or limit < ceiling)


def _concern(gate: Gate) -> tuple[bool, bool, float]:
    return gate.failed, not gate.tested, (gate.value or 0) - gate.limit
