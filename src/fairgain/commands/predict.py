"""A saved model's answers for new records."""

from pathlib import Path

from fairgain.data.config import DataConfig
from fairgain.data.named.catalog import CATALOG
from fairgain.data.sources import load_dataset, load_with_table, locate
from fairgain.data.tables.table import read_table
from fairgain.errors import InputError
from fairgain.files import write_csv
from fairgain.progress import Progress
from fairgain.release.served import load_model


def predict(folder: Path, settings: DataConfig, out: Path, progress: Progress) -> int:
    """Write them as CSV, and return how many they are."""
    source = locate(settings.source)
    if out.is_dir() or (out.exists() and out.samefile(source)):
        raise InputError(f"{out} is {'a folder' if out.is_dir() else 'the data'}; name a new file")
    model = load_model(folder)
    if not model._schema.columns:
        records = load_dataset(settings, progress).features
    else:
        named = settings.source in CATALOG or source.is_dir()
        table = load_with_table(settings, progress).table if named else read_table(source, settings)
        if table is None:
            raise InputError(f"the model takes a table, but {source} holds images")
        for note in table.notes:
            progress.note(f"Note: {note}.")
        records = model._encoded(table)
    write_csv(out, model._answers(records))
    return len(records)
