"""Text by user, from a table or LEAF JSON, as numbered words."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.data.config import TableOptions, TextOptions
from fairgain.data.named.leaf import find_leaf
from fairgain.data.reading import list_files
from fairgain.data.tables.categories import read_ids
from fairgain.data.tables.frames import read_frame
from fairgain.data.tables.table import read_table
from fairgain.data.tables.text_table import Table
from fairgain.data.tables.words import words
from fairgain.data.text.leaf_text import read_leaf_texts
from fairgain.errors import InputError

Tokens = NDArray[np.int32]
START = 0
"""The token before each text. Words are numbered from 1."""
_HELD_OUT_ONE_IN = 5


@dataclass(frozen=True)
class Corpus:
    users: list[str]
    words: list[str]
    """What each token stands for."""
    train: list[Tokens]
    held_out: list[Tokens]
    """The last fifth of each user's words, after the token that comes before them."""
    notes: tuple[str, ...] = ()

    def counts(self) -> NDArray[np.int64]:
        """How often each word is in the training text."""
        counts = np.bincount(np.concatenate(self.train), minlength=len(self.words))
        counts[START] = 0
        return counts


def read_corpus(data: pd.DataFrame | Path, options: TextOptions) -> Corpus:
    given = options.model_dump(include=set(TextOptions.model_fields), exclude_defaults=True)
    if isinstance(data, pd.DataFrame):
        return _from_table(read_frame(data), options)
    if not data.exists():
        raise InputError(f"data {str(data)!r} not found; give a table or LEAF JSON")
    if files := find_leaf(list_files(data)):
        for name in given:
            raise InputError(f"{data} is LEAF JSON, not a table; leave out the option {name!r}")
        return build_corpus(read_leaf_texts(files))
    if data.is_dir():
        raise InputError(f"the folder {data} holds no LEAF JSON; name the table's file")
    return _from_table(read_table(data, options.part(TableOptions)), options)


def build_corpus(texts: Iterable[tuple[str, str]], notes: tuple[str, ...] = ()) -> Corpus:
    """From pairs of a user and a text. A user's split depends on their own text alone."""
    numbers, wordless = {"<start>": START}, 0
    streams: dict[str, array[int]] = defaultdict(lambda: array("i"))
    for user, text in texts:
        if found := [numbers.setdefault(word, len(numbers)) for word in words(text)]:
            streams[user].extend([START, *found])
        wordless += not found
    users = sorted(streams)
    parts = [_split(np.array(streams[user], dtype=np.int32)) for user in users]
    if (scored := sum(len(held_out) > 1 for _, held_out in parts)) < 2:
        raise InputError(
            f"the study needs two users with at least {_HELD_OUT_ONE_IN} words each, "
            f"but the data has {scored}"
        )
    if wordless:
        notes += (f"{wordless:,} text(s) without a word are left out",)
    if short := len(users) - scored:
        notes += (f"{short:,} user(s) with under {_HELD_OUT_ONE_IN} words train, but get no score",)
    train, held_out = map(list, zip(*parts, strict=True))
    return Corpus(users, list(numbers), train, held_out, notes)


def _from_table(table: Table, options: TextOptions) -> Corpus:
    if options.user is None or options.text is None:
        raise InputError(
            "name the table's columns with --user and --text; it has "
            + ", ".join(list(table.columns)[:20])
        )
    user, text = table.find(options.user, "user column"), table.find(options.text, "text column")
    if user == text:
        raise InputError(f"the column {user!r} cannot be both the user and the text")
    notes = list(table.notes)
    ids = read_ids(table.cells(user), user in map(table.find, options.categorical), notes)
    pairs = zip(ids.by_row().tolist(), table.columns[text].to_pylist(), strict=True)
    return build_corpus(pairs, tuple(notes))


def _split(tokens: Tokens) -> tuple[Tokens, Tokens]:
    places = np.flatnonzero(tokens != START)
    held = len(places) // _HELD_OUT_ONE_IN
    cut = places[-held] if held else len(tokens)
    return tokens[:cut], tokens[cut - 1 :]
