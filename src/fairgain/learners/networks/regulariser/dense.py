"""The same gradients for a chain of linear layers, without ever holding one whole.

The plain loss uses a matrix once, so its gradient is an outer product. A function of that gradient
uses the matrix again on the way back, which adds a second outer product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import torch
from torch import Tensor, nn

from fairgain.learners.networks.architectures import Standardise
from fairgain.learners.networks.regulariser.examples import as_parameters
from fairgain.learners.networks.regulariser.objective import Objective
from fairgain.learners.tasks import Task

_BETWEEN = (nn.Flatten, nn.ReLU, nn.Tanh, nn.Sigmoid, nn.GELU, nn.Dropout, Standardise)


def dense_chain(network: nn.Module, shape: tuple[int, ...]) -> list[nn.Module] | None:
    """The layers in order, if each parameter is trained and belongs to one linear layer that
    takes a flat record."""
    layers, flat, owned = _leaves(network), len(shape) == 1, []
    for layer in layers:
        if type(layer) is nn.Linear and flat and layer.bias is not None:
            owned += [id(layer.weight), id(layer.bias)]
        elif type(layer) not in _BETWEEN:
            return None
        flat |= type(layer) is nn.Flatten and (layer.start_dim, layer.end_dim) == (1, -1)
    trained = [id(each) for each in network.parameters() if each.requires_grad]
    return layers if owned == trained else None


def _leaves(module: nn.Module) -> list[nn.Module]:
    if type(module) is not nn.Sequential:
        return [module]
    return [leaf for child in module for leaf in _leaves(child)]


@dataclass
class OuterProducts:
    layers: list[list[tuple[Tensor, Tensor]]]
    """For each layer, pairs over its (outputs, inputs). The first's outputs are the bias's."""
    parameters: Sequence[Tensor]

    def squared_norms(self) -> Tensor:
        parts = []
        for pairs in self.layers:
            for number, (a, b) in enumerate(pairs):
                parts.append(_dots(a, a) * (_dots(b, b) + (number == 0)))
            parts += [2 * _dots(a, c) * _dots(b, d) for (a, b), (c, d) in combinations(pairs, 2)]
        return torch.stack(parts).sum(dim=0).clamp(min=0)

    def inner(self, vectors: Tensor) -> Tensor:
        split, parts = as_parameters(vectors, self.parameters), []
        for pairs, matrices, biases in zip(self.layers, split[::2], split[1::2], strict=True):
            parts.append(pairs[0][0] @ biases.mT)
            for outputs, inputs in pairs:
                each = [_dots(outputs, inputs @ matrix.mT) for matrix in matrices.unbind(1)]
                parts.append(torch.stack(each, dim=2))
        return torch.stack(parts).sum(dim=0)

    def sums(self, factors: Tensor) -> Tensor:
        sums = factors.new_zeros(*factors.shape[:2], sum(p[0].numel() for p in self.parameters))
        split = as_parameters(sums, self.parameters)
        for pairs, matrices, biases in zip(self.layers, split[::2], split[1::2], strict=True):
            biases.copy_(factors @ pairs[0][0])
            for matrix, own in zip(matrices.unbind(1), factors.unbind(1), strict=True):
                for outputs, inputs in pairs:
                    matrix.baddbmm_((outputs * own[:, :, None]).mT, inputs)
        return sums


def _dots(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(dim=-1)


class DenseExamples:
    def __init__(
        self,
        layers: Sequence[nn.Module],
        parameters: Sequence[Tensor],
        task: Task,
        features: Tensor,
        labels: Tensor,
    ) -> None:
        self._parameters = parameters
        self._inputs: list[Tensor] = []
        self._outputs: list[Tensor] = []
        values, remaining = features.flatten(0, 1), iter(parameters)
        for layer in layers:
            if type(layer) is nn.Linear:
                weight, bias = next(remaining), next(remaining)
                self._inputs.append(values.unflatten(0, labels.shape))
                outputs = torch.baddbmm(bias[:, None], self._inputs[-1], weight.mT)
                self._outputs.append(outputs.requires_grad_())
                values = outputs.flatten(0, 1)
            else:
                values = layer(values)
        self._logits = values.unflatten(0, labels.shape)
        self._losses = task.losses(self._logits, labels)
        self.probabilities = self._logits.detach().softmax(dim=2)
        wanted, depth = [*self._outputs, *self._inputs[1:]], len(self._outputs)
        back = torch.autograd.grad(self._losses.sum(), wanted, create_graph=True)
        self._at_outputs, self._at_inputs = back[:depth], back[depth:]

    def gradients(self) -> OuterProducts:
        pairs = zip(self._at_outputs, self._inputs, strict=True)
        return OuterProducts([[(a.detach(), b.detach())] for a, b in pairs], self._parameters)

    def gradients_of(self, objective: Objective, own: Tensor) -> OuterProducts:
        values, wanted = objective.of_outputs(own, self._losses, self._logits), [*self._outputs]
        if objective.directions is not None:
            pairs = zip(self._at_outputs, self._inputs, strict=True)
            plain = OuterProducts([[pair] for pair in pairs], self._parameters)
            inner = plain.inner(objective.directions)
            values = values + objective.of_gradients(own, plain.squared_norms(), inner)
            wanted += self._at_inputs
        found = torch.autograd.grad(values.sum(), wanted)
        layers = [[(a, b.detach())] for a, b in zip(found, self._inputs, strict=False)]
        for layer, second in enumerate(found[len(layers) :], 1):
            layers[layer].append((self._at_outputs[layer].detach(), second))
        return OuterProducts(layers, self._parameters)
