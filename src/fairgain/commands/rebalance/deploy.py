"""Training a rebalanced setting for use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from fairgain.commands.audit.study import Study
from fairgain.commands.prepare import Prepared
from fairgain.errors import InputError
from fairgain.learners.protocol import Learner, TrainingSet
from fairgain.privacy.guarantee import GIVEN_WEIGHTS
from fairgain.release.training import FROM_DATA, train_once, warn_of_raw_values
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
    claim = prepared.claim(learner, study.audit)
    assert claim is not None
    declared = study.data[prepared.name].schema_file is not None
    if not declared:
        warn_of_raw_values(prepared.dataset)
    machine = ComputeConfig(device="cpu") if study.compute.scheduler else study.compute
    outside = [*(() if declared else FROM_DATA), *outside, "the number of rows"]
    if prepared.unit == "person":
        outside.append("the most rows that a person has")
    trained = train_once(learner, data, machine)
    return cast("NetworkModel", trained.for_use(prepared.dataset, claim, outside, GIVEN_WEIGHTS))
