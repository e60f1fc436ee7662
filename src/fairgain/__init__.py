"""Audit what each person risks and gains when their data trains a private model."""

from importlib.metadata import version

import lazy_loader

__version__ = version("fairgain")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
