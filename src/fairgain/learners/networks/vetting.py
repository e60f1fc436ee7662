"""Whether each engine would clip an unknown network's gradients correctly.

An engine that misses a part of an example's gradient clips too little, and its ε would be false.
So besides looking at the layers, each engine is tried against plain autograd.
"""

import copy
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from opacus.validators import ModuleValidator
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from fairgain.errors import InputError
from fairgain.learners.adapting import OneOutput, is_frozen, layer_title
from fairgain.learners.networks.blind_spots import blind_spot
from fairgain.learners.networks.fleet.stack import LAYERS, Stack
from fairgain.learners.networks.footprint import measure_footprint
from fairgain.learners.networks.one_by_one import ViewNorms
from fairgain.learners.networks.opacus_norms import Ruled, with_norms

_EXAMPLES = 3
_MISSED = "its per-example gradients are random, or not those that its layers alone give"
_TRAINING_METHODS = ("training_step", "configure_optimizers")
_ADVICE = {
    "view size is not compatible": "it calls `view` after a convolution; use `flatten`",
    "is being modified inplace": "it changes a layer's output in place; write `x = x + y`",
    "randomness error mode": (
        "a module holds both a parameter and dropout; give the parameter a module of its own"
    ),
}
_DROPOUT_P = 4
"""Its place among the arguments of `scaled_dot_product_attention`."""


@dataclass(frozen=True)
class Verdict:
    """Why each engine cannot train the network; None where it can."""

    not_fleet: str | None
    not_opacus: str | None
    """By Opacus's hooks."""
    not_one_by_one: str | None = None
    """By the Opacus engine inside `OneByOne`, which is tried only if the hooks fail."""

    @property
    def needs_one_by_one(self) -> bool:
        return bool(self.not_opacus) and not self.not_one_by_one

    @property
    def neither_way(self) -> str | None:
        """Why the Opacus engine can train it neither by its hooks nor one by one."""
        if self.not_one_by_one in (None, self.not_opacus):
            return self.not_one_by_one
        return f"{self.not_opacus}. Nor can it take each record by itself: {self.not_one_by_one}"


def trial_inputs(shape: tuple[int, ...]) -> Tensor:
    """Two batches that share their first record. Like the real ones, a table's lie in [0, 1] and
    reach both ends, and standardised pixels spread further."""
    first = torch.rand(_EXAMPLES, *shape, generator=torch.Generator().manual_seed(0))
    others = (first[1:] < 0.5).float() if len(shape) == 1 else 1 - 3 * first[1:]
    return torch.stack([first, torch.cat([first[:1], others])])


def vet(
    build: Callable[[], nn.Module],
    shape: tuple[int, ...],
    classes: int,
    batches: Tensor | None = None,
) -> Verdict:
    """`batches` take the place of `trial_inputs`."""
    batches = trial_inputs(shape) if batches is None else batches
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.default_generator.manual_seed(0)
        inputs, direction = batches[0], torch.randn(_EXAMPLES, classes)
        networks: list[nn.Module] = []

        def unsound() -> str | None:
            networks.extend(_shaken(build()) for _ in range(2))
            return _unsound(networks[0], batches, classes)

        if reason := _tried(unsound):
            return Verdict(reason, reason, reason)
        network = networks[0]
        not_fleet = not_opacus = _tried(lambda: blind_spot(network, inputs))
        if not not_opacus:
            with _NoDropout():
                not_fleet = _tried(lambda: _not_fleet(copy.deepcopy(networks), inputs, direction))
            not_opacus = _tried(lambda: _not_opacus(copy.deepcopy(network), inputs, direction))
        if not not_opacus:
            return Verdict(not_fleet, None)
        return Verdict(not_fleet, not_opacus, _not_one_by_one(network, inputs, direction))


def _tried(check: Callable[[], str | None]) -> str | None:
    try:
        return check()
    except InputError as error:
        return str(error)
    except Exception as error:  # The network is the user's code.
        first_line = str(error).partition("\n")[0]
        for sign, advice in _ADVICE.items():
            if sign in first_line:
                return advice
        return f"a trial run raised {type(error).__name__}: {first_line}"


def _unsound(network: nn.Module, batches: Tensor, classes: int) -> str | None:
    """What rules out DP-SGD on any engine."""
    if own := own_training(network):
        return (
            f"it has its own {own}, which fairgain's DP-SGD would ignore; audit that training as a "
            "fairgain.Procedure, or pass the plain network inside it"
        )
    for name, module in network.named_modules():
        if module.training and (refusal := _refusal(module)):
            return f"{layer_title(name, module)} cannot be trained privately; {refusal}"
        # torch has no public way to ask for a module's hooks.
        hooks = module._forward_hooks or module._forward_pre_hooks or module._backward_hooks
        if hooks and any(each.requires_grad for each in module.parameters(recurse=False)):
            return f"{layer_title(name, module)} has hooks, which no engine follows; use a module"
        if getattr(module, "max_norm", None) is not None:
            return (
                f"{layer_title(name, module)} has max_norm, which changes weights without noise; "
                "drop it"
            )
    if not any(parameter.requires_grad for parameter in network.parameters()):
        return "it has no parameters to train"
    before = [each.detach().clone() for each in (*network.parameters(), *network.buffers())]
    outputs = []
    for batch in batches:
        torch.default_generator.manual_seed(0)  # The same dropout both times.
        outputs.append(network(batch))
    if outputs[0].shape != (len(batches[0]), classes):
        given = tuple(outputs[0].shape[1:])
        wanted = "one number" if classes == 1 else f"{classes} logits"
        return f"it must give {wanted} for each record, but gives the shape {given}"
    after = [*network.parameters(), *network.buffers()]
    if not all(map(torch.equal, before, after)):
        return "its forward pass changes its parameters or buffers, which no noise covers"
    if not torch.allclose(outputs[0][0], outputs[1][0], atol=1e-6):
        return _mixing(network)
    return None


def _mixing(network: nn.Module) -> str:
    reason = "its output for one record depends on the other records in the batch"
    for name, module in network.named_modules():
        if isinstance(module, nn.MultiheadAttention) and not module.batch_first:
            return (
                f"{reason}; if {layer_title(name, module)} is given the batch first, build it or "
                "its Transformer layer with batch_first=True"
            )
    return reason


def _refusal(module: nn.Module) -> str | None:
    """The replacement for a layer that no engine can train, and the cause."""
    kind = type(module).__name__
    if isinstance(module, nn.MultiheadAttention):  # Opacus refuses it, but it trains one by one.
        return None
    if isinstance(module, nn.RNNBase):
        if is_frozen(module):
            return None
        return f"use opacus.layers.DP{kind}, as its fused kernel hides each record's gradient"
    if isinstance(module, nn.Embedding) and (module.sparse or module.scale_grad_by_freq):
        return "turn off sparse and scale_grad_by_freq, which depend on the whole batch"
    if any(
        check(module)
        for each, check in ModuleValidator.VALIDATORS.items()
        if isinstance(module, each)
    ):
        return "use GroupNorm or LayerNorm, or freeze it, as its statistics mix the records"
    return None


def own_training(network: nn.Module) -> str:
    """The methods by which a LightningModule, of either package, says how it is trained."""
    network = network.inner if isinstance(network, OneOutput) else network
    kinds = [each for each in type(network).__mro__ if each.__name__ != "LightningModule"]
    defined = {*vars(network), *(name for kind in kinds for name in vars(kind))}
    return " and ".join(name for name in _TRAINING_METHODS if name in defined)


def _not_fleet(networks: list[nn.Module], inputs: Tensor, direction: Tensor) -> str | None:
    calls: Counter[str] = Counter()
    hooks = []
    for name, module in networks[0].named_modules():
        if own := list(module.parameters(recurse=False)):
            if type(module) not in LAYERS:
                return f"the fleet has no {layer_title(name, module)}"
            if not all(parameter.requires_grad for parameter in own):
                return f"{layer_title(name, module)} is frozen"
            if isinstance(module, nn.Conv2d) and not _is_plain(module):
                return f"{layer_title(name, module)} has groups, dilation or special padding"
            hooks.append(module.register_forward_hook(lambda *_, name=name: calls.update([name])))
    expected = [_true_norms(network, inputs, direction) for network in networks]
    for hook in hooks:
        hook.remove()
    if max(calls.values()) > len(inputs):
        return "a layer with parameters is used more than once"
    if len(list(networks[0].named_parameters(remove_duplicate=False))) > len(
        list(networks[0].parameters())
    ):
        return "two layers share a parameter"
    stack = Stack(networks, torch.device("cpu"))
    stack.network(torch.cat([inputs, inputs])).backward(torch.cat([direction, direction]))
    return None if _agree(stack.norms(), torch.stack(expected)) else _MISSED


def _not_opacus(network: nn.Module, inputs: Tensor, direction: Tensor) -> str | None:
    with _NoDropout():
        expected = _true_norms(network, inputs, direction)
        reuses = measure_footprint(lambda: copy.deepcopy(network), inputs.shape[1:]).reuses_layers
        private = with_norms(network, clip=1.0, ghost=not reuses)
    _norms(private, inputs, direction)  # It must also run with dropout on.
    with _NoDropout():  # Opacus notices some faults only in this next step.
        return None if _agree(_norms(private, inputs, direction), expected) else _MISSED


def _not_one_by_one(network: nn.Module, inputs: Tensor, direction: Tensor) -> str | None:
    """Its norms are those of the step whatever is drawn at random. So it need only run in training
    mode, and is compared in evaluation mode, which also stills a dropout that the user wrote."""
    private = ViewNorms(network)
    try:
        _norms(private, inputs, direction)
        network.eval()
        with _NoDropout():
            expected = _true_norms(network, inputs, direction)
            return None if _agree(_norms(private, inputs, direction), expected) else _MISSED
    except InputError as error:
        return str(error)
    except Exception as error:  # The network is the user's code.
        first_sentence = str(error).partition("\n")[0].partition(". ")[0]
        return (
            f"torch.vmap cannot follow {_raising_layer(network, error)} ({first_sentence}); "
            "use torch.where in place of `if`, `.item()` or a boolean index on a record's values, "
            "and `x = x + y` in place of `x += y`"
        )


def _norms(private: Ruled | ViewNorms, inputs: Tensor, direction: Tensor) -> Tensor:
    private(inputs).backward(direction / len(inputs))
    return private.get_norm_sample()


def _raising_layer(network: nn.Module, error: Exception) -> str:
    """Name the innermost layer that was running."""
    titles = {id(module): layer_title(name, module) for name, module in network.named_modules()}
    running = [
        id(frame.f_locals.get("self")) for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    return next((titles[each] for each in reversed(running) if each in titles), "it")


def _shaken(network: nn.Module) -> nn.Module:
    """Initial weights can hide a missed gradient: behind a layer of zeros, all gradients are 0."""
    with torch.no_grad():
        for parameter in (each for each in network.parameters() if each.requires_grad):
            fan_in = parameter.numel() // len(parameter) if parameter.ndim > 1 else 100
            parameter.add_(torch.randn_like(parameter), alpha=fan_in**-0.5)
    return network


class _NoDropout(TorchFunctionMode):
    """Turns dropout off, also inside attention, as it would spoil a comparison."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if "dropout" in getattr(function, "__name__", ""):
            return args[0]
        if function is functional.multi_head_attention_forward:
            kwargs = kwargs | {"training": False}
        elif function is functional.scaled_dot_product_attention and len(args) > _DROPOUT_P:
            args = (*args[:_DROPOUT_P], 0.0, *args[_DROPOUT_P + 1 :])
        elif function is functional.scaled_dot_product_attention:
            kwargs = kwargs | {"dropout_p": 0.0}
        return function(*args, **kwargs)


def _true_norms(network: nn.Module, inputs: Tensor, direction: Tensor) -> Tensor:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    norms = []
    for record, along in zip(inputs, direction, strict=True):
        parts = torch.autograd.grad(
            network(record[None]), trained, along[None], materialize_grads=True
        )
        norms.append(torch.stack([part.norm() for part in parts]).norm())
    return torch.stack(norms)


def _agree(norms: Tensor, expected: Tensor) -> bool:
    return torch.allclose(norms, expected, rtol=1e-3, atol=0)


def _is_plain(layer: nn.Conv2d) -> bool:
    numeric_zeros = layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
    return layer.groups == 1 and layer.dilation == (1, 1) and numeric_zeros
