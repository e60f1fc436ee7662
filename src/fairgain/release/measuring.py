"""A model measures itself on rows that it did not train on, through noisy tables alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairgain.arrays import Floats
from fairgain.data.dataset import Records
from fairgain.privacy.figures import CONFIDENCE, Estimate, NoisyTable, ratio
from fairgain.privacy.histograms import Noise
from fairgain.release.calibration import Bins, many_classes, two_classes
from fairgain.release.model import Model
from fairgain.release.perplexity import perplexities, verdict_on
from fairgain.release.quality import Figures, Quality, Verdict

if TYPE_CHECKING:
    from fairgain.release.adapter import AdapterModel

_FOR_GROUPS = 0.35
"""Their share of μ²."""
_CONFIDENCES = [0.6, 0.75, 0.9, 0.97]
_ERRORS = 16 * 2 ** np.arange(-12, 0.1, 0.5)
"""The edges of the bins of errors, where the label's range is 8."""
_WORTH_HAVING = {"accuracy": 0.1, "auc": 0.7, "rmse": 0.8}
"""A model is called no better than guessing only if it is clearly short of these: a lead in
accuracy, an AUC, or a share of the guess's error."""


@dataclass(frozen=True)
class Group:
    """A column that figures are broken down by."""

    values: tuple[str, ...]
    codes: NDArray[np.int64]
    """Each row's place among the values, or −1."""


@dataclass(frozen=True)
class Measuring:
    """The rows that did not train."""

    records: Records
    groups: dict[str, Group]


def measured(
    model: Model, part: Measuring, noise: Noise, *, may_shift: bool, calibrates: bool = True
) -> Model:
    """Return the model with its quality. `may_shift` lets its calibration change its answers."""
    shares = [_FOR_GROUPS / len(part.groups) for _ in part.groups]
    noise, *of_groups = noise.split([1 - sum(shares), *shares])
    noises = dict(zip(part.groups, of_groups, strict=True))
    if model._schema.predicts_tokens:
        quality = _next_token(cast("AdapterModel", model), part, noise, noises)
    elif model._schema.target:
        quality = _regression(model, part, noise, noises)
    else:
        model, quality = _classifier(
            model, part, noise, noises, may_shift=may_shift, calibrates=calibrates
        )
    return replace(model, quality=quality.as_json())


def _next_token(
    model: "AdapterModel", part: Measuring, noise: Noise, of_groups: dict[str, Noise]
) -> Quality:
    losses = model._losses(part.records.features)
    [everyone] = perplexities(*losses, np.zeros(len(part.records), np.int64), 1, noise)
    groups: dict[tuple[str, str], Figures] = {}
    for name, group in part.groups.items():
        found = perplexities(*losses, group.codes, len(group.values), of_groups[name])
        groups |= {(name, value): own for value, own in zip(group.values, found, strict=True)}
    return Quality(everyone, groups, verdict_on(everyone))


def _classifier(
    model: Model,
    part: Measuring,
    noise: Noise,
    of_groups: dict[str, Noise],
    *,
    may_shift: bool,
    calibrates: bool,
) -> tuple[Model, Quality]:
    features, labels, classes = part.records.features, part.records.labels, model.classes
    of_calibration, of_answers, of_confidence = noise.split([0.62, 0.28, 0.1])
    logits = np.nan_to_num(model._logits(features)).astype(np.float64)
    ranks, ranking = None, {}
    if len(classes) == 2:
        of_bins, of_ranks = of_calibration.split([0.2, 0.8])
        scores = logits[:, 1] - logits[:, 0]
        bins = Bins.release(scores, of_bins, of_ranks.deviation)
        ranks = np.array([labels, bins.of(scores)]), (2, len(bins.middles))
        histogram = NoisyTable.release(*ranks, of_ranks)
        calibration, ranking = two_classes(histogram, bins, may_shift=may_shift), _auc(histogram)
    else:
        calibration = many_classes(logits, labels, of_calibration)
    # The chances of a model that draws are what makes it fair, and are no probabilities.
    if calibrates and not model._draws:
        model = replace(model, _calibration=calibration)
    if model.defense:  # It serves no scores.
        ranks, ranking = None, {}

    chances = np.nan_to_num(model._chances(features))
    right = model._chosen(features, chances) == np.array(classes)[labels]
    answers = np.array([labels, right]), (len(classes), 2)
    table = NoisyTable.release(*answers, of_answers)
    everyone = _of_answers(table, classes, ranking)
    if not (model.defense or model._draws):
        error = _calibration_error(chances.max(axis=1), right, everyone.rows, of_confidence)
        everyone = replace(everyone, estimates=everyone.estimates | {"calibration_error": error})

    groups = {}
    for name, group in part.groups.items():
        for_answers, for_ranks = of_groups[name].split([1, 1 if ranks else 0])
        tables = _by_group(*answers, group, for_answers)
        histograms = ranks and _by_group(*ranks, group, for_ranks)
        for place, value in enumerate(group.values):
            own = _auc(histograms[place]) if histograms else {}
            groups[name, value] = _of_answers(tables[place], classes, own)
    lead = table.estimate(lambda each: _accuracy(each) - _majority(each), -1)
    return model, Quality(everyone, groups, _verdict(lead, ranking.get("auc")))


def _by_group(
    cells: NDArray[np.int64], shape: tuple[int, ...], group: Group, noise: Noise
) -> NoisyTable:
    """Release the table for each of the group's values, along a new first axis."""
    listed = np.vstack([group.codes, cells])[:, group.codes >= 0]
    return NoisyTable.release(listed, (len(group.values), *shape), noise)


def _of_answers(table: NoisyTable, classes: tuple[str, ...], more: dict[str, Estimate]) -> Figures:
    """Return the figures of a table of each class's wrong and right answers."""
    estimates = {"accuracy": table.estimate(_accuracy), **more}
    estimates["majority_accuracy"] = table.estimate(_majority)
    recall = {
        name: table[place].estimate(lambda each: ratio(each[:, 1], each.sum(axis=1)))
        for place, name in enumerate(classes)
    }
    return Figures(float(table.counts.sum()), estimates, recall)


def _accuracy(tables: Floats) -> Floats:
    return ratio(tables[:, :, 1].sum(axis=1), tables.sum(axis=(1, 2)))


def _majority(tables: Floats) -> Floats:
    return ratio(tables.sum(axis=2).max(axis=1), tables.sum(axis=(1, 2)))


def _auc(histogram: NoisyTable) -> dict[str, Estimate]:
    """Return the AUC of a histogram of shape (2 classes, bins).

    Pairs within one bin count half. If such pairs are few, the model can hardly order them either.
    If they are all, their order is unknown. The interval is widened to match.
    """

    def share(of_pairs: Callable[[Floats], Floats], tables: Floats) -> Floats:
        negatives, positives = ratio(tables, tables.sum(axis=2, keepdims=True)).swapaxes(0, 1)
        return (positives * of_pairs(negatives)).sum(axis=1)

    found = histogram.estimate(partial(share, lambda each: each.cumsum(axis=1) - each / 2))
    tied = histogram.estimate(partial(share, lambda each: each)).value or 0
    reach = tied**1.5 / 2
    return {"auc": Estimate(found.value, max(found.low - reach, 0), min(found.high + reach, 1))}


def _calibration_error(
    confidence: Floats, right: NDArray[np.bool_], rows: float, noise: Noise
) -> Estimate:
    """Return the mean gap between confidence and accuracy, over five bins of confidence."""
    count = len(_CONFIDENCES) + 1
    bins = np.searchsorted(_CONFIDENCES, confidence)
    gaps = np.bincount(bins, right - confidence.clip(0, 1), count)
    total = float(np.abs(noise.added_to(gaps)).sum())
    if rows < 1:
        return Estimate(None, 0, 1)
    deviation = np.sqrt(count * noise.deviation**2 + noise.rows * rows / 4)
    reach = ndtri((1 + CONFIDENCE) / 2) * deviation
    from_noise = np.sqrt(2 * count / np.pi) * deviation  # Even true gaps of 0 would add up to this.
    ends = np.array([total, total - from_noise - reach, total + reach])
    return Estimate(*(ends / rows).clip(0, 1).tolist())


def _verdict(lead: Estimate, auc: Estimate | None) -> Verdict:
    """`lead` is the accuracy less that of always answering the commonest class."""
    if lead.low > 0:
        return "better than guessing"
    if auc and auc.low > 0.5:
        return "only ranks"
    if lead.high > _WORTH_HAVING["accuracy"] or (auc and auc.high > _WORTH_HAVING["auc"]):
        return "too few rows"
    return "no better than guessing"


def _regression(
    model: Model, part: Measuring, noise: Noise, of_groups: dict[str, Noise]
) -> Quality:
    target, labels = model._schema.target, part.records.labels
    assert target
    of_middle, of_errors, of_guess = noise.split([0.15, 0.55, 0.3])
    total, rows = of_middle.added_to(np.array([labels.clip(-4, 4).sum() / 4, len(labels)]) / 2**0.5)
    guess = 4 * np.clip(total / max(rows, 1), -1, 1)

    def errors(predicted: Any) -> tuple[NDArray[np.int64], tuple[int, ...]]:
        return np.searchsorted(_ERRORS[:-1], np.abs(predicted - labels))[None], _ERRORS.shape

    own = errors(target.scaled(model.predict(part.records.features)))
    everyone = _of_errors(NoisyTable.release(*own, of_errors), target.unit)
    guessed = _of_errors(NoisyTable.release(*errors(guess), of_guess), target.unit).estimates[
        "rmse"
    ]
    groups = {}
    for name, group in part.groups.items():
        tables = _by_group(*own, group, of_groups[name])
        for place, value in enumerate(group.values):
            groups[name, value] = _of_errors(tables[place], target.unit)
    rmse = everyone.estimates["rmse"]
    verdict: Verdict = "no better than guessing"
    if rmse.high < guessed.low:
        verdict = "better than guessing"
    elif rmse.low < _WORTH_HAVING["rmse"] * guessed.high:
        verdict = "too few rows"
    everyone = replace(everyone, estimates=everyone.estimates | {"guess_rmse": guessed})
    return Quality(everyone, groups, verdict)


def _of_errors(histogram: NoisyTable, unit: float) -> Figures:
    """Return the figures of a histogram of errors, in the label's units.

    The bins far above any clear count are left out, as their noise would swamp the RMSE.
    """
    clear = np.flatnonzero(histogram.counts > 3.5 * histogram.deviation)
    kept = clear.max() + 3 if len(clear) else len(_ERRORS)
    tops = unit * _ERRORS[:kept]
    middles, largest = tops / 2**0.25, unit * float(_ERRORS[-1])

    def mean(power: int, tables: Floats) -> Floats:
        own = tables[:, :kept]
        return ratio(own @ middles**power, own.sum(axis=1)).clip(min=0) ** (1 / power)

    def median(tables: Floats) -> Floats:
        own = tables[:, :kept]
        below = np.maximum.accumulate(ratio(own.cumsum(axis=1), own.sum(axis=1, keepdims=True)), 1)
        found = np.exp([np.interp(0.5, each, np.log(tops)) for each in below])
        return np.where(np.isnan(below[:, 0]), np.nan, found)

    figures: dict[str, Callable[[Floats], Floats]]
    figures = {"rmse": partial(mean, 2), "mean_error": partial(mean, 1), "median_error": median}
    estimates = {name: histogram.estimate(each, most=largest) for name, each in figures.items()}
    return Figures(float(histogram.counts[:kept].sum()), estimates)
