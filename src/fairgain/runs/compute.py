"""Where training runs."""

import re

import loky
from pydantic import Field, field_validator

from fairgain.errors import InputError
from fairgain.settings import Settings


class ComputeSettings(Settings):
    device: str = "cpu"
    workers: int | None = Field(None, ge=1)
    """By default, one for each core, or one on a GPU."""

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        if not re.fullmatch(r"cpu|cuda(:\d+)?", device):
            raise ValueError(f"should be cpu, cuda or cuda:N, but is {device!r}")
        return device

    @property
    def device_type(self) -> str:
        return self.device.partition(":")[0]

    def devices(self) -> list[str]:
        """The device of each worker."""
        if self.device == "cpu":
            return ["cpu"] * (self.workers or loky.cpu_count())
        import torch

        if int(self.device.partition(":")[2] or 0) >= (visible := torch.cuda.device_count()):
            raise InputError(f"device {self.device!r} not found: torch sees {visible} GPU(s)")
        return [self.device] * (self.workers or 1)
