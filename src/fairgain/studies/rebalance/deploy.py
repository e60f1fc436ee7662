"""Training a rebalanced setting for use."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from fairgain.data.dataset import Rows
from fairgain.data.tables.schema_file import read_schema
from fairgain.errors import RawValuesWarning
from fairgain.learners.protocol import Learner, TrainingSet
from fairgain.privacy.guarantee import GIVEN_WEIGHTS
from fairgain.release.ledger import Ledger, secret_generator
from fairgain.release.training import FROM_DATA, train_once
from fairgain.shards.compute import ComputeConfig
from fairgain.studies.audit.study import Study
from fairgain.studies.prepare import Prepared

if TYPE_CHECKING:
    from fairgain.release.network import NetworkModel


def train_weighted(
    learner: Learner, data: TrainingSet, prepared: Prepared, study: Study, outside: list[str]
) -> "NetworkModel":
    """Return a network for use, trained with weights.

    `outside` is what the claim does not cover because of how the rows were chosen.
    """
    claim, schema = prepared.claim(learner, study.audit), study.data[prepared.name].schema_file
    assert claim is not None
    ledger = Ledger(study.audit.delta, claim.rows, GIVEN_WEIGHTS)
    if schema is None or not read_schema(schema).is_complete:
        ledger.uncovered(FROM_DATA)
        warnings.warn(
            f"ε does not cover what this model holds of the raw data: "
            f"{prepared.dataset.schema.raw_values}. Declare public ones by a schema.",
            RawValuesWarning,
            stacklevel=4,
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


def by_own_coins(prepared: Prepared, users: Rows) -> Prepared:
    """Return the data with each person in the base set by their own coin.

    The audit's base set is cut from a seeded shuffle. One row less in the table would change most
    of it, so ε would not cover that table.
    """
    split, ids = prepared.split, prepared.dataset.users
    audited, person = np.isin(ids, ids[users]), pd.factorize(ids)[0]
    rate = (~audited[split.base]).sum() / (~audited).sum()
    kept = (secret_generator().random(person.max() + 1) < rate)[person]
    # Their other records stay as the audit had them: in or out.
    own = split.base[audited[split.base]]
    return replace(
        prepared, split=replace(split, base=np.append(np.flatnonzero(kept & ~audited), own))
    )
