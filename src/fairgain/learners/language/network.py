"""A pretrained model with LoRA adapters (Hu et al. 2021), as a network that takes token numbers."""

import copy
from pathlib import Path
from typing import Any, Protocol, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from fairgain.data.tables.pretrained import loading
from fairgain.data.tables.tokens import PADDING
from fairgain.learners.language.base import Base, base_of
from fairgain.learners.language.vocabulary import read_out

_SCALE = 2
"""LoRA's α over its rank."""
_HEAD_DEVIATION = 0.02


class Adapting(Protocol):
    """The settings that shape the adapters."""

    @property
    def model(self) -> str: ...
    @property
    def revision(self) -> str: ...
    @property
    def rank(self) -> int: ...
    @property
    def blocks(self) -> int: ...
    @property
    def max_tokens(self) -> int: ...


class Adapted(nn.Module):
    """Gives each class's logit, or the outputs of the task `NextToken`.

    Dropout stays off, so that the frozen blocks are one fixed function of each text.
    """

    def __init__(self, base: Base, peft: Any) -> None:
        """`peft` is a PeftModel around a twin of the base."""
        super().__init__()
        self._base, self.peft = base, peft
        self.train()

    @classmethod
    def fresh(cls, settings: Adapting, classes: int) -> Self:
        """Return new adapters in each linear layer of the last blocks, and a classifier's head."""
        with loading(settings.model, "peft"):
            from peft import LoraConfig, get_peft_model
            from transformers.pytorch_utils import Conv1D

        base = base_of(settings.model, settings.revision, classes, settings.blocks)
        twin = base.twin()
        layers = {name: twin.get_submodule(name) for name in base.adaptable}
        config = LoraConfig(
            task_type="SEQ_CLS" if classes > 1 else "CAUSAL_LM",
            r=settings.rank,
            lora_alpha=_SCALE * settings.rank,
            target_modules=list(layers),
            fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
            modules_to_save=list(base.new_layers) or None,
        )
        revision = None if Path(settings.model).expanduser().is_dir() else settings.revision
        peft = get_peft_model(twin, config, revision=revision)
        for name, parameter in peft.named_parameters():
            if parameter.requires_grad and "modules_to_save" in name:
                _start_anew(name, parameter)
        return cls(base, peft)

    def train(self, mode: bool = True) -> Self:
        """Opacus follows only the layers that are in training mode, so those alone enter it."""
        super().train(False)
        self.training = mode
        for module in self.modules():
            if any(each.requires_grad for each in module.parameters(recurse=False)):
                module.training = mode
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "Adapted":
        frozen = {id(each): each for each in self.parameters() if not each.requires_grad}
        return Adapted(self._base, copy.deepcopy(self.peft, memo | frozen))

    def forward(self, numbers: Tensor) -> Tensor:
        """`numbers` has the shape (texts, max_tokens), with `PADDING` after each text."""
        present = numbers != PADDING
        lengths = present.sum(dim=1).tolist()
        present, model = present[:, : max(lengths)], self.peft.get_base_model()
        tokens = numbers[:, : max(lengths)].long().where(present, model.config.pad_token_id)
        states = [self._base.states(own[:n]) for own, n in zip(tokens, lengths, strict=True)]
        inputs = {"input_ids": tokens, "attention_mask": present.long()}
        with self._base.skipping(model, pad_sequence(states, batch_first=True)):
            if self._base.new_layers:
                return model(**inputs).logits
            last = model.base_model(**inputs).last_hidden_state
        wanted = present[:, 1:]
        found = read_out(last[:, :-1][wanted], model.get_output_embeddings(), tokens[:, 1:][wanted])
        rest = (0, numbers.shape[1] - max(lengths))
        halves = [
            functional.pad(
                last.new_full(wanted.shape, empty).masked_scatter(wanted, own), rest, value=empty
            )
            for own, empty in zip(found, (0, -1), strict=True)
        ]
        return torch.cat(halves, dim=1)


def _start_anew(name: str, parameter: nn.Parameter) -> None:
    """The head that came with the model is for other classes, or was drawn from no seed."""
    if parameter.ndim > 1:
        nn.init.normal_(parameter, std=_HEAD_DEVIATION)
    else:
        nn.init.constant_(parameter, 0 if name.endswith("bias") else 1)
