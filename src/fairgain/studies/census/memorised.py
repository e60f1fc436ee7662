"""The texts that a census's page quotes, with the tokens that give them away."""

from dataclasses import dataclass
from itertools import groupby

import pandas as pd

from fairgain.data.dataset import Dataset
from fairgain.data.tables.tokens import pieces_of
from fairgain.studies.screening.people import People

_MOST_QUOTED = 50
_TELLING_BITS = 1
"""A token is marked if it is at least twice as likely with its text in."""


@dataclass(frozen=True)
class Quoted:
    user: str
    parts: list[tuple[str, bool]]
    """The text in stretches, each with whether it is marked."""
    unguessable_bits: float
    memorised_bits: float
    completed_with: float
    completed_without: float


def quoted_texts(dataset: Dataset, people: People, table: pd.DataFrame) -> list[Quoted] | None:
    """Return a text of each of the first people, if raw values were asked for and a leak shows."""
    if not (people.texts and dataset.schema.tokens and dataset.values and people.leak_detected):
        return None
    found = []
    for user, place in zip(table["user"][:_MOST_QUOTED], table["text"], strict=False):
        pieces = pieces_of(dataset.features[people.roll["row"][place]], dataset.schema.tokens)[1:]
        marked = zip((people.texts.shifts[place] >= _TELLING_BITS).tolist(), pieces, strict=False)
        stretches = groupby(marked, key=lambda each: each[0])
        parts = [("".join(piece for _, piece in own), tells) for tells, own in stretches]
        found.append(
            Quoted(user, [each for each in parts if each[0]], **people.texts.figures.loc[place])
        )
    return found
