"""The gates that let an audit fail a build."""

from collections.abc import Mapping, Sequence
from typing import Any

from fairgain.audit.config import Attacking
from fairgain.errors import GateFailed, InputError
from fairgain.report import wording


def largest_unfairness(users: int) -> float:
    """Return the largest δ̂ among so many users. No standardised value exceeds √(n − 1)."""
    return 2 * (users - 1) ** 0.5


def judge(entries: Sequence[Mapping[str, Any]], settings: Attacking) -> list[dict[str, Any]]:
    """Return each gate that is set, with the worst value that counts against it."""
    gates = []
    if (limit := settings.fail_above_risk) is not None:
        worst = max(entry["max_risk_overall"] for entry in entries)
        ceiling = max(entry["certified_ceiling"] for entry in entries)
        gates.append(_gate("risk", limit, worst, ceiling))
    if (limit := settings.fail_above_unfairness) is not None:
        leaking = (entry["unfairness"] for entry in entries if entry["leak_detected"])
        worst = max((value for value in leaking if value is not None), default=None)
        ceiling = largest_unfairness(max(entry["users"] for entry in entries))
        gates.append(_gate("unfairness", limit, worst, ceiling))
    # A declared ε is a gate of its own: the audit is its test.
    declared = [_declared_gate(each) for each in entries if each.get("epsilon_declared")]
    if declared:
        gates.append(max(declared, key=_concern))
    return gates


def _declared_gate(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return the gate of the user who comes nearest to the ε for their own number of rows."""
    ceiling, copies = entry["certified_ceiling"], entry.get("copies")
    if not copies:
        return _gate("risk", entry["epsilon_upper"], entry["max_risk_overall"], ceiling)
    if not (nearest := copies["nearest"]):
        return _gate("risk", entry["epsilon_upper"], 0.0, ceiling=0.0)
    gate = _gate("risk", nearest["epsilon"], nearest["risk_overall"], ceiling)
    return gate | {"tested": gate["failed"] or copies["least_epsilon"] < ceiling}


def _gate(name: str, limit: float, value: float | None, ceiling: float) -> dict[str, Any]:
    failed = (value or 0) > limit
    tested = failed or limit < ceiling
    return {"gate": name, "limit": limit, "value": value, "failed": failed, "tested": tested}


def _concern(gate: Mapping[str, Any]) -> tuple[bool, bool, float]:
    return gate["failed"], not gate["tested"], gate["value"] - gate["limit"]


def enforce_gates(*summaries: Mapping[str, Any]) -> None:
    """Raise unless every gate was tested and passed."""
    gates = [gate for summary in summaries for gate in summary.get("gates", ())]
    names = {"risk": "a certified risk", "unfairness": "an unfairness"}
    if failures := [
        f"{names[gate['gate']]} of {wording.gate(gate)} is above the limit of {gate['limit']:g}"
        for gate in gates
        if gate["failed"]
    ]:
        raise GateFailed("; ".join(failures))
    for gate in gates:
        if gate.get("tested") is False:  # The results of earlier releases do not say.
            way_out = "`fairgain stage prepare` says what it needs"
            if any(e.get("copies") for each in summaries for e in each.get("results", ())):
                way_out = "copies left together, so pass --unit record or add --canaries"
            raise InputError(
                f"the {gate['gate']} gate at {gate['limit']:g} could not have failed in these "
                f"games; {way_out}"
            )
