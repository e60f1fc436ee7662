"""The entries of summary.json and the rows of entities.csv, for one release of the counts."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairgain.arrays import Floats
from fairgain.decisions import rules
from fairgain.decisions.allotment import Allotment, shortfall
from fairgain.decisions.sampling import Estimate, Sampler, spread_interval
from fairgain.privacy.counts import CountRelease
from fairgain.studies.decide.config import AllotConfig
from fairgain.studies.decide.summary import (
    AllotmentEntry,
    DecisionEntry,
    Disparity,
    Harmed,
    Privacy,
    ThresholdEntry,
)

Described = tuple[DecisionEntry, pd.DataFrame]


def describe_allotment(
    entities: list[str], allotment: Allotment, sampler: Sampler, settings: AllotConfig
) -> Iterator[Described]:
    estimates, budget = allotment.sample_bias(settings.method, sampler), settings.budget
    for method, estimate in zip(settings.method, estimates, strict=True):
        bias, margin = estimate.mean, estimate.margin(sampler.pairs, settings.confidence)
        low, high, predicted = bias - margin, bias + margin, allotment.predicted_bias(method)
        short = [shortfall(high), shortfall(low)]
        entry = AllotmentEntry(
            method=method,
            epsilon=allotment.release.epsilon,
            privacy=_privacy(allotment.release_of(method), weighted=settings.weight is not None),
            draws=2 * sampler.pairs,
            disparity=_disparity(bias, low, high),
            disparity_predicted=None if predicted is None else float(np.ptp(predicted)),
            stable=allotment.is_stable(method),
            temperature=allotment.temperature if method == "temperature" else None,
            losers=int((high < 0).sum()),
            worst=_worst(entities, np.where(high < 0, -bias, 0)),
            winners=int((low > 0).sum()),
            shortfall=shortfall(bias),
            shortfall_interval=short,
            cost=budget and budget * shortfall(bias),
            cost_interval=[budget * end for end in short] if budget else None,
        )
        columns = {
            "method": method,
            "entity": entities,
            "true_share": allotment.true_shares,
            "bias": bias,
            "bias_se": estimate.se,
            "epsilon": entry.epsilon,
            "epsilon_upper": entry.privacy.epsilon_upper,
            "count": allotment.counts,
            "taylor_bias": allotment.taylor_bias(method),
            "non_negativity_bias": allotment.non_negativity_bias,
            "predicted_bias": np.nan if predicted is None else predicted,
            "disparity": np.maximum(bias - bias.min(), bias.max() - bias),
        }
        if budget:
            columns |= {"money_bias": budget * bias, "money_bias_se": budget * estimate.se}
        yield entry, pd.DataFrame(columns)


def describe_threshold(
    entities: list[str],
    rule: rules.Rule,
    counts: rules.Counts,
    release: CountRelease,
    sampler: Sampler,
    confidence: float,
) -> Described:
    truth, exact = rules.decide(rule, counts), rules.has_closed_form(rule)
    if exact:
        found = Estimate(rules.exact_error(rule, counts, release.noise), np.zeros(len(truth)))
        margin = found.se
    else:
        found = rules.sample_error(rule, counts, release.noise, sampler)
        # An error that no draw met has a standard error of 0, but may be this likely.
        unseen = math.log(2 * len(truth) / (1 - confidence)) / sampler.pairs
        margin = found.margin(sampler.pairs, confidence) + unseen
    error = found.mean
    entry = ThresholdEntry(
        method="raw",
        epsilon=release.epsilon,
        privacy=_privacy(release),
        draws=None if exact else 2 * sampler.pairs,
        disparity=_disparity(error, np.maximum(error - margin, 0), np.minimum(error + margin, 1)),
        qualified=int(truth.sum()),
        max_error=float(error.max()),
        worst=_worst(entities, error),
        wrongly_denied=float(error[truth].sum()),
        wrongly_granted=float(error[~truth].sum()),
    )
    columns = {
        "method": "raw",
        "entity": entities,
        "decision": truth,
        "error": error,
        "error_se": found.se,
        "bias": np.where(truth, -error, error),
        "epsilon": release.epsilon,
        "count": np.max(list(counts.values()), axis=0),
        **{f"count:{name}": values for name, values in counts.items()},
    }
    return entry, pd.DataFrame(columns)


def _worst(entities: list[str], harm: Floats) -> Harmed | None:
    place = int(harm.argmax())
    return Harmed(entities[place], float(harm[place])) if harm[place] > 0 else None


def _privacy(release: CountRelease, *, weighted: bool = False) -> Privacy:
    return Privacy(
        epsilon_upper=release.epsilon,
        delta=release.delta,
        epsilon_scope=release.scope(weighted=weighted),
        noise=release.noise.kind,
        noise_scale=release.noise.scale,
        counts_per_person=release.per_person,
    )


def _disparity(values: Floats, low: Floats, high: Floats) -> Disparity:
    """Return the disparity, with its interval.

    The largest of many noisy values overshoots, so the bound's error is mostly on one side.
    """
    disparity, interval = float(np.ptp(values)), spread_interval(low, high)
    return Disparity(disparity, interval, disparity_sampling_error=disparity - interval[0])
