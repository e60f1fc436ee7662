"""What every command does around its own computation."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ParamSpec, TypeVar, cast

from fairgain.audit.config import Accounting
from fairgain.commands.accountant import as_kept, keep
from fairgain.commands.keywords import describe, read_keywords
from fairgain.commands.options import Command, Tracked
from fairgain.commands.result import Result, refuse_later_results, save_result, with_origin
from fairgain.files import exclusive
from fairgain.outputs import Output
from fairgain.progress import Progress
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.runner import Runner, open_workers
from fairgain.shards.store import Store
from fairgain.tracking.store import check_store, log_experiments

Keywords = ParamSpec("Keywords")
Own = TypeVar("Own", bound=Command)
Found = TypeVar("Found", bound=Result)


@dataclass(frozen=True)
class Workspace:
    """What a computation may use. Until it asks for the folder, bad input leaves nothing behind."""

    _config: Command
    _held: ExitStack
    progress: Progress

    @cached_property
    def folder(self) -> Path:
        """Locked against other runs. Without `out`, it is a temporary one."""
        folder = Path(self._config.out or self._held.enter_context(TemporaryDirectory()))
        self._held.enter_context(exclusive(folder))
        if isinstance(config := self._config, Accounting) and config.stores_games:
            keep(config, folder, solves_levels=config.solves_levels)
        return folder

    def begin(self, *plan: str) -> None:
        """Take the folder, and say what is about to happen."""
        if self.folder and plan:
            self.progress.note("\n".join(plan))

    def runner(self, compute: ComputeConfig) -> Runner:
        workers = self._held.enter_context(open_workers(compute, self.progress))
        self._held.enter_context(exclusive(shards := self.folder / "shards"))
        return Runner(Store(shards), self.progress, workers)


def resumed(config: Own, progress: Progress) -> Own:
    """With what its folder remembers."""
    own = config
    if isinstance(own, Accounting) and own.stores_games and own.solves_levels and own.out:
        return as_kept(own, Path(own.out), progress)
    return config


def execute(config: Own, compute: Callable[[Own, Workspace], Found]) -> Found:
    output = _output(config)
    if output:
        refuse_later_results(output.folder)
        output.check()
    progress = Progress(quiet=not config.progress)
    config = resumed(config, progress)
    tracked = config if config.out and isinstance(config, Tracked) and config.track else None
    if tracked:
        check_store()
    with ExitStack() as held:
        workspace = Workspace(config, held, progress)
        result = compute(config, workspace)
        if output:
            workspace.begin()
            if kept := output.set_aside():
                result.summary["kept"] = kept
            with output.writing() as draft:
                save_result(result, draft)
                result._render(draft)
        if tracked:
            _track(result, tracked, workspace)
    return result


def _output(config: Command) -> Output | None:
    if not config.out:
        return None
    stated = (value for name, value in config if name != "out")
    # Any option may name a file, and os.path takes a text that is no path at all.
    texts = (os.path.expanduser(each) for each in stated if isinstance(each, str | os.PathLike))  # noqa: PTH111
    inputs = [Path(each) for each in texts if os.path.isfile(each)]  # noqa: PTH113
    replaces = getattr(config, "replace", False)
    return Output(Path(config.out), config.name, inputs, config.takes_over, replaces)


def _track(result: Result, config: Tracked, workspace: Workspace) -> None:
    dataset, folder = result.summary["data"][0]["dataset"], workspace.folder
    runs = with_origin(result._runs(folder), result.summary, config, folder)
    logged = log_experiments(dataset, runs, track_people=config.track_people)
    if logged.held_back:
        workspace.progress.note(logged.note_of_held_back("--track-people"))


def command(
    config: Callable[Keywords, Own],
) -> Callable[[Callable[[Own, Workspace], Found]], Callable[Keywords, Found]]:
    """Make a computation into a public function, whose keywords are the config's options."""
    kind = cast(type[Own], config)

    def decorate(compute: Callable[[Own, Workspace], Found]) -> Callable[Keywords, Found]:
        @wraps(compute)
        def run(data: Any, **keywords: Any) -> Found:
            return execute(read_keywords(kind, keywords | {"data": data}), compute)

        describe(run, kind)
        return cast(Callable[Keywords, Found], run)

    return decorate
