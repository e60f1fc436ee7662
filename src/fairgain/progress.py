"""Telling the user what is happening, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

_SECONDS_BETWEEN_LINES = 15


def plain_console(*, stderr: bool = False, quiet: bool = False) -> Console:
    """One that prints users' text as it is written."""
    return Console(stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False)


class Progress:
    """Notes and progress bars on a terminal; plain lines in a log."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._console = plain_console(stderr=True, quiet=quiet)

    def note(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    @contextmanager
    def task(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with each amount of finished work."""
        if not self._console.is_terminal:
            yield self._lines(label, total)
            return
        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(elapsed_when_finished=True),
        )
        with bars.Progress(*columns, console=self._console, speed_estimate_period=3600) as bar:
            task = bar.add_task(label, total=total)
            yield lambda amount: bar.advance(task, amount)

    def _lines(self, label: str, total: int) -> Callable[[int], None]:
        start = shown = time.monotonic()
        done = 0

        def advance(amount: int) -> None:
            nonlocal done, shown
            done += amount
            now = time.monotonic()
            if done >= total:
                self.note(f"{label}: {done}/{total} in {_clock(now - start)}")
            elif now - shown >= _SECONDS_BETWEEN_LINES:
                shown = now
                left = (now - start) * (total - done) / done
                self.note(f"{label}: {done}/{total}, {_clock(left)} left")

        return advance


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
