"""Training a rebalanced setting for use."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from fairgain.commands.audit.study import Study
from fairgain.commands.prepare import Prepared
from fairgain.data.schema_file import read_schema
from fairgain.errors import InputError, RawValuesWarning
from fairgain.learners.protocol import Learner, TrainingSet
from fairgain.privacy.guarantee import GIVEN_WEIGHTS
from fairgain.release.ledger import Ledger
from fairgain.release.training import FROM_DATA, train_once
from fairgain.report.wording import Entry
from fairgain.shards.compute import ComputeConfig

if TYPE_CHECKING:
    from fairgain.release.network import NetworkModel


def chosen_setting(
    entries: Sequence[Entry], level: float | None, learner: str | None, even_if_failed: bool
) -> int:
    places = [
        place
        for place, each in enumerate(entries)
        if level in (None, each["level"]) and learner in (None, each["learner"])
    ]
    if len(places) != 1:
        known = "; ".join(f"{each['learner']} at {each['level']:g}" for each in entries)
        raise InputError(f"name the level, and if need be the learner, of one of: {known}")
    if (failures := entries[places[0]]["failures"]) and not even_if_failed:
        raise InputError(
            f"this rebalancing failed: {'; '.join(failures)}; "
            "pass even_if_failed=True to train with its weights anyway"
        )
    return places[0]


def train_weighted(
    learner: Learner, data: TrainingSet, prepared: Prepared, study: Study, outside: list[str]
) -> "NetworkModel":
    """`outside` is what the claim does not cover because of how the rows were chosen."""
    claim, schema = prepared.claim(learner, study.audit), study.data[prepared.name].schema_file
    assert claim is not None
    ledger = Ledger(study.audit.delta, claim.rows, GIVEN_WEIGHTS)
    if schema is None or not read_schema(schema).is_complete:
        ledger.uncovered(FROM_DATA)
        warnings.warn(
            f"ε does not cover what this model holds of the raw data: "
            f"{prepared.dataset.schema.raw_values}. Declare public ones by a schema.",
            RawValuesWarning,
            stacklevel=3,
        )
    for what in (*outside, "the file's layout", "the number of rows"):
        ledger.uncovered(what)
    if prepared.unit == "person":
        ledger.uncovered("the most rows that a person has")
    ledger.train(claim)
    machine = ComputeConfig(device="cpu") if study.compute.scheduler else study.compute
    return cast(
        "NetworkModel", train_once(learner, data, machine).for_use(prepared.dataset, ledger)
    )
