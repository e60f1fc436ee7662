"""Texts as a pretrained model's token numbers."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.data.schema import Tokens
from fairgain.data.tables.pretrained import loading, pretrained
from fairgain.errors import InputError

PADDING = -1


@cache
def tokenizer_of(column: Tokens) -> Any:
    return pretrained("AutoTokenizer", column.model, column.revision)


def token_numbers(texts: list[str], column: Tokens) -> NDArray[np.float32]:
    """Return an array of shape (texts, max_tokens), with `PADDING` after each text.

    A text for next-token training lies between the marks for a start and an end. One that is cut
    has no end.
    """
    tokenizer, most = tokenizer_of(column), column.max_tokens
    if column.predicts_tokens:
        if (end := tokenizer.eos_token_id) is None:
            raise InputError(f"{column.model} cannot continue a text; give it a --label to predict")
        start = end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        encoded = [[start, *own, end][:most] for own in _encoded(texts, column, marked=False)]
    else:
        # A model cannot read a text of no tokens.
        empty = [tokenizer.eos_token_id or 0]
        encoded = [own or empty for own in _encoded(texts, column, marked=True, most=most)]
    numbers = np.full((len(texts), most), PADDING, np.float32)
    for row, own in zip(numbers, encoded, strict=True):
        row[: len(own)] = own
    return numbers


def too_long(texts: list[str], column: Tokens) -> NDArray[np.bool_]:
    """Return which texts lose tokens."""
    room = column.max_tokens - column.predicts_tokens
    encoded = _encoded(texts, column, marked=not column.predicts_tokens)
    return np.array([len(own) > room for own in encoded], np.bool_)


def lengths_of(numbers: NDArray[Any]) -> NDArray[np.int64]:
    return (numbers != PADDING).sum(axis=1)


def sizes_of(numbers: NDArray[Any], column: Tokens) -> NDArray[np.int64]:
    """Return the bytes of text that each token stands for. Marks and padding have none."""
    tokenizer, (distinct, places) = tokenizer_of(column), np.unique(numbers, return_inverse=True)
    texts = (
        "" if each == PADDING else tokenizer.decode([int(each)], skip_special_tokens=True)
        for each in distinct
    )
    return np.array([len(text.encode()) for text in texts], np.int64)[places].reshape(numbers.shape)


def pieces_of(numbers: NDArray[Any], column: Tokens) -> list[str]:
    """Return what each of one text's tokens adds to it. A character of several goes to the last."""
    tokenizer, own = tokenizer_of(column), [int(each) for each in numbers if each != PADDING]
    pieces, done = [], 0
    for count in range(1, len(own) + 1):
        text = tokenizer.decode(own[:count], skip_special_tokens=True)
        text = text if count == len(own) else text.rstrip("\N{REPLACEMENT CHARACTER}")
        pieces.append(text[done:])
        done = max(done, len(text))
    return pieces


def _encoded(
    texts: list[str], column: Tokens, *, marked: bool, most: int | None = None
) -> list[list[int]]:
    """A text that spells one of the model's own marks stays text."""
    if not texts:
        return []
    with loading(column.model):
        return tokenizer_of(column)(
            texts,
            add_special_tokens=marked,
            split_special_tokens=True,
            truncation=bool(most),
            max_length=most,
        )["input_ids"]
