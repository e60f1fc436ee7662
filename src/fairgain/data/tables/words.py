"""Splitting text into words, and hashing them into features."""

import re
import unicodedata
import zlib
from collections.abc import Iterable
from functools import cache

BUCKETS = 2048
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Kana and Han, which are written without spaces: each character counts as a word."""


@cache
def _word() -> re.Pattern[str]:
    # `\w` leaves out combining marks, and so would cut Hindi or Tamil at every vowel.
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
    letter = rf"(?:[^\W_{_UNSPACED}]|[{marks}])"
    return re.compile(rf"[{_UNSPACED}]|{letter}+(?:'{letter}+)*")


def words(text: str) -> list[str]:
    """In lower case, without punctuation. An apostrophe within a word stays."""
    return _word().findall(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'"))


def hashed(texts: Iterable[str], buckets: int) -> list[list[int]]:
    """The features of each text. No vocabulary is taken from the data, so none can leak."""
    return [[zlib.crc32(word.encode()) % buckets for word in set(words(text))] for text in texts]
