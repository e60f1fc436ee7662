"""The text in LEAF's Reddit, Sent140 and Shakespeare files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairgain.data.named.leaf import read_entries
from fairgain.errors import InputError

_MARKERS = ("<BOS>", "<EOS>", "<PAD>")
_SENT140_FIELDS = 5
"""Id, date, query, user and text, which some copies follow with the name of the split."""
_SPLITS = {"val": 1, "test": 2}


def read_leaf_texts(files: list[Path]) -> Iterator[tuple[str, str]]:
    """Pairs of a user and one of their texts, with `train` before `val` and `test`."""
    for path in sorted(files, key=lambda path: _SPLITS.get(path.parent.name, 0)):
        # Each of Reddit's splits states the count of all three, so it is not checked.
        for user, x, y, _ in read_entries(path):
            if not isinstance(x, list) or None in (texts := [_text(sample) for sample in x]):
                raise InputError(
                    f"{path}: the x of user {user!r} is not text as in LEAF's Reddit, Sent140 "
                    "or Shakespeare"
                )
            for text in _stitched(x, y) if _are_windows(x, y) else texts:
                yield user, str(text)


def _text(sample: Any) -> str | None:
    if isinstance(sample, str):
        return sample
    if _strings(sample):
        return sample[_SENT140_FIELDS - 1] if len(sample) - _SENT140_FIELDS in (0, 1) else None
    if isinstance(sample, list) and all(map(_strings, sample)):
        return " ".join(token for row in sample for token in row if token not in _MARKERS)
    return None


def _strings(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _are_windows(x: list[Any], y: Any) -> bool:
    """Shakespeare's samples are windows of one width, each with its next character."""
    letters = _strings(x) and _strings(y) and set(map(len, y)) == {1}
    return letters and len(set(map(len, x))) == 1


def _stitched(windows: list[str], following: list[str]) -> list[str]:
    """The passages that the windows slide over. Sampling leaves some windows out."""
    passages: list[list[str]] = []
    last = ""
    for window in map(str.__add__, windows, following):
        shifts = range(1, len(last) * 3 // 4)
        if shift := next((each for each in shifts if window.startswith(last[each:])), None):
            passages[-1].append(window[-shift:])
        else:
            passages.append([window])
        last = window
    return ["".join(parts) for parts in passages]
