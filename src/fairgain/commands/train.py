"""`fairgain train`."""

from typing import TYPE_CHECKING, Any, cast

from fairgain.commands.executor import execute
from fairgain.commands.keywords import command
from fairgain.data.config import TableOptions
from fairgain.data.given import Given
from fairgain.errors import InputError
from fairgain.learners.registry import make_learner
from fairgain.release.trees import TreeModel
from fairgain.studies.train.config import TrainConfig
from fairgain.studies.train.result import TrainResult
from fairgain.studies.train.run import train_model

if TYPE_CHECKING:
    from fairgain.release.adapter import AdapterModel
    from fairgain.release.network import NetworkModel

_OF_TRAIN = (
    *TableOptions.model_fields,
    *("schema", "public_values", "measure", "user", "unit", "rows_per_person"),
)


@command(TrainConfig)
def run_train(config: TrainConfig) -> TrainResult:
    """Train one private model for use, and return it with its summary."""
    return execute(config, train_model)


@command(TrainConfig)
def train(config: TrainConfig) -> "NetworkModel | TreeModel | AdapterModel":
    """Train one private model for use, with the training that the audits test.

    Its ε covers all that the model holds, unless you declare values public. About a tenth of the
    people measure it in place of training it. There is no seed: noise and batches come from the
    operating system's entropy.

    Example:
        >>> import fairgain
        >>> model = fairgain.train("table.csv", label="income", epsilon=3)
        >>> predictions = model.predict("new.csv")
    """
    return cast("NetworkModel | TreeModel | AdapterModel", execute(config, train_model).model)


def train_trees(
    data: Given,
    *,
    label: str | None = None,
    learner: str = "dpboost",
    budget: float | None = None,
    epsilon: float | None = None,
    **settings: Any,
) -> TreeModel:
    """Train private trees for use on a table. State the privacy by `budget` or by `epsilon`.

    There is no seed: the noise comes from the operating system's entropy, which is never stored.

    Args:
        data: A table's file, a data set's name, or a DataFrame.
        label: The column to predict. It must have two classes.
        learner: "dpboost" or "dpxgboost".
        budget: The learner's level: its `total_budget` or `dp_epsilon_per_tree`.
        epsilon: The ε of the whole model.
        **settings: The learner's settings, options for reading the table, and `schema`,
            `public_values`, `measure`, `user`, `unit` and `rows_per_person` as `train` takes them.

    Returns:
        The model, whose `epsilon_scope` says what its `epsilon_upper` covers.

    Raises:
        InputError: For bad data or options.

    Example:
        >>> import fairgain
        >>> model = fairgain.train_trees("table.csv", label="income", epsilon=5)
        >>> chances = model.predict_proba("new.csv")
    """
    options = {key: settings.pop(key) for key in _OF_TRAIN if key in settings}
    trees = make_learner(learner, settings, learner)
    if trees.released_as != "booster":
        raise InputError(f"learner must be dpboost or dpxgboost, but is {learner!r}")
    if (budget is None) == (epsilon is None) or trees.level_name in settings:
        raise InputError(f"state the privacy once: budget (its {trees.level_name}) or epsilon")
    options |= {"label": label, "learner": learner, "budget": budget, "epsilon": epsilon}
    return cast(TreeModel, train(data, settings=settings, progress=False, **options))
