"""Training a model for use, in one call."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from fairgain.data.dataset import Dataset
from fairgain.data.given import name_of, source_of
from fairgain.data.schema import Declared, Embedded
from fairgain.data.tables.schema_file import declared_by, read_schema
from fairgain.errors import CHECK, InputError
from fairgain.learners.factories import learner_kinds
from fairgain.learners.methods import EARLY_STOPPING, FAIR_METHODS
from fairgain.learners.networks.custom import Custom
from fairgain.learners.protocol import Learner, TrainingSet
from fairgain.progress import Progress
from fairgain.release.ledger import Ledger
from fairgain.release.measuring import Measuring, measured
from fairgain.release.model import Model
from fairgain.release.training import FROM_DATA, Trained, train_once
from fairgain.report.train.wording import verdict
from fairgain.studies.doubts import with_copies
from fairgain.studies.learners import learner_entries, picture_learner
from fairgain.studies.options import table_learner
from fairgain.studies.prepare import refuse_regression
from fairgain.studies.result import provenance
from fairgain.studies.train.budget import (
    at_level,
    known_size,
    schema_mu,
    training_size,
    with_cap,
    with_method,
)
from fairgain.studies.train.config import TrainConfig
from fairgain.studies.train.entry import TrainEntry
from fairgain.studies.train.measuring import (
    cells_of,
    groups_of,
    joined,
    read_held_out,
    stop_early,
    who_measures,
)
from fairgain.studies.train.result import TrainResult
from fairgain.studies.train.rows import GivenRows, TableRows, read_rows
from fairgain.studies.workspace import Workspace
from fairgain.summaries import as_json

if TYPE_CHECKING:
    from torch import nn

    from fairgain.learners.networks.learner import Network

_OTHER_PEOPLE = "It holds for anyone who is not in both the table and the held-out rows."


def train_model(config: TrainConfig, workspace: Workspace) -> TrainResult:
    """Return the model, with its claim and its own figures."""
    if config.register_as and not config.out:
        raise InputError("register needs out, the folder for the model")
    progress, ledger = workspace.progress, Ledger(config.delta)
    all_rows = read_rows(config.data, config, progress)
    name, learner = _learner(config, all_rows)
    rows = with_cap(all_rows, config, ledger)
    dataset, declared, size = _encoded(rows, learner, config, ledger)
    _check(name, learner, dataset, config)
    data, parts = _divided(dataset, declared, size, learner, config)
    if config.held_out is not None:
        ledger.condition = _OTHER_PEOPLE
        parts.append(_held_out(config, all_rows, declared, ledger.rows, progress))
    learner = at_level(learner, data.planned_size or 0, config, ledger)
    if config.out and isinstance(learner, Custom):  # Better now than after the training.
        from fairgain.release.network import exported

        exported(learner.build_for(data.shape, data.classes, data.schema).eval(), data.shape)
    notes = with_copies(dataset, len(dataset))
    if config.rows and not 0.8 < len(rows) / config.rows < 1.25:
        notes.append(
            f"the table has {len(rows):,} rows, far from --rows; ε holds, but batches are of "
            "another size"
        )
    workspace.begin(*(f"Note: {note}." for note in notes))

    model, stopped = _trained(learner, data, dataset, joined(parts), config, ledger, progress)
    figures = ("perplexity",) if dataset.schema.predicts_tokens else ("accuracy", "auc")
    quality = dict.fromkeys((*figures, "verdict")) | (model.quality or {})
    entry = as_json(
        TrainEntry(
            learner=name,
            method=config.method or learner.method_name,
            defense=config.defense or "none",
            level=learner.level,
            level_name=learner.level_name,
            epsilon_upper=model.epsilon_upper,
            epsilon_scope=model.epsilon_scope,
            advantage_upper=model.advantage_upper,
            tpr_at_1pct_upper=model.tpr_at_1pct_upper,
            delta=ledger.claim.delta,
            epsilon_unit=config.unit_given(config.user),
            train_size=data.planned_size,
            held_out_rows=None if config.held_out is None else quality["measured_rows"],
            quality=quality,
            stopped_after=stopped,
            settings=learner.model_dump(),
            ledger=ledger.entries,
        )
    )
    if entry["verdict"] not in ("better than guessing", "better than pretrained"):
        progress.note(verdict(entry))
    about = {"data": [{"dataset": name_of(source_of(config.data))}], "results": [entry]}
    checks = [note for note in notes if note.startswith(CHECK)]
    return TrainResult(provenance(config.name) | about, model, config.register_as, checks)


def _learner(config: TrainConfig, rows: GivenRows) -> tuple[str, Learner]:
    """Return the learner's name, and the learner at the stated level or else its default one."""
    fair = config.method in FAIR_METHODS
    default = table_learner(config) if isinstance(rows, TableRows) else "convnet"
    declared = read_schema(config.schema_file).encoding.columns if config.schema_file else ()
    if any(isinstance(column, Embedded) for column in declared):
        default = "small-fc"
    if isinstance(rows, TableRows) and rows.raw.settings.picture:
        default = picture_learner(has_encoder=bool(config.encoder))
    kinds = config.kinds or learner_kinds([config.method if fair else default])
    levels = config.model_dump(include={"sigma", "budget", "epsilon"})
    group = next(iter(config.groups), None)
    [(name, entry)] = learner_entries(kinds, levels, config.stated, group).items()
    entry.check(name, {})
    learner = entry.build(name, {}, next(iter(entry.levels), None))
    if learner.released_as is None:
        raise InputError(f"{name} is not private, so it has no ε to be released under")
    if config.method and not fair and not learner.takes_steps:
        raise InputError(f"--method {config.method} is for networks, and {name} is none")
    if learner.tokenizer and config.task == "regression":
        raise InputError(f"{name} predicts classes or the next token; leave out --task regression")
    return name, learner


def _encoded(
    rows: GivenRows, learner: Learner, config: TrainConfig, ledger: Ledger
) -> tuple[Dataset, Declared, int | None]:
    """Return the encoded rows, their whole schema, and their number if anything needs it."""
    declared = read_schema(config.schema_file) if config.schema_file else None
    if learner.draws and config.groups and isinstance(rows, TableRows):  # A fair classifier.
        rows = rows.with_two_groups(declared, config.groups[0])
    if learner.tokenizer and isinstance(rows, TableRows):
        declared = rows.with_its_text(declared)
    columns = rows.open_columns(declared)
    if columns is None and config.schema_epsilon:
        raise InputError("the schema leaves nothing to choose; leave out --schema-epsilon")
    is_private = columns is not None and not config.public_values
    size = known_size(rows, config, ledger) if learner.needs_size or is_private else None
    if config.public_values:
        holds_no_values = declared and declared.encoding.predicts_tokens and not config.groups
        ledger.uncovered(
            "the file's layout" if holds_no_values else f"the file's layout, {FROM_DATA}"
        )
    elif learner.tokenizer:
        ledger.uncovered("the table's header")
    elif columns:
        ledger.uncovered("the names of the columns")
    if is_private:
        assert size
        declared = rows.chosen_schema(
            declared,
            ledger,
            schema_mu(learner, size, columns or 0, config, ledger),
            needs_ranges=not learner.finds_cuts,
        )
    dataset = rows.encoded(declared)
    if encoder := dataset.schema.image_encoder:
        ledger.uncovered(encoder.training)
    if is_private:
        dataset = replace(dataset, notes=(_chosen_note(dataset), *dataset.notes))
    if config.public_values:
        own = declared_by(dataset)
        declared = own.model_copy(
            update={"groups": own.groups | (declared.groups if declared else {})}
        )
    assert declared
    return dataset, declared, size


def _chosen_note(dataset: Dataset) -> str:
    note = "the schema is chosen privately, so it keeps only what many rows share"
    if target := dataset.schema.target:
        note += f". {target.name!r} is read as a quantity; --task classification reads classes"
    return note


def _check(name: str, learner: Learner, dataset: Dataset, config: TrainConfig) -> None:
    if obstacle := learner.obstacle(dataset.features.shape[1:], dataset.outputs):
        raise InputError(f"{name} cannot learn this data: {obstacle}")
    with_method(learner, config).check_columns(dataset.schema, dataset.features)
    if config.defense:
        _require_classes(dataset, f"--defense {config.defense}")
    if config.method == EARLY_STOPPING:
        _require_classes(dataset, EARLY_STOPPING)


def _require_classes(dataset: Dataset, what: str) -> None:
    if dataset.schema.predicts_tokens:
        raise InputError(f"{what} is for a classifier; leave it out, or name a --label")
    refuse_regression(dataset, what)


def _divided(
    dataset: Dataset, declared: Declared, size: int | None, learner: Learner, config: TrainConfig
) -> tuple[TrainingSet, list[Measuring]]:
    """Return the rows that train, and those that measure."""
    measures, groups = who_measures(dataset, config), groups_of(dataset, declared)
    records = dataset.records(np.flatnonzero(~measures))
    if dataset.schema.target:  # A label beyond the range could make a gradient overflow.
        records = replace(records, labels=records.labels.clip(-4, 4))
    planned = training_size(size, config) if size and learner.needs_size else None
    data = TrainingSet(records, len(records), dataset.outputs, dataset.schema, planned_size=planned)
    if with_method(learner, config).needs_groups or config.method == EARLY_STOPPING:
        cells, count = cells_of(groups, config.groups)
        data = replace(data, groups=cells[~measures], group_count=count)
    own = {name: replace(group, codes=group.codes[measures]) for name, group in groups.items()}
    return data, [Measuring(dataset.records(np.flatnonzero(measures)), own)]


def _held_out(
    config: TrainConfig, own: GivenRows, declared: Declared, most: int, progress: Progress
) -> Measuring:
    try:
        dataset = read_held_out(config, own, most, progress).encoded(declared)
    except InputError as error:
        raise InputError(f"--held-out: {error}") from None
    return Measuring(dataset.records(np.arange(len(dataset))), groups_of(dataset, declared))


def _trained(
    learner: Learner,
    data: TrainingSet,
    dataset: Dataset,
    part: Measuring,
    config: TrainConfig,
    ledger: Ledger,
    progress: Progress,
) -> tuple[Model, int | None]:
    """Return the measured model, and the epoch at which it stopped if that was early."""
    stops, stopped = config.method == EARLY_STOPPING, None
    trained, epochs = _train(learner, data, config, progress, keep_epochs=stops)
    noise = ledger.measure() if config.measures else None
    if noise and stops:
        of_stopping, noise = noise.split([1, 1])
        stopped = stop_early(trained, epochs, part, of_stopping)
    model = replace(trained.for_use(dataset, ledger), epsilon_unit=config.unit_given(config.user))
    model = model.with_defense(config.defense) if config.defense else model
    if noise:
        # PEFT would not apply a calibration, and so would give other answers than fairgain.
        calibrates = not learner.finds_cuts and learner.released_as != "adapter"
        may_shift = data.groups is None  # A repair rests on where the model draws its line.
        model = measured(model, part, noise, may_shift=may_shift, calibrates=calibrates)
    return model, stopped


def _train(
    learner: Learner,
    data: TrainingSet,
    config: TrainConfig,
    progress: Progress,
    *,
    keep_epochs: bool,
) -> tuple[Trained, list[dict[str, Any]]]:
    """Return the model, and on request its weights after each epoch."""
    if not learner.takes_steps:
        return train_once(learner, data, config), []
    if learner.is_costly and not keep_epochs:
        return _train_showing_steps(cast("Network", learner), data, config, progress), []
    epochs: dict[int, dict[str, Any]] = {}
    with progress.task("epochs", learner.model_dump()["epochs"]) as advance:

        def after_epoch(done: int, networks: "list[nn.Module]") -> None:
            if done:
                advance(done not in epochs)  # Training starts again if a GPU runs out of memory.
                weights = networks[0].state_dict() if keep_epochs else {}
                epochs[done] = {name: each.cpu().clone() for name, each in weights.items()}

        trained = train_once(learner, replace(data, after_epoch=after_epoch), config)
    return trained, list(epochs.values())


def _train_showing_steps(
    learner: "Network", data: TrainingSet, config: TrainConfig, progress: Progress
) -> Trained:
    seen: set[int] = set()
    with progress.task("steps", learner.schedule(data.size).steps) as advance:

        def after_step(number: int) -> None:
            advance(number not in seen)
            seen.add(number)

        return train_once(learner, replace(data, after_step=after_step), config)
