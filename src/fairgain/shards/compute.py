"""Where training runs."""

import re

from pydantic import Field, field_validator

from fairgain.errors import InputError
from fairgain.options import Options
from fairgain.startup import without_nvml_check


class DeviceConfig(Options):
    panel = "Machine"

    device: str = "auto"
    """auto, cpu, cuda or cuda:N."""

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
            raise ValueError(f"should be auto, cpu, cuda or cuda:N, but is {device!r}")
        return device

    def gpus(self, visible: int) -> list[str]:
        """The GPUs to use, when a worker can see that many."""
        present = [f"cuda:{index}" for index in range(visible)]
        if self.device in ("cpu", "auto"):
            return present if self.device == "auto" else []
        if chosen := [gpu for gpu in present if self.device in ("cuda", gpu)]:
            return chosen
        raise InputError(f"device {self.device!r} not found: torch sees {visible} GPU(s)")


class ComputeConfig(DeviceConfig):
    workers: int | None = Field(default=None, ge=1)
    """Training processes. By default, one for each GPU, or else for each core."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers take the place of this machine's."""


def visible_gpus() -> int:
    """Those that work. torch counts a card even if its driver is too old, and warns of that."""
    import torch

    with without_nvml_check():
        return torch.cuda.device_count() if torch.cuda.is_available() else 0
