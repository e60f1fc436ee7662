"""What a model for use measured of itself, in words."""

from collections.abc import Callable, Iterator
from functools import partial

from fairgain.report import wording
from fairgain.report.wording import Entry

_three = partial(wording.number, decimals=3)
_FIGURES: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "accuracy": ("accuracy", _three),
    "auc": ("model AUC", _three),
    "rmse": ("RMSE", wording.quantity),
    "median_error": ("median error", wording.quantity),
    "perplexity": ("perplexity", wording.quantity),
    "pretrained_perplexity": ("the pretrained model's", wording.quantity),
    "perplexity_ratio": ("their ratio", _three),
}
_OF_NEXT_TOKEN = {
    None: "The perplexity was not measured, so it may be no better than the pretrained model's.",
    "better than pretrained": "The model is better than the pretrained model on the same texts.",
    "no better than pretrained": "THE MODEL IS NO BETTER THAN THE PRETRAINED MODEL.",
    "too few rows": (
        "Too few rows were left to tell whether the model is better than the pretrained model. "
        "More rows, a larger ε or --held-out would show it."
    ),
}
_MOST_LISTED = 12


def verdict(entry: Entry) -> str:
    """Return one sentence on whether the model is of any use."""
    if "perplexity" in entry:
        return _OF_NEXT_TOKEN[entry["verdict"]]
    guess = "always answering the commonest class"
    if "guess_rmse" in entry:
        guess = f"always answering the mean (RMSE {_figure(entry, 'guess_rmse', wording.quantity)})"
    elif "majority_accuracy" in entry:
        guess += f" (accuracy {_figure(entry, 'majority_accuracy', _three)})"
    return {
        None: "The model's accuracy was not measured, so it may be no better than guessing.",
        "better than guessing": f"The model is better than {guess}.",
        "only ranks": (
            f"The model ranks people better than chance, but is not shown to be more accurate "
            f"than {guess}."
        ),
        "no better than guessing": f"THE MODEL IS NO BETTER THAN GUESSING, such as {guess}.",
        "too few rows": (
            f"Too few rows were left to tell whether the model is better than {guess}. More rows, "
            "a larger ε or --held-out would show it."
        ),
    }[entry["verdict"]]


def quality_lines(entry: Entry) -> Iterator[str]:
    """Yield the figures, each with its interval."""
    if entry["verdict"] is not None:
        yield (
            f"On about {entry['measured_rows']:,} rows that it did not train on, with noise and "
            f"{wording.percent(entry['confidence'])} intervals: {_figures(entry)}."
        )
    if recall := entry.get("classes", [])[:_MOST_LISTED]:
        each = (f"{own['class']} {_figure(own, 'recall', _three)}" for own in recall)
        yield f"Recall: {'; '.join(each)}."
    if "calibration_error" in entry:
        yield f"Its confidence is off by {_figure(entry, 'calibration_error', _three)} on average."
    for group in entry.get("groups", [])[:_MOST_LISTED]:
        yield f"{group['column']} = {group['value'] or '(missing)'}: {_figures(group)}."
    yield verdict(entry)


def _figures(entry: Entry) -> str:
    return ", ".join(
        f"{name} {_figure(entry, key, form)}"
        for key, (name, form) in _FIGURES.items()
        if f"{key}_interval" in entry
    )


def _figure(entry: Entry, key: str, form: Callable[[float | None], str]) -> str:
    if entry[key] is None:
        return "unknown"
    low, high = map(form, entry[f"{key}_interval"])
    return f"{form(entry[key])} [{low}, {high}]"
