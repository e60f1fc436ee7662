"""The learners by name."""

from collections.abc import Mapping
from typing import Any, cast

from fairgain.errors import not_found
from fairgain.learners.networks.learner import Network
from fairgain.learners.protocol import Learner
from fairgain.settings import Settings

_LEARNERS: dict[str, tuple[type[Settings], dict[str, Any]]] = {
    "small-fc": (
        Network,
        {"layers": 3, "units": 64, "batch_size": 256, "epochs": 30, "learning_rate": 0.01},
    ),
    "fc": (Network, {"layers": 5, "units": 500}),
}


def learner_type(kind: str) -> type[Learner]:
    if kind not in _LEARNERS:
        raise not_found("learner", kind, _LEARNERS)
    return cast(type[Learner], _LEARNERS[kind][0])


def make_learner(kind: str, options: Mapping[str, Any], where: str = "") -> Learner:
    """The named learner, with `options` in place of its defaults."""
    settings = cast(type[Settings], learner_type(kind))
    return cast(Learner, settings.parse({**_LEARNERS[kind][1], **options}, where))
