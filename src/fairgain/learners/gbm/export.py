"""An ensemble as a stock XGBoost booster. Its covers and gains come from the releases alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fairgain.arrays import Floats
from fairgain.data.schema import Categories, Numbers, Schema
from fairgain.learners.gbm.columns import Category
from fairgain.learners.gbm.trees import Bins, Branches, Ensemble, Listed, Tree
from fairgain.learners.trees.ensemble import booster_of

if TYPE_CHECKING:
    import xgboost


@dataclass(frozen=True)
class _Node:
    value: float
    cover: float
    split: tuple[int, float, "_Node", "_Node"] | None = None
    """A feature, its cut, and the nodes below the cut and from it on."""


def to_xgboost(model: Ensemble, schema: Schema, width: int, classes: int) -> "xgboost.Booster":
    """Return a booster that gives probabilities, or a regression's values in the label's units."""
    level, unit = model.level[:, 0], 1.0
    if target := schema.target:
        level, unit = target.unscaled(level), target.unit
    roots = [
        [_Node(constant, 1), *(root for each in model.trees for root in _roots(each, output, unit))]
        for output, constant in enumerate(level.tolist())
    ]
    # XGBoost wants the classes' trees in turns.
    trees = [_as_json(root) for turn in zip(*roots, strict=True) for root in turn]
    objective: dict[str, Any] = {"name": "binary:logistic", "reg_loss_param": {}}
    if classes == 1:
        objective["name"] = "reg:squarederror"
    elif classes > 2:
        objective = {
            "name": "multi:softprob",
            "softmax_multiclass_param": {"num_class": str(classes)},
        }
    booster = booster_of(trees, width, objective, 0.5 if classes == 2 else 0, len(level))
    booster.feature_names = feature_names(schema) or None
    return booster


def feature_names(schema: Schema) -> list[str]:
    """Return a distinct name for each feature, without the signs that XGBoost refuses."""
    names = []
    for column in schema.columns:
        if isinstance(column, Numbers):
            names += [column.name, f"{column.name} is missing"][: len(column.is_indicator)]
        elif isinstance(column, Categories):
            names += [f"{column.name}={value or '(missing)'}" for value in column.values]
        else:
            names += [f"{column.name} #{place}" for place in range(len(column.is_indicator))]
    names = [re.sub("[][]", "_", name).replace("<", "‹") for name in names]  # noqa: RUF001
    if len(set(names)) < len(names):
        return [f"{name} ({place})" for place, name in enumerate(names)]
    return names


def _roots(tree: Tree, output: int, unit: float) -> Iterator[_Node]:
    """Yield its trees. A long list of categories or words would be too deep for one."""
    leaves, cover = unit * tree.leaves[output], tree.cover[output]
    first = tree.shape[0]
    if len(tree.shape) > 1:  # Half in either order, or the second column would get all the gain.
        leaves, cover = (each.reshape(len(first), -1) for each in (leaves / 2, cover))
        yield _grown(tree.shape, leaves, cover)
        yield _grown(tree.shape[::-1], leaves.T, cover.T)
        return
    if isinstance(first, Bins):
        yield _grown(tree.shape, leaves, cover)
        return
    others = leaves[-1] if isinstance(first.column, Category) else 0.0
    yield _Node(others, 1)
    for place, value, own in zip(first.listed.tolist(), leaves, cover, strict=False):
        absent = _Node(0, max(cover.sum() - own, 1e-3))
        yield _joined(first.column.feature + place, 0.5, absent, _Node(value - others, own))


def _grown(shape: tuple[Branches, ...], leaves: Floats, cover: Floats) -> _Node:
    if not shape:
        return _Node(float(leaves), float(cover))
    first, feature = shape[0], shape[0].column.feature
    nodes = [_grown(shape[1:], *each) for each in zip(leaves, cover, strict=True)]
    if isinstance(first, Listed):
        root = nodes.pop()
        for place, node in zip(first.listed.tolist(), nodes, strict=True):
            root = _joined(feature + place, 0.5, root, node)
        return root
    root = _halved(feature, first.cuts.tolist(), nodes[: len(first.cuts) + 1])
    return _joined(feature + 1, 0.5, root, nodes[-1]) if first.column.has_gaps else root


def _halved(feature: int, cuts: list[float], nodes: list[_Node]) -> _Node:
    if not cuts:
        return nodes[0]
    middle = len(cuts) // 2
    below = _halved(feature, cuts[:middle], nodes[: middle + 1])
    above = _halved(feature, cuts[middle + 1 :], nodes[middle + 1 :])
    return _joined(feature, cuts[middle], below, above)


def _joined(feature: int, cut: float, below: _Node, above: _Node) -> _Node:
    cover = below.cover + above.cover
    mean = _Node((below.cover * below.value + above.cover * above.value) / cover, cover)
    return replace(mean, split=(feature, cut, below, above))


def _as_json(root: _Node) -> dict[str, list[Any]]:
    nodes, parents, rows = [root], [2**31 - 1], []
    for number, node in enumerate(nodes):  # The list grows as it is read.
        if not node.split:
            rows.append((-1, -1, 0, float(node.value), 0.0))
            continue
        feature, cut, *children = node.split
        gain = sum(each.cover * (each.value - node.value) ** 2 for each in node.split[2:])
        rows.append((len(nodes), len(nodes) + 1, feature, float(cut), float(gain)))
        nodes += node.split[2:]
        parents += [number] * len(children)
    keys = ("left_children", "right_children", "split_indices", "split_conditions", "loss_changes")
    return dict(zip(keys, map(list, zip(*rows, strict=True)), strict=True)) | {
        "parents": parents,
        "base_weights": [float(node.value) for node in nodes],
        "sum_hessian": [float(np.float32(node.cover)) for node in nodes],
    }
