"""Trained private trees: only drawn splits and noisy leaves."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from fairgain.data.dataset import Features
from fairgain.data.schema import Schema
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.trees.grid import BINS, to_bins
from fairgain.learners.trees.kernels import add_tree

if TYPE_CHECKING:
    import xgboost

_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Ensemble:
    """Heaps as in `kernels`. Their leaves add up to the second class's probability, less ½."""

    feature: NDArray[np.uint32]
    cut: NDArray[np.uint8]
    leaves: NDArray[np.float32]

    @property
    def threshold(self) -> NDArray[np.float64]:
        return self.cut / BINS

    def probability(self, bins: NDArray[np.uint8]) -> NDArray[np.float64]:
        """A regression on labels 0 and 1, so it can leave [0, 1]."""
        scores = np.full(bins.shape[1], 0.5)
        for tree in zip(self.feature, self.cut, self.leaves, strict=True):
            add_tree(bins, *tree, scores)
        return scores

    def to_xgboost(self, width: int) -> "xgboost.Booster":
        """A booster whose `predict` is `probability`, for records of `width` features."""
        trees = [self._xgboost_tree(tree) for tree in range(len(self.leaves))]
        objective = {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}}
        return booster_of(trees, width, objective, 0.5)

    def _xgboost_tree(self, tree: int) -> dict[str, list[Any]]:
        splits = self.feature.shape[1]
        nodes, no_child = np.arange(2 * splits + 1), [-1] * (splits + 1)
        # XGBoost keeps gains and row counts here. Ours would be unnoised, so they are zeros.
        withheld = dict.fromkeys(
            ("base_weights", "loss_changes", "sum_hessian"), [0.0] * len(nodes)
        )
        return withheld | {
            "left_children": nodes[1::2].tolist() + no_child,
            "right_children": nodes[2::2].tolist() + no_child,
            "parents": [2**31 - 1, *((nodes[1:] - 1) // 2).tolist()],
            "split_indices": self.feature[tree].tolist() + [0] * (splits + 1),
            "split_conditions": self.threshold[tree].tolist() + self.leaves[tree].tolist(),
        }


def booster_of(
    trees: list[dict[str, list[Any]]],
    width: int,
    objective: dict[str, Any],
    base_score: float,
    outputs: int = 1,
) -> "xgboost.Booster":
    """Return the booster of trees that are given by XGBoost's arrays. Its outputs take turns."""
    import xgboost

    def whole(number: int, tree: dict[str, list[Any]]) -> dict[str, Any]:
        nodes = len(tree["parents"])
        sizes = {"num_nodes": str(nodes), "num_feature": str(width), "size_leaf_vector": "1"}
        return tree | {"id": number, "tree_param": sizes, "default_left": [1] * nodes}

    model = {
        "gbtree_model_param": {"num_trees": str(len(trees)), "num_parallel_tree": "1"},
        "tree_info": [number % outputs for number in range(len(trees))],
        "trees": [whole(number, tree) for number, tree in enumerate(trees)],
    }
    learner = {
        "attributes": {},
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {
            "base_score": str(base_score),
            "num_class": str(outputs if outputs > 1 else 0),
            "num_feature": str(width),
        },
        "objective": objective,
    }
    content = json.dumps({"learner": learner, "version": [2, 1, 0]})
    return xgboost.Booster(model_file=bytearray(content.encode()))


@dataclass(frozen=True)
class Ensembles:
    models: list[Ensemble]

    def for_use(self, data: TrainingSet) -> "tuple[xgboost.Booster, Schema]":
        """Return the first model's booster, and the schema that it is served under."""
        return self.models[0].to_xgboost(data.shape[0]), data.schema

    def scores(self, features: Features) -> NDArray[np.float32]:
        bins = to_bins(features)
        probability = np.stack([each.probability(bins) for each in self.models])
        inside = probability.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        # What lies beyond the clamp is added back, or the most confident scores would tie.
        log_odds = (logit(inside) + probability - inside).astype(np.float32)
        return np.stack([np.zeros_like(log_odds), log_odds], axis=2)
