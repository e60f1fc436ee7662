"""Splitting text into words."""

import re
import unicodedata
from functools import cache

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
