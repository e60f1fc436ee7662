"""A pretrained language model with private LoRA adapters, in the files that PEFT reads."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.special import softmax

from fairgain.arrays import Floats
from fairgain.data.schema import Tokens
from fairgain.data.tables.pretrained import loading, pretrained
from fairgain.data.tables.tokens import PADDING, lengths_of
from fairgain.errors import InputError
from fairgain.outputs import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from fairgain.release.model import Asked, Model
from fairgain.release.saved import About, read_saved

_TOKENS_AT_ONCE = 512
"""Each may have a logit for the whole vocabulary."""


@dataclass(frozen=True, repr=False)
class AdapterModel(Model):
    """A privately fine-tuned language model, from `train` or `AdapterModel.load`.

    Without classes it predicts the next token, and `predict` gives each text's perplexity.
    `epsilon_upper` covers the fine-tuning, and not the base model's own training.
    """

    peft: Any
    """The `PeftModel`, around its own copy of the base model."""

    _weights_file = ADAPTER_WEIGHTS

    @classmethod
    def _of_trained(cls, peft: Any, **fields: Any) -> Self:
        """Return a model that has only the trained weights of that PeftModel.

        That one holds unnoised gradients. It also shares its base with later trainings, into which
        merging the adapters would write.
        """
        with TemporaryDirectory() as folder:
            Path(folder, ADAPTER_WEIGHTS).write_bytes(_weights_of(peft))
            Path(folder, ADAPTER_CONFIG).write_bytes(_config_of(peft))
            column, padding = fields["_schema"].tokens, peft.config.pad_token_id
            return cls(_opened(Path(folder), column, fields["classes"], padding), **fields)

    def predict_proba(self, data: Asked, **options: Any) -> NDArray[np.float32]:
        """Return each class's probability, of shape (texts, classes), ordered as `classes` is."""
        if not self.classes:
            raise InputError("this model predicts the next token; predict gives its perplexities")
        return super().predict_proba(data, **options)

    @staticmethod
    def _library() -> str:
        return f"peft {version('peft')}"

    def _weights(self) -> bytes:
        return _weights_of(self.peft)

    def _other_files(self) -> dict[str, bytes]:
        return {ADAPTER_CONFIG: _config_of(self.peft)}

    @staticmethod
    def _open_weights(path: Path) -> Any:
        about = read_saved(path.parent)
        assert about.encoding.tokens
        return _opened(path.parent, about.encoding.tokens, about.classes, about.pad_token_id)

    @property
    def _about(self) -> About:
        return super()._about.model_copy(update={"pad_token_id": self.peft.config.pad_token_id})

    def _logits(self, features: NDArray[Any]) -> NDArray[np.float32]:
        """Without classes, the one output is the text's mean loss over its tokens."""
        outputs = np.empty((len(features), len(self.classes) or 1), np.float32)
        for rows in _of_like_length(lengths_of(features)):
            outputs[rows] = self._outputs(features[rows]).cpu().numpy()
        return outputs

    @torch.no_grad()
    def _outputs(self, features: NDArray[Any]) -> torch.Tensor:
        longest = lengths_of(features).max()
        numbers = torch.tensor(features[:, :longest], device=self.peft.device).long()
        present = numbers != PADDING
        tokens = numbers.where(present, self.peft.config.pad_token_id)
        logits = self.peft(input_ids=tokens, attention_mask=present.long()).logits
        if self.classes:
            return logits
        chances = logits[:, :-1].log_softmax(dim=2).gather(2, tokens[:, 1:, None])
        counted = present[:, 1:, None]
        return -chances.where(counted, 0).sum(dim=1) / counted.sum(dim=1)

    def _losses(self, features: NDArray[Any]) -> tuple[Floats, Floats]:
        """Return each text's loss with the adapters, and without them."""
        adapted = self._logits(features)[:, 0].astype(np.float64)
        with self.peft.disable_adapter():
            return adapted, self._logits(features)[:, 0].astype(np.float64)

    def _own_chances(self, features: NDArray[Any]) -> NDArray[np.float32]:
        return softmax(self._logits(features), axis=1)

    def _predicted(self, features: NDArray[Any]) -> NDArray[Any]:
        if self.classes:
            return super()._predicted(features)
        return np.exp(self._logits(features)[:, 0], dtype=np.float64)

    def _answers(self, features: NDArray[Any]) -> pd.DataFrame:
        if self.classes:
            return super()._answers(features)
        return pd.DataFrame({"perplexity": self._predicted(features)})

    @property
    def _answer_columns(self) -> dict[str, str]:
        return super()._answer_columns if self.classes else {"perplexity": "double"}


def _of_like_length(lengths: NDArray[np.int64]) -> Iterator[NDArray[np.intp]]:
    """Yield the texts' numbers in chunks, the longest first."""
    left = np.argsort(-lengths, kind="stable")
    while len(left):
        chunk, left = np.split(left, [max(_TOKENS_AT_ONCE // lengths[left[0]], 1)])
        yield chunk


def _weights_of(model: Any) -> bytes:
    from peft import get_peft_model_state_dict
    from safetensors.torch import save

    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    return save({name: each.cpu().contiguous() for name, each in weights.items()}, {"format": "pt"})


def _config_of(model: Any) -> bytes:
    config = model.peft_config["default"].to_dict() | {"inference_mode": True}
    return json.dumps(config, indent=2, sort_keys=True, default=sorted).encode()


def _opened(folder: Path, column: Tokens, classes: tuple[str, ...], padding: int | None) -> Any:
    kind = "AutoModelForCausalLM"
    options: dict[str, Any] = {"dtype": torch.float32, "pad_token_id": padding}
    if classes:
        kind = "AutoModelForSequenceClassification"
        options |= {"id2label": dict(enumerate(classes)), "ignore_mismatched_sizes": True}
    base = pretrained(kind, column.model, column.revision, **options)
    with loading(column.model, "peft"):
        from peft import PeftModel

        return PeftModel.from_pretrained(base, str(folder), torch_device="cpu").eval()
