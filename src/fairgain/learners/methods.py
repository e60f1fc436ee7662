"""The methods by which a network can train. Every `--method` list is derived from `METHODS`.

A method's rule for the gradients is in `networks/rules.py`, as that needs torch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from fairgain.config import Config


class CountSettings(Config):
    count_sigma: float = Field(10, gt=0)
    """The noise multiplier of each of a method's releases. For counts, it is the deviation."""


class GlobalSettings(CountSettings):
    global_bound: float = Field(50, gt=0)
    """Where global-adapt's bound starts. It settles where a share `global_share` of the gradients
    is above `global_tolerance` times it."""
    global_share: float = Field(0.1, gt=0, lt=1)
    global_tolerance: float = Field(1, gt=0)


class RegulariserSettings(CountSettings):
    gamma1: float = Field(1, ge=0)
    """The regulariser's weight on the groups' unequal loss to clipping."""
    gamma2: float = Field(1, ge=0)
    """Its weight on their unequal loss to noise."""
    wide_clip: float = Field(10, ge=1)
    """The bound on a gradient in the groups' sums that it releases, as a multiple of `clip`."""


class BoundarySettings(Config):
    """`Damping.for_noise` has the values of those that are not given."""

    boundary_width: float | None = Field(None, ge=1e-6)
    """How near the decision boundary a misclassified record counts in full, in weight space."""
    boundary_floor: float | None = Field(None, ge=0, le=1)
    """What one far from it counts."""
    boundary_start: float | None = Field(None, ge=0, lt=1)
    """The share of the steps in which all records count in full."""
    boundary_right_side: float | None = Field(None, ge=1e-6, le=1)
    """For a record that the model gets right, the width and the floor are this share of theirs."""


class MethodSettings(BoundarySettings, RegulariserSettings, GlobalSettings):
    """The settings of all methods, as a network takes them."""


def _counts(_: Any) -> tuple[str, ...]:
    return ("counts",)


def _of_regulariser(settings: RegulariserSettings) -> tuple[str, ...]:
    sums: list[str] = []
    if settings.gamma1:
        sums += ["gradients", "clipped"]
    if settings.gamma2:
        sums.append("uncertainty")
    return ("counts", *sums) if sums else ()


@dataclass(frozen=True)
class Method:
    name: str
    settings: type[Config] = Config
    releases: Callable[[Any], tuple[str, ...]] | None = None
    """Given the settings, what a step releases from its batch besides the gradient."""
    clips: bool = True
    adds_noise: bool = True
    reads_exactly: bool = False
    """Whether it also reads its batch without noise, which leaves it no ε."""
    needs_groups: bool = False
    needs_classes: bool = False
    regularises: bool = False
    is_remedy: bool = False
    """Whether it is meant to make the deals fairer."""
    fuses: bool = False
    """Whether the compiled kernel for narrow networks has its rule."""
    ignores: tuple[str, ...] = ()
    """The settings of plain DP-SGD that have no effect under it."""
    always_keyed: tuple[str, ...] = ("method",)
    """What the keys of its stored games hold even at the default. A new method leaves this be."""

    @property
    def is_private(self) -> bool:
        return self.clips and self.adds_noise and not self.reads_exactly


_KEYED = ("method", "count_sigma", "global_bound", "global_share", "global_tolerance")
_REGULARISING: dict[str, Any] = {
    "settings": RegulariserSettings,
    "needs_groups": True,
    "needs_classes": True,
    "regularises": True,
    "always_keyed": (*_KEYED, "gamma1", "gamma2", "wide_clip"),
}

PLAIN = Method("dpsgd", fuses=True, always_keyed=())
BOUNDARY = Method(
    "boundary",
    BoundarySettings,
    needs_classes=True,
    is_remedy=True,
    fuses=True,
    always_keyed=(),
)
PER_GROUP = Method("dpsgd-f", CountSettings, _counts, needs_groups=True, always_keyed=_KEYED)
GLOBAL = Method("global-adapt", GlobalSettings, _counts, is_remedy=True, always_keyed=_KEYED)
REGULARISED = Method("regularised", releases=_of_regulariser, **_REGULARISING)
AS_PUBLISHED = Method("regularised-published", reads_exactly=True, **_REGULARISING)
NON_PRIVATE = Method(
    "non-private",
    clips=False,
    adds_noise=False,
    fuses=True,
    ignores=("sigma", "clip"),
    always_keyed=_KEYED,
)
CLIP_ONLY = Method(
    "clip-only", adds_noise=False, fuses=True, ignores=("sigma",), always_keyed=_KEYED
)
NOISE_ONLY = Method("noise-only", clips=False, fuses=True, always_keyed=_KEYED)
METHODS = {
    each.name: each
    for each in (
        *(PLAIN, BOUNDARY, PER_GROUP, GLOBAL, REGULARISED, AS_PUBLISHED),
        *(NON_PRIVATE, CLIP_ONLY, NOISE_ONLY),
    )
}

ORDINARY = "xgboost-default"
"""The learner that stands for a model without privacy: XGBoost at that library's defaults."""
EARLY_STOPPING = "early-stopping"
"""It trains nothing of its own, but chooses among the epochs of plain DP-SGD."""
FAIR_METHODS = ("fair-exponential", "fair-no-regret", "fair-no-regret-linear")
"""These are learners, which `--method` names because they too repair a gap between groups."""


def _one_of(wanted: Callable[[Method], bool], *others: str) -> Any:
    names = [name for name, method in METHODS.items() if wanted(method)]
    return Literal[*names, *others]


if TYPE_CHECKING:
    NetworkMethod = str
    AuditMethod = str
    CensusMethod = str
    CalibrateMethod = str
    TrainMethod = str
    GroupsMethod = str
else:
    NetworkMethod = _one_of(lambda each: True)
    AuditMethod = _one_of(lambda each: each.is_private and not each.releases)
    CensusMethod = _one_of(lambda each: not each.needs_groups)
    CalibrateMethod = _one_of(lambda each: each.is_private and not each.needs_groups)
    TrainMethod = _one_of(lambda each: each.is_private, EARLY_STOPPING, *FAIR_METHODS)
    GroupsMethod = _one_of(lambda each: True, *FAIR_METHODS, EARLY_STOPPING)
