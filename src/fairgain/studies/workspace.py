"""What a study may use while it runs: its folder, its workers and the progress bar."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from fairgain.audit.config import Accounting
from fairgain.files import exclusive
from fairgain.progress import Progress
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.runner import Runner, open_workers
from fairgain.shards.store import Store
from fairgain.studies.accountant import keep
from fairgain.studies.options import CommandConfig


@dataclass(frozen=True)
class Workspace:
    """What a computation may use. Until it asks for the folder, bad input leaves nothing behind."""

    _config: CommandConfig
    _held: ExitStack
    progress: Progress

    @cached_property
    def folder(self) -> Path:
        """The folder, locked against other runs. Without `out`, it is a temporary one."""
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
