"""CelebA's faces by person at 64×64, from LEAF's JSON, the original annotations or Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fairgain.data.dataset import Dataset
from fairgain.data.images.parquet import column_names, find_parquet, read_rows
from fairgain.data.images.pixels import BATCH, Batch, collect, decode
from fairgain.data.named.leaf import find_leaf, holds_names, read_people
from fairgain.data.reading import Request, reading
from fairgain.errors import InputError, not_found
from fairgain.progress import Progress

_SIDE = 64
_LABEL = "Smiling"
_IDENTITIES, _ATTRIBUTES = "identity_CelebA.txt", "list_attr_celeba.txt"
# Annotations in one of these folders have their images in a neighbouring one.
_SUBFOLDERS = ("anno", "all_data", "sampled_data", "rem_user_data", "train", "test")


def find_celeba(files: list[Path]) -> list[Path]:
    if holds_names(leaf := find_leaf(files)):
        return leaf
    original = [path for path in files if path.name in (_IDENTITIES, _ATTRIBUTES)]
    return find_parquet(files, "celeb_id") or original


def read_celeba(files: list[Path], request: Request) -> Dataset:
    request.refuse("user", "CelebA's users are the people shown")
    label, first = request.label or _LABEL, files[0]
    if first.suffix.lower() == ".parquet":
        batches = _from_parquet(files, label, request.progress)
    else:
        people, labels = (
            _from_leaf(files) if first.suffix.lower() == ".json" else (_identities(first), {})
        )
        if label != _LABEL or not labels:
            labels = _attribute(path := _near(first, _ATTRIBUTES), label)
            if unlabelled := people.keys() - labels.keys():
                raise InputError(f"{path} has no line for {min(unlabelled)}; is it cut short?")
            if first.suffix.lower() != ".json" and (unowned := labels.keys() - people.keys()):
                path = _near(first, _IDENTITIES)
                raise InputError(f"{path} has no line for {min(unowned)}; is it cut short?")
        batches = _from_folder(_near(first, min(people)).parent, people, labels, request.progress)
    return collect(batches, (f"not {label}", label), first)


def _from_parquet(files: list[Path], label: str, progress: Progress) -> Iterator[Batch]:
    attributes = [name for name in column_names(files[0]) if name not in ("image", "celeb_id")]
    if label not in attributes:
        raise not_found("CelebA attribute", label, attributes)
    for rows in read_rows(files, "celeb_id", label, progress):
        yield Batch(
            np.stack([decode(content, "RGB", _SIDE, place) for content, _, _, place in rows]),
            [_flag(value, place) for _, _, value, place in rows],
            [person for _, person, _, _ in rows],
        )


def _from_folder(
    folder: Path, people: dict[str, str], labels: dict[str, int], progress: Progress
) -> Iterator[Batch]:
    names = sorted(people)
    if missing := sorted(people.keys() - {path.name for path in folder.iterdir()}):
        raise InputError(f"{folder} lacks {len(missing):,} of the images, first {missing[0]}")
    with progress.task("Reading images", len(names)) as advance:
        for start in range(0, len(names), BATCH):
            part, images = names[start : start + BATCH], []
            for path in map(folder.joinpath, part):
                with reading(path):
                    images.append(decode(path.read_bytes(), "RGB", _SIDE, str(path)))
            yield Batch(np.stack(images), [labels[n] for n in part], [people[n] for n in part])
            advance(len(part))


def _from_leaf(files: list[Path]) -> tuple[dict[str, str], dict[str, int]]:
    """For each image's name, its person and whether they smile."""
    people, labels = {}, {}
    for path in files:
        for person, names, values in read_people(path):
            for name, value in zip(map(str, names), values.tolist(), strict=True):
                people[name], labels[name] = person, _flag(value, f"{name} in {path}")
    return people, labels


def _identities(annotation: Path) -> dict[str, str]:
    path = _near(annotation, _IDENTITIES)
    people = {}
    for place, fields in _lines(path):
        if len(fields) != 2 or not fields[1].isdecimal():
            raise InputError(f"{place} should be an image's name and a person's number")
        people[fields[0]] = str(int(fields[1]))
    return people


def _attribute(path: Path, label: str) -> dict[str, int]:
    lines = _lines(path)
    _, names = next(lines)
    if len(names) == 1:  # The count of images, which some copies lack.
        _, names = next(lines, ("", []))
    if label not in names:
        raise InputError(f"{path}: {not_found('attribute', label, names)}")
    labels, column = {}, 1 + names.index(label)  # The column of file names has no header.
    for place, fields in lines:
        if len(fields) != 1 + len(names):
            raise InputError(f"{place} has {len(fields) - 1} values for {len(names)} attributes")
        labels[fields[0]] = _flag(fields[column], place)
    return labels


def _flag(value: Any, place: str) -> int:
    if value not in (1, 0, -1, "1", "0", "-1"):
        raise InputError(f"{place} has the label {value!r}, which is neither yes (1) nor no")
    return int(value in (1, "1"))


def _lines(path: Path) -> Iterator[tuple[str, list[str]]]:
    with reading(path):
        text = path.read_text(encoding="utf-8-sig")
    if not text.strip():
        raise InputError(f"{path} is empty")
    for number, line in enumerate(text.splitlines(), 1):
        if fields := line.split():
            yield f"line {number} of {path}", fields


def _near(annotation: Path, name: str) -> Path:
    """The file of this name that belongs to the same copy of CelebA."""
    root = annotation.absolute().parent
    root = root.parent if root.name.lower() in _SUBFOLDERS else root
    for depth in range(4):
        for folder in sorted(root.glob("*/" * depth)) if depth else [root]:
            if (folder / name).is_file():
                return folder / name
    raise InputError(
        f"{name} is nowhere under {root}; CelebA needs {_IDENTITIES}, {_ATTRIBUTES} "
        "and the unpacked folder img_align_celeba"
    )
