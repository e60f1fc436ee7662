"""The fleet's DP-SGD step."""

import torch
from torch import Tensor

from fairgain.learners.networks.fleet.stack import Stack
from fairgain.learners.networks.noise import Noise
from fairgain.learners.networks.optimizers import make_optimizer
from fairgain.learners.networks.regulariser.forms import Regulariser
from fairgain.learners.networks.rules import Rule
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.tracing import Tracer


class Step:
    def __init__(
        self,
        stack: Stack,
        setup: Setup,
        noise: Noise,
        rule: Rule,
        tracer: Tracer | None = None,
        regulariser: Regulariser | None = None,
    ) -> None:
        self._stack, self._setup, self._noise = stack, setup, noise
        self._divisor = setup.schedule.divisor
        self._rule, self._tracer, self._regulariser = rule, tracer, regulariser
        stack.weights.grad = stack.gradients
        self.optimizer = make_optimizer(
            [stack.weights], setup.settings, capturable=stack.weights.is_cuda
        )

    def __call__(self, rows: Tensor, weights: Tensor) -> None:
        """`rows` and `weights` have shape (models, batch); a weight is 0 on padding."""
        self._noise.fill(self._stack.gradients, self._setup.deviation)
        if self._regulariser:
            targets = self._stack.unflatten(self._stack.gradients)
            for target, total in zip(targets, self._regulariser(rows, weights), strict=True):
                target.add_(total, alpha=1 / self._divisor)
        else:
            self._add_by_rule(rows, weights)
        self.optimizer.step()

    def _add_by_rule(self, rows: Tensor, weights: Tensor) -> None:
        stack, rule, parts, noted = self._stack, self._rule, [], None
        if chunks := -(-rows.shape[1] // self._setup.chunk):
            split = (each.tensor_split(chunks, dim=1) for each in (rows, weights))
            parts = list(zip(*split, strict=True))
        if rule.looks_ahead:
            ahead = [stack.gradients[:, :0]]
            for part, _ in parts:
                ahead.append(self._norms(part))
                if len(parts) == 1:
                    noted = ahead[-1]
                else:
                    stack.forget()
            stack.gradients *= rule.look_ahead(torch.cat(ahead, dim=1), rows, weights > 0)[:, None]
        for part, own in parts:
            norms = self._norms(part) if noted is None else noted
            present = own > 0
            if self._tracer:
                self._tracer.see(norms, part, present)
            with torch.no_grad():
                stack.accumulate(rule.factors(norms, part, present).mul_(own).div_(self._divisor))
        rule.end_step()

    def _norms(self, rows: Tensor) -> Tensor:
        setup, rows = self._setup, rows.flatten()
        outputs = self._stack.network(setup.features.index_select(0, rows))
        seen = outputs.detach(), setup.labels[rows]
        self._rule.see(*seen)
        outputs.backward(setup.task.gradients(*seen))
        with torch.no_grad():
            return self._stack.norms()
