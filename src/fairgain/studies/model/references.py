"""Checks that a census's models can stand in for a trained one."""

from typing import Any

from fairgain.data.dataset import Dataset, Records
from fairgain.errors import InputError
from fairgain.learners.inputs import users_code
from fairgain.learners.networks.custom import Custom
from fairgain.learners.protocol import Learner
from fairgain.learners.retraining import parts_of, settled
from fairgain.studies.model.asking import gives_chances

_TRIAL_ROWS = 64
_SIDED = ("class_weights", "scale_pos_weight", "monotone_constraints", "monotonic_cst", "priors")
_NEUTRAL = ("None", "1", "1.0", "()")


def refuse_squashed(name: str, learner: Learner, dataset: Dataset, records: Records) -> None:
    """Refuse a network whose probabilities the training would take for logits."""
    if not isinstance(learner, Custom) or dataset.schema.target:
        return
    import torch

    with torch.random.fork_rng(devices=[]), users_code(name):
        network = learner.as_made(records.features.shape[1:], dataset.outputs)
        squashed = gives_chances(network, records.features[:_TRIAL_ROWS])
    if squashed:
        raise InputError(
            f"learner {name} ends in a sigmoid or a softmax, which its training would read as "
            "logits; leave that step out of --learner. The --model may keep it"
        )


def refuse_sided(model: Any, reordering: str) -> None:
    """Refuse settings that go by class numbers, which the shadow models order differently."""
    for part in parts_of(settled(model)):
        for name, value in part.get_params().items():
            by_class = name == "class_weight" and isinstance(value, dict)
            if by_class or (name in _SIDED and str(value) not in _NEUTRAL):
                raise InputError(
                    f"{reordering}. Its {name} would then favour another class in the shadow "
                    "models; give the label as the model learnt it"
                )
