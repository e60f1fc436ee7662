"""The gates that let an audit fail a build."""

from collections.abc import Mapping, Sequence
from typing import Any

from fairgain.audit.config import Attacking
from fairgain.errors import GateFailed
from fairgain.report import wording


def judge(entries: Sequence[Mapping[str, Any]], settings: Attacking) -> list[dict[str, Any]]:
    """Each gate that is set, with the worst value that counts against it."""
    leaking = (entry["unfairness"] for entry in entries if entry["leak_detected"])
    worst = {
        "risk": max(entry["max_risk_overall"] for entry in entries),
        "unfairness": max((value for value in leaking if value is not None), default=None),
    }
    limits = {"risk": settings.fail_above_risk, "unfairness": settings.fail_above_unfairness}
    gates = [(gate, limit, worst[gate]) for gate, limit in limits.items() if limit is not None]
    # A declared ε is a gate of its own: the audit is its test.
    declared = [entry for entry in entries if entry.get("epsilon_declared")]
    if declared:
        closest = max(declared, key=lambda each: each["max_risk_overall"] - each["epsilon_upper"])
        gates.append(("risk", closest["epsilon_upper"], closest["max_risk_overall"]))
    return [
        {"gate": gate, "limit": limit, "value": value, "failed": (value or 0) > limit}
        for gate, limit, value in gates
    ]


def unreachable_gate(settings: Attacking, ceiling: float) -> list[str]:
    """A note, if even a perfect attack would pass the gate on risk."""
    if (limit := settings.fail_above_risk) is None or limit < ceiling:
        return []
    return [
        f"The risk gate at {limit:g} tests next to nothing, as these games can certify about "
        f"{ceiling:.2f} at most; play more games"
    ]


def enforce_gates(summary: Mapping[str, Any]) -> None:
    names = {"risk": "a certified risk", "unfairness": "an unfairness"}
    if failures := [
        f"{names[gate['gate']]} of {wording.gate(gate)} is above the limit of {gate['limit']:g}"
        for gate in summary.get("gates", ())
        if gate["failed"]
    ]:
        raise GateFailed("; ".join(failures))
