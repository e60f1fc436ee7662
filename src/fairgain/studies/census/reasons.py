"""Why each person is at risk, as columns of people.csv."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.audit.census.reasons import leverage_shares
from fairgain.audit.defenses import Defense
from fairgain.data.dataset import Dataset
from fairgain.data.schema import Numbers
from fairgain.report.census.wording import EXPOSED_RISK
from fairgain.shards.job import Job
from fairgain.studies.audit.entry import VALUE
from fairgain.studies.screening.people import People

REASONS = [f"{VALUE}(reason {place})" for place in (1, 2, 3)]
"""Each holds the name of a column. They count as raw values, and so are kept from wherever those
are."""
UNEXPECTED = f"{VALUE}(unexpected)"
"""Holds the name of the label's column, if models without the person mostly get it wrong."""
_LEAST_SHARE = 0.15


def reasons(
    dataset: Dataset, job: Job, people: People, table: pd.DataFrame
) -> dict[str, NDArray[np.object_]]:
    """Return the reasons for each row of `table`, or no columns unless raw values were asked for.

    Only people at risk without a defense get any.
    """
    if not dataset.values or dataset.schema.tokens or dataset.schema.pictures:
        return {}
    found = {name: np.full(len(table), None) for name in (*REASONS, UNEXPECTED)}
    at_risk = np.flatnonzero(_is_at_risk(table))
    if people.defense != Defense() or not people.leak_detected or not len(at_risk):
        return found
    places = pd.Index(people.roll["row"]).get_indexer(pd.Index(table["row"]))[at_risk]
    names = np.array([column.name for column in dataset.schema.columns], object)
    shares = _shares(job, places, people.pull)
    for reason in REASONS:
        largest = np.arange(len(shares)), shares.argmax(axis=1)
        is_real = shares[largest] >= _LEAST_SHARE
        found[reason][at_risk[is_real]] = names[largest[1][is_real]]
        shares[largest] = 0
    is_unexpected = people.fit.answers.outside[places] < 0.5
    found[UNEXPECTED][at_risk[is_unexpected]] = dataset.column_of("label")
    return found


def _is_at_risk(table: pd.DataFrame) -> pd.Series:
    exposed = (table["risk_estimate"] > EXPOSED_RISK) | (table["exposed_chance"] >= 0.5)
    return exposed | (table["risk_overall"] > 0)


def _shares(job: Job, places: NDArray[np.int64], pull: Floats | None) -> NDArray[np.float32]:
    training = job.data.training
    columns = training.schema.columns
    widths = [len(column.is_indicator) for column in columns]
    numbers = [place for place, column in enumerate(columns) if isinstance(column, Numbers)]
    # A network takes a number as it is. The other learners are mostly trees, which see its rank.
    binned = [] if job.recipe.learner.takes_steps else numbers
    features = np.asarray(training.records.features, np.float32)
    return leverage_shares(features, widths, places, None if pull is None else pull**2, binned)
