"""Trees whose shape is fixed before their leaves are: a column's bins, or those of two columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fairgain.arrays import Floats
from fairgain.data.dataset import Features
from fairgain.learners.gbm.columns import Category, Coded, Column, Number, Text
from fairgain.learners.gbm.losses import InOneLeaf, InSeveralLeaves, Placing


@dataclass(frozen=True)
class Bins:
    """A number's bins, and one more for its gaps if it has any."""

    column: Number
    cuts: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.cuts) + 1 + self.column.has_gaps

    def of_codes(self, coded: Coded) -> NDArray[np.int64]:
        return np.append(np.searchsorted(self.cuts, coded.values, side="right"), len(self) - 1)


@dataclass(frozen=True)
class Listed:
    """A branch for each listed category or word, and one for all other categories."""

    column: Category | Text
    listed: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.listed) + isinstance(self.column, Category)

    def of_codes(self, coded: Coded) -> NDArray[np.int64]:
        branch = np.full(self.column.width + 1, len(self.listed))
        branch[self.listed] = np.arange(len(self.listed))
        return branch


Branches = Bins | Listed


class Table:
    """Records whose columns are read once, however many models train on them or score them."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self._coded: dict[Column, Coded] = {}
        self._words: dict[Text, csr_array] = {}

    def coded(self, column: Column) -> Coded:
        assert not isinstance(column, Text)
        if column not in self._coded:
            self._coded[column] = Coded.of(column, self._features)
        return self._coded[column]

    def placing(self, shape: Sequence[Branches], rows: NDArray[np.intp] | slice) -> Placing:
        """Return where those rows lie in a tree that branches by each of those in turn."""
        if isinstance(text := shape[0].column, Text):
            if text not in self._words:
                own = self._features[:, text.feature : text.feature + text.width]
                self._words[text] = csr_array(own > 0.5, dtype=np.float64)
            return InSeveralLeaves(self._words[text][rows])
        leaf, count = np.zeros(1, np.uint16), 1
        for each in shape:
            coded = self.coded(each.column)
            leaf = leaf * len(each) + each.of_codes(coded).astype(np.uint16)[coded.codes[rows]]
            count *= len(each)
        return InOneLeaf(leaf, count)


@dataclass(frozen=True)
class Tree:
    shape: tuple[Branches, ...]
    leaves: Floats
    """Of shape (outputs, leaves)."""
    cover: Floats
    """Each leaf's curvature, from the releases."""
    variance: Floats
    """That of each leaf's sum of gradients, by noise and by sampling."""


@dataclass(frozen=True)
class Ensemble:
    level: Floats
    """What every row gets, of shape (outputs, 1)."""
    trees: list[Tree]
    spans: dict[int, tuple[float, float]]
    """By a number's feature, the values between which the releases showed many rows."""
    reach: float
    """The largest gradient."""
