"""The stage `train`. A new model spends ε again, so one is kept until its inputs change."""

from pathlib import Path
from typing import Any

from fairgain.commands.train import run_train
from fairgain.data.given import load_given
from fairgain.files import digest, read_json, write_json
from fairgain.outputs import finish_swap
from fairgain.pipeline.inputs import hash_options
from fairgain.studies.prepare import data_config
from fairgain.studies.train.config import TrainConfig

_NO_INPUTS = ("register", "replace")
_NOT_IN_EARLIER_RECORDS: Any = {
    "columns": {"__all__": {"order_assumed", "is_scaled"}},
    "target": {"order_assumed", "is_scaled"},
}


def train_if_changed(config: TrainConfig, folder: Path) -> dict[str, Any]:
    """The model's summary. The hash of its inputs lies outside its folder, which may be shared."""
    finish_swap(folder)
    dataset = load_given(config.data, data_config(config))
    # The stage `track` registers it.
    keywords = {key: each for key, each in config.keywords.items() if key not in _NO_INPUTS}
    schema = dataset.schema.model_dump(exclude=_NOT_IN_EARLIER_RECORDS)
    inputs = digest(repr(sorted(keywords.items())), dataset.digest, schema)
    record = folder.with_name(f".{folder.name}.inputs.json")
    unchanged = record.exists() and read_json(record) == inputs and (folder / "mlflow").exists()
    named = hash_options({key: keywords.get(key, ()) for key in ("learner", "held_out")})
    named_record = folder.with_name(f".{folder.name}.named.json")
    if named_record.exists() and read_json(named_record) != named:  # Earlier releases wrote none.
        unchanged = False
    if not unchanged or _stored_unit(folder) != config.unit_given(config.user):
        record.unlink(missing_ok=True)
        run_train(**keywords, out=folder, track=False, replace=True)
        write_json(record, inputs)
    write_json(named_record, named)
    return read_json(folder / "summary.json")


def _stored_unit(folder: Path) -> str:
    """Return what the kept model's ε covers. Earlier releases took `user` alone for a record."""
    return read_json(folder / "summary.json")["results"][0]["epsilon_unit"]
