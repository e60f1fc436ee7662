"""`train_trees`: `train` for the private trees, with their settings as keywords."""

from typing import Any, cast

from fairgain.commands.train.run import train
from fairgain.data.config import TableOptions
from fairgain.data.given import Given
from fairgain.errors import InputError
from fairgain.learners.registry import make_learner
from fairgain.release.trees import TreeModel


def train_trees(
    data: Given,
    *,
    label: str | None = None,
    learner: str = "dpboost",
    budget: float | None = None,
    epsilon: float | None = None,
    **settings: Any,
) -> TreeModel:
    """Train `dpboost` or `dpxgboost` on a table, at the level `budget` or to a total `epsilon`.

    There is no seed: the noise comes from the operating system's entropy, which is never stored.
    `settings` are the learner's, `schema`, and the options for reading a table, such as `ignore`.
    """
    options = {
        key: settings.pop(key) for key in (*TableOptions.model_fields, "schema") if key in settings
    }
    trees = make_learner(learner, settings, learner)
    if trees.released_as != "booster":
        raise InputError(f"learner must be dpboost or dpxgboost, but is {learner!r}")
    if (budget is None) == (epsilon is None) or trees.level_name in settings:
        raise InputError(f"state the privacy once: budget (its {trees.level_name}) or epsilon")
    options |= {"label": label, "learner": learner, "budget": budget, "epsilon": epsilon}
    return cast(TreeModel, train(data, settings=settings, progress=False, **options))
