"""The stage `inputs`: hashes of the files and the code that a profile names.

dvc.yaml cannot list them, as they depend on the profile. Stages depend on these hashes instead.
They are taken from the profile as typed, so its mistakes are left for `prepare` to name.
"""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairgain.config import as_tuple
from fairgain.data.config import DataConfig, Layout
from fairgain.data.named.catalog import CATALOG, folder_of
from fairgain.data.reading import RawTable, list_files, reading
from fairgain.files import digest, make_private_folder, write_json
from fairgain.outputs import sha256_of
from fairgain.pipeline.layout import SECTIONS

_FILE_OPTIONS = ("source", "data", "held_out", "schema", "schema_file", "encoder", "word_list")


def write_inputs(profile: Any, root: Path) -> None:
    """Write one file of hashes for the study, and one for each section of calls."""
    study = [hash_options(each) for each in _entries(profile, "data").values()]
    for name, entry in _entries(profile, "learners").items():
        study.append(hash_options({"learner": entry.get("kind", name)}))
    make_private_folder(root)
    write_json(root / "inputs" / "study.json", study, private=True)
    for section in SECTIONS:
        calls = [hash_options(each) for each in _entries(profile, section).values()]
        write_json(root / "inputs" / f"{section}.json", calls, private=True)


def hash_options(options: Mapping[str, Any]) -> dict[str, str | None]:
    """Return a hash for each file, learner and model that a call's options name."""
    hashes = {}
    for option in _FILE_OPTIONS:
        for name in _names(options, option):
            hashes[name] = _hash_path(name)
    for name in _names(options, "learner"):
        hashes[name] = _hash_learner(name)
    for name in _names(options, "model"):
        # A loader or a registry may give another model at any time, so it counts as changed.
        hashes[name] = _hash_path(name) or str(time.time_ns())
    if "picture" in options:
        for option in ("source", "data", "held_out"):
            for name in filter(hashes.get, _names(options, option)):
                hashes[f"pictures of {name}"] = _hash_pictures(name, options)
    return hashes


def _entries(profile: Any, section: str) -> dict[str, Mapping[str, Any]]:
    if not isinstance(profile, Mapping) or not isinstance(profile.get(section), Mapping):
        return {}
    return {name: each for name, each in profile[section].items() if isinstance(each, Mapping)}


def _names(options: Mapping[str, Any], option: str) -> list[str]:
    return [each for each in as_tuple(options.get(option, ())) if isinstance(each, str) and each]


def _hash_path(name: str) -> str | None:
    """Return the hash of a file, a folder or a named data set, or None if it is not here."""
    path = Path(name).expanduser()
    if name in CATALOG:
        path = folder_of(name) or path
    if not path.exists():
        return None
    return digest({str(each.relative_to(path)): _hash_file(each) for each in list_files(path)})


def _hash_file(path: Path) -> str | None:
    with reading(path):
        return sha256_of(path) if path.is_file() else None


def _hash_learner(name: str) -> str | None:
    """Return the hash of the user's own code or pretrained model, or None if it is neither."""
    if name.startswith("hf:"):
        return _hash_path(name.removeprefix("hf:"))
    if ":" not in name:
        return None
    from fairgain.learners.factories import FromFactory

    return digest(FromFactory.parse({"factory": name}).model_dump())


def _hash_pictures(source: str, options: Mapping[str, Any]) -> str:
    """Return the hash of the files that a table's column of pictures names."""
    from fairgain.data.sources import read_source
    from fairgain.data.tables.picture_column import files_in

    wanted = (*Layout.model_fields, "picture", "schema", "schema_file")
    given = {option: options[option] for option in wanted if option in options}
    settings = DataConfig.parse({"source": source, **given})
    found = read_source(settings)
    files = files_in(found.table, str(settings.picture)) if isinstance(found, RawTable) else []
    return digest([_hash_file(each) for each in files])
