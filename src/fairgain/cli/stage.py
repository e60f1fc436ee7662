"""`fairgain stage`, which dvc.yaml calls."""

from enum import StrEnum, auto
from typing import Annotated

import typer


class Stage(StrEnum):
    INPUTS = auto()
    PREPARE = auto()
    TUNE = auto()
    SELECT = auto()
    PLAY = auto()
    AUDIT = auto()
    COMPARE = auto()
    REBALANCE = auto()
    CENSUS = auto()
    TRAIN = auto()
    GROUPS = auto()
    FEDERATED = auto()
    DECIDE = auto()
    SYNTHETIC = auto()
    REPORT = auto()
    RECORD = auto()
    TRACK = auto()
    GATE = auto()


def stage(
    name: Annotated[Stage, typer.Argument(help="The stage to run.")],
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Instead of the one params.yaml chooses.")
    ] = None,
) -> None:
    """Run one stage of the study in ./params.yaml. `dvc repro` runs them all."""
    from fairgain.pipeline.start import run_stage
    from fairgain.progress import Progress

    run_stage(name.value, profile, Progress())
