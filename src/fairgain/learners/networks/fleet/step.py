"""The fleet's DP-SGD step."""

import torch
from torch import Tensor

from fairgain.learners.networks.fleet.noise import Noise
from fairgain.learners.networks.fleet.stack import Stack
from fairgain.learners.networks.optimizers import make_optimizer
from fairgain.learners.networks.regulariser.forms import Regulariser
from fairgain.learners.networks.rules import Rule
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.networks.tracing import Tracer


class Step:
    def __init__(
        self,
        stack: Stack,
        settings: DPSGD,
        divisor: float,
        noise: Noise,
        chunk: int,
        rule: Rule,
        tracer: Tracer | None = None,
        regulariser: Regulariser | None = None,
    ) -> None:
        """`chunk` is how many examples of each model go through the network at once."""
        self._stack, self._divisor, self._noise = stack, divisor, noise
        self._deviation = settings.sigma * settings.clip / divisor if settings.adds_noise else 0.0
        self._chunk, self._rule, self._tracer = chunk, rule, tracer
        self._regulariser = regulariser
        stack.weights.grad = stack.gradients
        self.optimizer = make_optimizer([stack.weights], settings)

    def __call__(self, features: Tensor, labels: Tensor, rows: Tensor, weights: Tensor) -> None:
        """`rows` and `weights` have shape (models, batch); a weight is 0 on padding."""
        self._noise.fill(self._stack.gradients, self._deviation)
        if self._regulariser:
            targets = self._stack.unflatten(self._stack.gradients)
            for target, total in zip(targets, self._regulariser(rows, weights), strict=True):
                target.add_(total, alpha=1 / self._divisor)
        else:
            self._add_by_rule(features, labels, rows, weights)
        self.optimizer.step()

    def _add_by_rule(self, features: Tensor, labels: Tensor, rows: Tensor, weights: Tensor) -> None:
        stack, rule, parts, noted = self._stack, self._rule, [], None
        if chunks := -(-rows.shape[1] // self._chunk):
            split = (each.tensor_split(chunks, dim=1) for each in (rows, weights))
            parts = list(zip(*split, strict=True))
        if rule.looks_ahead:
            ahead = [stack.gradients[:, :0]]
            for part, _ in parts:
                ahead.append(self._norms(features, labels, part))
                if len(parts) == 1:
                    noted = ahead[-1]
                else:
                    stack.forget()
            stack.gradients *= rule.look_ahead(torch.cat(ahead, dim=1), rows, weights > 0)[:, None]
        for part, own in parts:
            norms = self._norms(features, labels, part) if noted is None else noted
            present = own > 0
            if self._tracer:
                self._tracer.see(norms, part, present)
            with torch.no_grad():
                stack.accumulate(rule.factors(norms, part, present).mul_(own).div_(self._divisor))
        rule.end_step()

    def _norms(self, features: Tensor, labels: Tensor, rows: Tensor) -> Tensor:
        rows = rows.flatten()
        logits = self._stack.network(features.index_select(0, rows))
        logits.backward(_cross_entropy_gradient(logits.detach(), labels[rows]))
        with torch.no_grad():
            return self._stack.norms()


def _cross_entropy_gradient(logits: Tensor, labels: Tensor) -> Tensor:
    # Softmax over a short last axis is slow on a CPU; over the first one it is vectorised.
    gradient = logits.T.softmax(dim=0)
    gradient.scatter_add_(0, labels[None], gradient.new_full((), -1).expand(1, len(labels)))
    return gradient.T.contiguous()
