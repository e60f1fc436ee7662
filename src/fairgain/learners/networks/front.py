"""Cutting a network into a frozen front, which is computed once, and the head that trains."""

import copy
import math
from collections import OrderedDict
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, fx, nn

from fairgain.data.dataset import Features
from fairgain.files import digest
from fairgain.learners.adapting import is_frozen
from fairgain.learners.networks.scoring import Scorer
from fairgain.learners.networks.training import TrainedNetworks

_ROWS_AT_ONCE, _MOST_KEPT = 64, 8


class _Tracer(fx.Tracer):
    """Follows only the modules that hold both frozen and trained parameters."""

    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        mixed = len({each.requires_grad for each in m.parameters()}) > 1
        return not mixed or not list(m.children())


class Cut:
    """`front` gives a flat row for each record, and `head` takes those."""

    def __init__(self, network: nn.Module, example: Tensor) -> None:
        graph, self._kept = _Tracer().trace(network), OrderedDict[str, NDArray[np.float32]]()
        early: list[fx.Node] = []
        for node in graph.nodes:
            if all(each in early for each in node.all_input_nodes) and _is_fixed(node, network):
                early.append(node)
        values = fx.Interpreter(network, graph=graph, garbage_collect_values=False)
        with torch.no_grad():
            values.run(example)
        # Sizes and the like are no rows, so the head works them out for itself.
        rows = [n for n in early if _has_rows(values.env[n], len(example))]
        self._head, crossing = _head(graph, early, rows, values.env)
        self.width = sum(values.env[node][0].numel() for node in crossing)
        self.front: nn.Module = fx.GraphModule(network, _front(early, crossing))

    def behind(self, layers: list[nn.Module]) -> "Cut":
        """The same cut, with those layers before its front."""
        other = copy.copy(self)
        other.front, other._kept = nn.Sequential(*layers, self.front), OrderedDict()
        return other

    def head(self, network: nn.Module) -> nn.Module:
        """Of another network of the same build. It shares that one's layers."""
        graph = fx.Graph()
        graph.output(graph.graph_copy(self._head, {}))
        return fx.GraphModule(network, graph)

    def outputs(self, features: Features, device: str) -> NDArray[np.float32]:
        if (key := digest(features)) not in self._kept:
            [self._kept[key]] = Scorer(torch.device(device), _ROWS_AT_ONCE)([self.front], features)
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        self._kept.move_to_end(key)
        return self._kept[key]


def cut(networks: list[nn.Module], batches: Tensor) -> Cut | None:
    """From two fresh builds, and two batches that share their first record. There is no cut
    unless the front is one fixed function of each record, whichever mode the network is in."""
    if not any(map(is_frozen, networks[0].modules())):
        return None
    if any(getattr(each, "max_norm", None) is not None for each in networks[0].modules()):
        return None
    before = copy.deepcopy(networks[0].state_dict())
    try:
        first, second = (Cut(network, batches[0]) for network in networks)
        with torch.no_grad():
            found, again, mixed = (
                first.front(batches[0]),
                second.front(batches[0]),
                first.front(batches[1]),
            )
            served = _Tracer().trace(networks[1].eval())
            whole = second.head(networks[1])(again)
            fits = torch.allclose(whole, networks[1](batches[0]), atol=1e-5)
    except Exception:  # Tracing runs the user's code on stand-ins, which not all code can take.
        return None
    fixed = torch.equal(found, again) and torch.allclose(found[0], mixed[0], atol=1e-5)
    # A front that changes as it runs would keep traces of the records, without noise.
    fixed &= all(map(torch.equal, before.values(), networks[0].state_dict().values()))
    same = str(served) == str(_Tracer().trace(networks[0]))
    return first if fixed and same and fits and list(first.front.parameters()) else None


@dataclass(frozen=True)
class BehindFront:
    heads: TrainedNetworks
    cut: Cut
    device: str

    @property
    def observed(self) -> dict[str, NDArray[Any]]:
        return self.heads.observed

    @property
    def learned(self) -> list[nn.Module]:
        return self.heads.networks

    @property
    def networks(self) -> list[nn.Module]:
        return [nn.Sequential(copy.deepcopy(self.cut.front), head).eval() for head in self.learned]

    def scores(self, features: Features) -> NDArray[np.float32]:
        if not len(features):
            return self.heads.scores(np.empty((0, self.cut.width), np.float32))
        return self.heads.scores(self.cut.outputs(features, self.device))


def _is_fixed(node: fx.Node, network: nn.Module) -> bool:
    if node.op == "get_attr":
        return not attrgetter(str(node.target))(network).requires_grad
    if node.op != "call_module":
        return node.op != "output"
    module = network.get_submodule(str(node.target))
    random = any(each.training and "Dropout" in type(each).__name__ for each in module.modules())
    return not random and not any(each.requires_grad for each in module.parameters())


def _has_rows(value: Any, records: int) -> bool:
    return (
        isinstance(value, Tensor) and value.dtype == torch.float32 and value.shape[:1] == (records,)
    )


def _head(
    graph: fx.Graph, early: list[fx.Node], rows: list[fx.Node], values: dict[fx.Node, Any]
) -> tuple[fx.Graph, list[fx.Node]]:
    """The graph behind the front, and the nodes whose values cross into it."""
    head, copies, crossing = fx.Graph(), dict[fx.Node, fx.Node](), list[fx.Node]()
    flat: Any = fx.Proxy(head.placeholder("rows"))

    def copied(node: fx.Node) -> fx.Node:
        if node not in copies and node in rows:
            start, shape = sum(values[each][0].numel() for each in crossing), values[node].shape[1:]
            copies[node] = flat[:, start : start + math.prod(shape)].reshape(-1, *shape).node
            crossing.append(node)
        elif node not in copies:
            copies[node] = head.node_copy(node, copied)
        return copies[node]

    for node in graph.nodes:
        if node not in early:
            copied(node)
    return head, crossing


def _front(early: list[fx.Node], crossing: list[fx.Node]) -> fx.Graph:
    front, copies = fx.Graph(), dict[fx.Node, fx.Node]()
    for node in early:
        copies[node] = front.node_copy(node, copies.__getitem__)
    parts = [fx.Proxy(copies[node]).unsqueeze(-1).flatten(1).node for node in crossing]
    front.output(front.call_function(torch.cat, (parts, 1)))
    return front
