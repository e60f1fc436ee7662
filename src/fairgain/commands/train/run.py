"""Training a model for use, in one call."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec

import numpy as np

from fairgain.commands.doubts import is_weak, no_better, with_copies
from fairgain.commands.executor import Workspace, command
from fairgain.commands.groups.config import EARLY_STOPPING, FAIR_METHODS
from fairgain.commands.learners import default_learner, learner_entries, learner_kinds
from fairgain.commands.prepare import refuse_regression
from fairgain.commands.result import provenance
from fairgain.commands.train.config import TrainConfig
from fairgain.commands.train.held_out import HeldOut
from fairgain.commands.train.result import TrainResult, replace_model
from fairgain.commands.train.rows import Rows, read_rows
from fairgain.data.given import name_of, source_of
from fairgain.errors import CHECK, InputError
from fairgain.learners.networks.custom import Custom
from fairgain.learners.protocol import Learner, TrainingSet
from fairgain.privacy.guarantee import Guarantee
from fairgain.progress import Progress
from fairgain.release.model import CLAIM, Model
from fairgain.release.training import Trained, train_once, warn_of_raw_values

if TYPE_CHECKING:
    from torch import nn

Keywords = ParamSpec("Keywords")


@command(TrainConfig)
def run_train(config: TrainConfig, workspace: Workspace) -> TrainResult:
    """Train one private model for use, on all rows, with the training that the audits test.

    There is no seed: noise and batches come from the operating system's entropy. Without `schema`
    or `schema_epsilon`, it warns of the raw values that the model holds.

    Example:
        >>> import fairgain
        >>> model = fairgain.train("table.csv", label="income", epsilon=3)
        >>> predictions = model.predict("new.csv")
    """
    if config.register_as and not config.out:
        raise InputError("register needs out, the folder for the model")
    rows = read_rows(config, workspace.progress)
    name, learner = _learner(config, rows)
    rows = rows.counted(config) if learner.needs_size else rows
    learner, claim = _at_level(learner, config, rows)
    dataset = rows.dataset
    learner.check_columns(dataset.schema, dataset.features)
    records = dataset.records(np.arange(len(dataset)))
    data = TrainingSet(
        records, len(records), dataset.outputs, dataset.schema, planned_size=rows.size or None
    )
    if config.defense:
        refuse_regression(dataset, f"--defense {config.defense}")
    if config.method == EARLY_STOPPING:
        refuse_regression(dataset, EARLY_STOPPING)
    if learner.needs_groups or config.method == EARLY_STOPPING:
        groups, count = rows.cells()
        data = replace(data, groups=groups, group_count=count)
    held_out = None if config.held_out is None else HeldOut.read(config, rows, workspace.progress)
    if config.out and isinstance(learner, Custom):  # Better now than after the training.
        from fairgain.release.network import exported

        exported(learner.build_for(data.shape, data.classes, data.schema).eval(), data.shape)
    notes = with_copies(dataset, len(dataset))
    workspace.begin(*(f"Note: {note}." for note in notes))
    checks = [note for note in notes if note.startswith(CHECK)]
    if not (config.schema_file or config.schema_epsilon):
        warn_of_raw_values(dataset)

    stops = config.method == EARLY_STOPPING
    trained, epochs = _train(learner, data, config, workspace.progress, keep_epochs=stops)
    stopped = {"stopped_after": held_out.stop_early(trained, epochs)} if held_out and stops else {}
    outside = (*rows.outside, *["the held-out rows, which chose the epoch"] * stops)
    model = trained.for_use(dataset, claim, outside)
    model = model.with_defense(config.defense) if config.defense else model
    if config.out:
        replace_model(model, workspace.folder)
    entry = {
        "learner": name,
        "method": config.method or learner.method_name,
        "defense": config.defense or "none",
        "level": learner.level,
        "level_name": learner.level_name,
        **{key: getattr(model, key) for key in CLAIM},
        "delta": claim.delta,
        "epsilon_unit": config.unit_given(config.user),
        "train_size": rows.size or None,
        **dict.fromkeys(("held_out_rows", "accuracy", "auc")),
        **(held_out.figures(model) if held_out else {}),
        **stopped,
        "settings": learner.model_dump(),
    }
    if is_weak(entry["accuracy"], entry.get("majority_accuracy")):
        facts = entry | {"label": dataset.column_of("label") or "label"}
        checks.append(no_better(facts, [name]))
        workspace.progress.note(f"Note: {checks[-1]}.")
    about = {"data": [{"dataset": name_of(source_of(config.data))}], "results": [entry]}
    return TrainResult(provenance(config.name) | about, model, config.register_as, checks)


def _for_its_model(run: Callable[Keywords, TrainResult]) -> Callable[Keywords, Model]:
    @wraps(run)
    def train(*data: Keywords.args, **keywords: Keywords.kwargs) -> Model:
        return run(*data, **keywords).model

    train.__name__ = train.__qualname__ = "train"
    train.__doc__ = str(run.__doc__).replace("TrainResult", "NetworkModel or TreeModel")
    train.__signature__ = inspect.signature(run).replace(return_annotation=Model)  # type: ignore[attr-defined]
    return train


train = _for_its_model(run_train)


def _learner(config: TrainConfig, rows: Rows) -> tuple[str, Learner]:
    """At the stated level, or else its default one."""
    dataset, fair = rows.dataset, config.method in FAIR_METHODS
    kinds = config.kinds or learner_kinds([config.method if fair else default_learner(dataset)])
    levels = config.model_dump(include={"sigma", "budget", "epsilon"})
    [(name, entry)] = learner_entries(
        kinds, levels, config.stated, next(iter(dataset.groups), None)
    ).items()
    entry.check(name, {})
    learner = entry.build(name, {}, next(iter(entry.levels), None))
    if learner.released_as is None:
        raise InputError(f"{name} is not private, so it has no ε to be released under")
    if config.method and not fair and not learner.takes_steps:
        raise InputError(f"--method {config.method} is for networks, and {name} is none")
    if obstacle := learner.obstacle(dataset.features.shape[1:], dataset.outputs):
        raise InputError(f"{name} cannot learn this data: {obstacle}")
    learner.check_columns(dataset.schema, dataset.features)
    return name, learner


def _at_level(learner: Learner, config: TrainConfig, rows: Rows) -> tuple[Learner, Guarantee]:
    """The training gets what the other releases leave of the budget."""
    delta = config.delta - sum(each.delta for each in rows.spent.values())
    terms = rows.size, delta, rows.per_unit, config.accountant
    if config.sigma:
        learner = learner.with_joint_level()
    for epsilon in config.epsilon:
        # The last factor keeps the rounding of the sums from exceeding the total.
        rest = epsilon - sum(each.epsilon for each in rows.spent.values()) * (1 + 1e-9)
        learner = learner.with_epsilon(rest, *terms)
    if config.method not in (None, EARLY_STOPPING):
        [learner] = learner.by_methods([config.method])
    if (claim := learner.guarantee(*terms)) is None:
        raise InputError(
            f"{learner.method_name} is not private, so it has no ε to be released under"
        )
    for purpose, budget in rows.spent.items():
        claim = claim.plus(budget.epsilon, budget.delta, purpose)
    return learner, claim


def _train(
    learner: Learner,
    data: TrainingSet,
    config: TrainConfig,
    progress: Progress,
    *,
    keep_epochs: bool,
) -> tuple[Trained, list[dict[str, Any]]]:
    """The model, and on request its weights after each epoch."""
    if not learner.takes_steps:
        return train_once(learner, data, config), []
    epochs: dict[int, dict[str, Any]] = {}
    with progress.task("epochs", learner.model_dump()["epochs"]) as advance:

        def after_epoch(done: int, networks: "list[nn.Module]") -> None:
            if done:
                advance(done not in epochs)  # Training starts again if a GPU runs out of memory.
                weights = networks[0].state_dict() if keep_epochs else {}
                epochs[done] = {name: each.cpu().clone() for name, each in weights.items()}

        trained = train_once(learner, replace(data, after_epoch=after_epoch), config)
    return trained, list(epochs.values())
