"""What the fleet and Opacus's hooks would miss of a network's gradients.

Both take an example's gradient from its row in a layer's input and output. A comparison of norms
can overlook a small part that breaks this rule, so the rule itself is checked.
"""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

from opacus import GradSampleModule
from opacus.layers.dp_rnn import DPRNNBase
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from fairgain.learners.adapting import is_frozen, layer_title, leaves, users_name


def blind_spot(network: nn.Module, inputs: Tensor) -> str | None:
    """Return the first such part in words, or None. `inputs` holds at least three records."""
    for name, module in network.named_modules():
        if isinstance(module, nn.MultiheadAttention) and not is_frozen(module):
            return f"{layer_title(name, module)} hides each record's gradient in a fused kernel"
    return _borrowed(copy.deepcopy(network), inputs) or _odd_call(copy.deepcopy(network), inputs)


def _borrowed(network: nn.Module, inputs: Tensor) -> str | None:
    with _Borrowing(network) as watch:
        network(inputs)
    if not watch.borrowed:
        return None
    return (
        f"it uses {users_name(watch.borrowed[0])!r} outside that layer; call the layer, or give "
        "the parameter a module of its own"
    )


def _odd_call(network: nn.Module, inputs: Tensor) -> str | None:
    found: list[str] = []

    def check(name: str, layer: nn.Module, args: object, kwargs: object, output: object) -> None:
        if not isinstance(output, Tensor) or not output.requires_grad:
            return
        if output.shape[:1] != (records,):
            found.append(
                f"{layer_title(name, layer)} does not give one row for each record, as when the "
                "whole batch shares the places of a sequence; call it with the batch first, as in "
                "`ids.expand(len(x), -1)`"
            )
        # Opacus runs a layer that it does not know again, on its first input alone.
        tensors = [each for each in leaves((args, kwargs)) if isinstance(each, Tensor)]
        if len(tensors) > 1 and type(layer) not in GradSampleModule.GRAD_SAMPLERS:
            found.append(
                f"{layer_title(name, layer)} holds a parameter and takes a second tensor, such as "
                "a mask; give the parameter a module of its own"
            )

    for name, layer in _hooked_layers("", network):
        layer.register_forward_hook(partial(check, name), with_kwargs=True)
    for records in (len(inputs), len(inputs) - 1):  # A sequence may be as long as one of them.
        network(inputs[:records])
    return found[0] if found else None


def _hooked_layers(name: str, module: nn.Module) -> Iterator[tuple[str, nn.Module]]:
    """Opacus takes a module with parameters of its own as one layer, but for its own RNNs."""
    trains = any(each.requires_grad for each in module.parameters(recurse=False))
    if trains and not isinstance(module, DPRNNBase):
        yield name, module
        return
    for own, child in module.named_children():
        yield from _hooked_layers(f"{name}.{own}".removeprefix("."), child)


class _Borrowing(TorchFunctionMode):
    """Notes each trained parameter that enters a computation while none of the layers that own it
    is running."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.borrowed: list[str] = []
        self._names = {id(p): name for name, p in network.named_parameters() if p.requires_grad}
        self._running: list[nn.Module] = []
        for module in network.modules():
            module.register_forward_pre_hook(lambda own, _: self._running.append(own))
            module.register_forward_hook(lambda *_: self._running.__delitem__(-1))

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **kwargs or {})
        used = {id(each) for each in leaves((args, kwargs))} & self._names.keys()
        if used and any(getattr(each, "requires_grad", False) for each in leaves(result)):
            owned = {id(p) for module in self._running for p in module.parameters(recurse=False)}
            self.borrowed += [self._names[each] for each in used - owned]
        return result
