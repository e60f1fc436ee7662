"""A pretrained model, which all the shadow models of a process share."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from fairgain.data.tables.pretrained import pretrained
from fairgain.errors import InputError
from fairgain.learners.networks.process import exact_arithmetic

_MOST_KEPT = 2**29
"""Values. Beyond these, the frozen blocks run again for each model."""


class _Reached(Exception):
    """Ends a forward pass at the first adapted block."""


class Base:
    """The model, and what its frozen blocks make of each text."""

    def __init__(self, name: str, revision: str, classes: int, adapted: int) -> None:
        """With one class it predicts the next token. Its last `adapted` blocks will train."""
        kind, options = "AutoModelForCausalLM", {}
        if classes > 1:
            kind = "AutoModelForSequenceClassification"
            options = {"num_labels": classes, "ignore_mismatched_sizes": True}
        with torch.random.fork_rng(devices=[]):
            model, about = pretrained(
                kind, name, revision, dtype=torch.float32, output_loading_info=True, **options
            )
        self.model = model.eval().requires_grad_(False)
        self.model.config.use_cache = False
        if getattr(model.config, "pad_token_id", None) is None:
            end = getattr(model.config, "eos_token_id", None) or 0
            model.config.pad_token_id = end[0] if isinstance(end, list) else end
        self.new_layers = _new_layers(model, about["missing_keys"], is_classifier=classes > 1)
        self.path = _path_of_blocks(model)
        if (count := len(model.get_submodule(self.path))) < adapted:
            raise InputError(f"it has {count} block(s), and blocks is {adapted}")
        self.frozen = count - adapted
        self.adaptable, self._block_outputs = self._tried()
        self._kept: dict[tuple[str, bytes], Tensor] = {}
        self._values = 0

    def _tried(self) -> tuple[list[str], int | None]:
        """Return the linear layers to adapt, and the length of a block's output if it is a tuple.

        Opacus can follow a layer only if it is called once, with each text in a row of its own.
        """
        from transformers.pytorch_utils import Conv1D

        blocks, tokens = self.model.get_submodule(self.path), torch.full((2, 3), 5)
        shapes: dict[str, list[torch.Size]] = defaultdict(list)
        outputs: list[Any] = []

        def note(name: str, _: nn.Module, given: tuple[Tensor, ...]) -> None:
            shapes[name].append(given[0].shape[:-1])

        with ExitStack() as hooks, torch.no_grad():
            hooks.enter_context(
                blocks[0].register_forward_hook(lambda *call: outputs.append(call[2]))
            )
            for place in range(self.frozen, len(blocks)):
                for name, layer in blocks[place].named_modules(prefix=f"{self.path}.{place}"):
                    if isinstance(layer, nn.Linear | Conv1D):
                        hooks.enter_context(layer.register_forward_pre_hook(partial(note, name)))
            self.model.base_model(input_ids=tokens, attention_mask=torch.ones_like(tokens))
        if not (names := [name for name, seen in shapes.items() if seen == [tokens.shape]]):
            raise InputError("its blocks have no linear layer that takes each text by itself")
        return names, len(outputs[0]) if isinstance(outputs[0], tuple | list) else None

    def __deepcopy__(self, memo: dict[int, Any]) -> "Base":
        return self

    def twin(self) -> Any:
        """Return a model with the same frozen weights, whose layers may be changed.

        It is on the CPU, where a seed draws its new weights. Training moves the shared weights.
        """
        self.model.cpu()
        return copy.deepcopy(self.model, {id(each): each for each in self.model.parameters()})

    def states(self, tokens: Tensor) -> Tensor:
        """Return what enters the first adapted block for one text, in the shape (tokens, width).

        Each text runs alone, so that its last digits depend on no other. Nor do they depend on
        the device or the precision of an earlier training.
        """
        key = tokens.device.type, tokens.cpu().numpy().tobytes()
        if key in self._kept:
            return self._kept[key].to(tokens.device)
        found: list[Tensor] = []

        def stop(_: nn.Module, given: tuple[Any, ...], named: dict[str, Any]) -> None:
            found.append((given[0] if given else named["hidden_states"])[0])
            raise _Reached

        model = self.model.to(tokens.device)
        block = model.get_submodule(self.path)[self.frozen]
        hook = block.register_forward_pre_hook(stop, with_kwargs=True)
        with hook, torch.no_grad(), exact_arithmetic(), suppress(_Reached):
            model.base_model(input_ids=tokens[None], attention_mask=torch.ones_like(tokens)[None])
        if self._values < _MOST_KEPT:
            self._kept[key] = found[0].cpu()
            self._values += found[0].numel()
        return found[0]

    @contextmanager
    def skipping(self, twin: nn.Module, states: Tensor) -> Iterator[None]:
        """Let a twin's frozen blocks give those states without computing them."""
        count, blocks = self._block_outputs, list(twin.get_submodule(self.path).children())
        output = (states, *[None] * (count - 1)) if count else states
        try:
            for block in blocks[: self.frozen]:
                vars(block)["forward"] = lambda *given, **named: output
            yield
        finally:
            for block in blocks[: self.frozen]:
                del vars(block)["forward"]


base_of = lru_cache(maxsize=2)(Base)


def _path_of_blocks(model: Any) -> str:
    count = getattr(model.config, "num_hidden_layers", None)
    lists = (
        n
        for n, own in model.named_modules()
        if isinstance(own, nn.ModuleList) and len(own) == count
    )
    if model.config.is_encoder_decoder or (path := next(lists, None)) is None:
        raise InputError("it is not one stack of transformer blocks")
    return path


def _new_layers(model: Any, missing: list[str], *, is_classifier: bool) -> list[str]:
    """Return the names of the modules that train whole: a classifier's head."""
    inside = f"{model.base_model_prefix}."
    if not is_classifier:
        if missing:
            raise InputError("it was not trained to predict the next token; give it a --label")
        return []
    heads = [
        n
        for n, own in model.named_children()
        if own is not model.base_model and list(own.parameters())
    ]
    return heads + sorted({key.rpartition(".")[0] for key in missing if key.startswith(inside)})
