"""Models and tokenizers of Hugging Face, by name or from a folder. No code of theirs ever runs."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fairgain.errors import InputError
from fairgain.files import digest
from fairgain.outputs import sha256_of

_OF_A_MODEL = (".json", ".safetensors", ".bin", ".txt", ".model")
_FOLDER_HASH = 64
"""The length of a folder's revision. A commit on the hub has 40 characters."""


@contextmanager
def loading(name: str, library: str = "transformers") -> Iterator[None]:
    """Keep the libraries quiet, and turn their failures into one message."""
    if not find_spec(library):
        raise InputError(f"{name} needs fairgain's extra `language`: pip install '.[language]'")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from transformers.utils import logging

    logging.disable_progress_bar()
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which fairgain never runs"
        raise InputError(f"cannot load the model {name!r}: {cause}") from None
    finally:
        logging.set_verbosity(verbosity)


def revision_of(name: str, wanted: str | None = None) -> str:
    """Return the commit that a model's name and branch stand for, or a hash of its folder."""
    if wanted and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", wanted):
        return wanted
    if (folder := Path(name).expanduser()).is_dir():
        files = sorted(each for each in folder.iterdir() if each.suffix in _OF_A_MODEL)
        return _hash_of(tuple((each, each.stat().st_mtime_ns) for each in files))
    return _commit_of(name, wanted)


@cache
def _hash_of(files: tuple[tuple[Path, int], ...]) -> str:
    return digest([(path.name, sha256_of(path)) for path, _ in files])


@cache
def _commit_of(name: str, branch: str | None) -> str:
    with loading(name):
        from transformers.utils import cached_file

        return Path(cached_file(name, "config.json", revision=branch)).parent.name


def pretrained(kind: str, name: str, revision: str, **options: Any) -> Any:
    """Return what the class of transformers with that name, such as AutoConfig, loads."""
    with loading(name):
        import transformers

        if (folder := Path(name).expanduser()).is_dir():
            if revision_of(name) != revision:
                raise InputError(f"the files of the model in {folder} have changed")
        elif len(revision) == _FOLDER_HASH:
            raise InputError(f"the base model's folder {name!r} is not found from {Path.cwd()}")
        else:
            options["revision"] = revision
        source = str(folder) if folder.is_dir() else name
        return getattr(transformers, kind).from_pretrained(
            source, trust_remote_code=False, **options
        )
