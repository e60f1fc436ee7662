"""Each example's gradient norm for networks that Opacus's hooks cannot follow.

Under `vmap`, each example goes through the network by itself, with its own view of the weights.
That view's gradient is the example's gradient, whatever the layers do. The norms and the clipped
sum come from one forward pass, and so from the same dropout.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from fairgain.errors import InputError
from fairgain.learners.adapting import leaves, users_name


class OneByOne(nn.Module):
    """The same network, which `with_norms` will give to `ViewNorms` and not to Opacus's hooks."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, inputs: Tensor) -> Tensor:
        return self.inner(inputs)


class ViewNorms(nn.Module):
    """It has the methods by which Opacus's fast gradient clipping drives a module."""

    factors: Callable[[Tensor], Tensor]
    """From the examples' norms to their gradients' factors in the sum."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self._network, self._hooks_enabled = network, True
        self._norms: list[Tensor] = []

    def forward(self, inputs: Tensor) -> Tensor:
        self._norms = []
        trained = {name: p for name, p in self._network.named_parameters() if p.requires_grad}
        views = {name: each.expand(len(inputs), *each.shape) for name, each in trained.items()}
        for view in views.values():
            view.register_hook(self._note_norms)
        with _plain_attention(), _ViewsOnly(trained), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "There is a performance drop")
            return vmap(self._one, randomness="different")(views, inputs)

    def get_norm_sample(self) -> Tensor:
        """Return each example's norm, after a backward pass from the mean of their losses."""
        norms = torch.stack(self._norms).norm(dim=0)
        return norms * len(norms)

    def get_clipping_coef(self) -> Tensor:
        return self.factors(self.get_norm_sample())

    def enable_hooks(self) -> None:
        self._hooks_enabled = True

    def disable_hooks(self) -> None:
        self._hooks_enabled = False

    def remove_hooks(self) -> None:
        """The hooks are on the views, so the network has none to remove."""

    def _one(self, weights: dict[str, Tensor], record: Tensor) -> Tensor:
        return functional_call(self._network, weights, record[None])[0]

    def _note_norms(self, gradients: Tensor) -> None:
        if self._hooks_enabled:
            self._norms.append(gradients.reshape(len(gradients), -1).norm(dim=1))


@contextmanager
def _plain_attention() -> Iterator[None]:
    """`vmap` cannot follow torch's fused kernels for attention."""
    fast = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast)


class _ViewsOnly(TorchFunctionMode):
    """Stops a computation on a parameter itself, whose gradient would be in no example's norm."""

    def __init__(self, trained: dict[str, nn.Parameter]) -> None:
        super().__init__()
        self._names = {id(parameter): name for name, parameter in trained.items()}

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is functional.embedding:
            result = _embedding(*args, **kwargs or {})
        else:
            result = function(*args, **kwargs or {})
        used = [self._names[id(each)] for each in leaves((args, kwargs)) if id(each) in self._names]
        if used and any(isinstance(each, Tensor) for each in leaves(result)):
            raise InputError(
                f"it reaches {users_name(used[0])!r} through a plain list or a closure; read it "
                "from its module, as in `self.weight`"
            )
        return result


def _embedding(ids: Tensor, weight: Tensor, padding_idx: int | None, **options: Any) -> Tensor:
    """Under `vmap`, torch keeps the gradient from the padding's row for the first example only."""
    rows = functional.embedding(ids, weight, **options)
    if padding_idx is None:
        return rows
    return torch.where((ids == padding_idx % len(weight))[..., None], rows.detach(), rows)
