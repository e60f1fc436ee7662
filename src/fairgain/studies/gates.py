"""The gates that let an audit fail a build."""

from collections.abc import Mapping
from typing import Any

from fairgain.errors import GateFailed, InputError
from fairgain.report import wording


def largest_unfairness(users: int) -> float:
    """Return the largest δ̂ among so many users. No standardised value exceeds √(n − 1)."""
    return 2 * (users - 1) ** 0.5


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
