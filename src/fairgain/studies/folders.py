"""Keeping one command from writing over the results of another."""

import os
from pathlib import Path

from fairgain.errors import InputError

_MARKS = {
    "weights.csv": "rebalance",
    "groups.csv": "groups",
    "words.csv": "federated",
    "entities.csv": "decide",
    "users.csv": "audit",
}
"""The first of these that lies beside a summary.json tells which command wrote it."""


def refuse_other_results(out: str | os.PathLike[str] | None, *own: str) -> None:
    if not out or not Path(out, "summary.json").exists():
        return
    command = next((_MARKS[name] for name in _MARKS if Path(out, name).exists()), None)
    if command and command not in own:
        raise InputError(f"{out} holds the results of `fairgain {command}`; use another folder")
