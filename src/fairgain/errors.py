"""The failures that fairgain explains in one message."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

CHECK = "check "
"""How a note starts if the results may mislead. Such notes come first, and again at the end."""
_MOST_PROBLEMS = 50


class InputError(ValueError):
    """The user's data or settings are wrong. The command line exits with code 2."""


class Diverged(InputError):
    """A model's scores are not finite."""

    finding: str = ""
    """Which model diverged, in words."""
    setting: object = None
    """The digest of its data, and its learner's identity."""


class RunError(RuntimeError):
    """The work failed for a reason outside the input. The command line exits with code 1."""


class GateFailed(Exception):
    """The audit is done, and crossed a limit that the user set. The command line exits with 3."""


class RawValuesWarning(UserWarning):
    """A model holds values of the data that its ε does not cover."""


def not_found(what: str, name: object, known: Iterable[object]) -> InputError:
    """An error for a name that is not among the known ones, with the nearest as a hint."""
    names = [str(item) for item in known]
    folded = {item.casefold(): item for item in names}
    if nearest := get_close_matches(str(name).casefold(), folded, n=1):
        hint = f"did you mean {folded[nearest[0]]!r}?"
    else:
        hint = "choose from " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"{what} {name!r} not found; {hint}")


class Problems:
    """Gathers the InputErrors of the blocks that it guards, so that one run reports them all."""

    def __init__(self) -> None:
        self._found: list[str] = []

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._found.append(str(error))

    def report(self) -> None:
        if len(found := list(dict.fromkeys(self._found))) > 1:
            lines = found[:_MOST_PROBLEMS] + (["and more"] if len(found) > _MOST_PROBLEMS else [])
            raise InputError("\n- ".join([f"the table has {len(found):,} problems:", *lines]))
        if found:
            raise InputError(found[0])
