"""What the screening's language models memorised of each text."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import BLOCK
from fairgain.data.tables.tokens import sizes_of
from fairgain.learners.tasks import NextToken
from fairgain.shards.job import Job
from fairgain.shards.store import Store

TEXT_COLUMNS = ["unguessable_bits", "memorised_bits", "completed_with", "completed_without"]


@dataclass(frozen=True)
class Texts:
    figures: pd.DataFrame
    """The `TEXT_COLUMNS` of each screened text."""
    shifts: Floats
    """Of shape (texts, tokens): the bits by which each token is likelier with its text in."""

    @classmethod
    def of(cls, job: Job, store: Store) -> "Texts":
        from fairgain.audit.census.texts import completes, unguessable

        training = job.data.training
        assert training.schema.tokens
        sizes = sizes_of(training.records.features[:, 1:], training.schema.tokens)
        # The first of each is with the text, and the second without it.
        chances, completed = np.zeros((2, *sizes.shape)), np.zeros((2, len(sizes)))
        shares = np.array([BLOCK / (BLOCK - 1), BLOCK])[:, None] / job.models
        for shard in store.each(job.stored):
            for outputs, member in zip(shard.scores, shard.member, strict=True):
                weights, (own, hits) = shares * [member, ~member], NextToken.halves(outputs)
                chances += weights[:, :, None] * own
                completed += weights * completes(hits, sizes)
        shifts = (chances[0] - chances[1]) / np.log(2)
        columns = [unguessable(-chances[1], sizes), shifts.sum(axis=1), *completed.round(6)]
        return cls(pd.DataFrame(dict(zip(TEXT_COLUMNS, columns, strict=True))), shifts)


def by_secrets(people: pd.DataFrame, records: pd.DataFrame) -> pd.DataFrame:
    """Return the people in the order of the unguessable bits that they may expect to be exposed.

    Risk cannot order them, as an ordinary fine-tuning exposes nearly everyone. Each gets the
    figures of the one of their `records` that has most at stake, whose place is `text`.
    """
    at_stake = records["unguessable_bits"] * records["exposed_chance"]
    texts = records.assign(at_stake=at_stake, text=records.index)
    texts = texts.sort_values("at_stake", ascending=False, kind="stable").drop_duplicates("user")
    people = people.drop(columns=TEXT_COLUMNS).merge(
        texts[["user", "at_stake", "text", *TEXT_COLUMNS]]
    )
    return people.sort_values("at_stake", ascending=False, kind="stable", ignore_index=True)
