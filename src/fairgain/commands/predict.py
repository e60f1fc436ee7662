"""A saved model's answers for new records."""

import gzip
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import pandas as pd

from fairgain.data.config import DataConfig
from fairgain.data.new_pictures import NAME, find_pictures
from fairgain.data.reading import list_files, open_unpacked
from fairgain.data.sources import load_dataset, locate
from fairgain.files import csv_text
from fairgain.outputs import CARD, MODEL_FILES, RECORD, check_named, writing_named
from fairgain.progress import Progress
from fairgain.release.served import load_model


def predict(
    folder: Path, data: str, layout: dict[str, Any], out: Path, *, replace: bool = False
) -> int:
    """Write the answers as CSV, and return how many they are."""
    model, progress = load_model(folder), Progress()
    of_model = ("model.json", "summary.json", RECORD, CARD, *MODEL_FILES)
    inputs = [folder / name for name in of_model]
    columns = list(model._answer_columns)
    if pictures := find_pictures(data, layout, model._schema):
        columns.insert(0, NAME)
        inputs += [locate(data), *(each for each in pictures.pictures if isinstance(each, Path))]
    else:
        inputs += list_files(locate(data))
    header = csv_text(pd.DataFrame(columns=columns), header=True)
    inputs += folder.glob("mlflow/**/*")
    check_named(out, inputs, partial(_starts_with, header), replace=replace)
    if pictures:
        for note in pictures.notes:
            progress.note(f"Note: {note}.")
        batches = pictures.batches(model._schema, model._shape)
    elif model._schema.columns:
        batches = model._batches(data, layout, progress)
    else:
        images = load_dataset(DataConfig.parse(layout | {"source": data}), progress)
        batches = model._batches(images.features, {})
    count = 0
    with ExitStack() as held:
        file = held.enter_context(writing_named(out))
        if out.suffix == ".gz":
            file = cast(IO[bytes], held.enter_context(gzip.GzipFile("", "wb", fileobj=file)))
        for features in batches:
            answers = model._answers(features)
            if pictures:
                answers.insert(0, NAME, pictures.names[count : count + len(features)])
            file.write(csv_text(answers, header=not count).encode())
            count += len(features)
    return count


def _starts_with(header: str, path: Path) -> bool:
    with open_unpacked(path) as file:
        return file.read(len(header.encode())) == header.encode()
