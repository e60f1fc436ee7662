"""Phrases about a census that the terminal and the pages share."""

from collections.abc import Mapping, Sequence
from typing import Any

from fairgain.audit.census.contrasts import FEWEST_PAIRED
from fairgain.report import wording
from fairgain.report.census.shown import model_name
from fairgain.report.wording import Entry, counted

EXPOSED_RISK, LITTLE_GAIN = 1, 0.05
"""A person is exposed above that estimated risk, and has a bad deal if they gain less than this."""
FEWEST_TO_ESTIMATE = 20
"""Fewer confirming games are too noisy to add to a person's estimates."""
ESTIMATES = "Only a certified risk is a bound; every other figure is an estimate."
_WORTH_MERGING, _NEXT_TO_NOBODY = 0.2, 0.005
_TRAITS = {
    "rare": "a rare value of {}",
    "missing": "no value for {}",
    "low": "one of the lowest values of {}",
    "high": "one of the highest values of {}",
}


def about_census(facts: Mapping[str, Any]) -> str:
    part = facts["train_size"] < facts["rows"]
    rows = f"{facts['train_size']:,} of {facts['rows']:,}" if part else f"all {facts['rows']:,}"
    return (
        f"{facts['dataset']}: a census of {facts['people']:,} people, on {rows} rows. Each "
        f"screening model trains on about {facts['mean_train_size']:,} rows."
    )


def about_sample(facts: Mapping[str, Any]) -> str | None:
    if not facts["rows_left_out"]:
        return None
    return (
        f"This is a sample: {facts['rows'] - facts['rows_left_out']:,} of the table's "
        f"{facts['rows']:,} rows. Risk depends on the number of rows, so the figures describe a "
        "table of the sample's size."
    )


def setting(entry: Entry) -> str:
    defense = "" if entry["defense"] == "none" else f", defense {entry['defense']}"
    distinction = entry.get("distinction")
    name = ", ".join(filter(None, [model_name(entry) or wording.setting(entry), distinction]))
    return name + defense


def focus(entries: Sequence[Entry]) -> Entry:
    """The setting with the most to report. A defense is only a what-if."""
    plain = (entry for entry in entries if entry["defense"] == "none")
    return max(
        plain,
        key=lambda e: (
            e["exceeds_claim"],
            misses_leak(e),
            e["exposed"],
            e["certified"],
            group_risk(e) or 0,
            e["mean_risk"],
        ),
    )


def group_risk(entry: Entry) -> float | None:
    """Return the certified risk of the worst off as a group, unless the games could show none.

    The results of earlier releases have no such certificate.
    """
    group = entry.get("group_certificate")
    return group["risk"] if group and group["ceiling"] else None


def could_certify_exposed(entry: Entry) -> bool:
    """Return whether the games were enough to certify that one person is exposed."""
    return bool(entry.get("certified_exposed")) or (entry["certified_ceiling"] or 0) > EXPOSED_RISK


def exposes_people(entry: Entry) -> bool:
    """Return false if the count is next to nobody, and its interval reaches 0."""
    return entry["exposed_low"] > 0 or entry["exposed"] > _NEXT_TO_NOBODY * entry["people"]


def misses_leak(entry: Entry) -> bool:
    """Return whether a trained model leaks, while the references that stand for it expose nobody.

    A private model's references do train as it did, and its leak can be spread that thinly.
    """
    attack = entry.get("model_attack", {})
    if not attack.get("leak_detected") or attack["claim"] or "exposed_low" not in entry:
        return False
    return not exposes_people(entry)


def exposed(counts: Entry) -> str:
    """Return the count of the exposed with its interval, for a setting or a group."""
    return f"{counts['exposed']:,} ({_range(counts)})"


def _range(counts: Entry) -> str:
    return f"{counts['exposed_low']:,} to {counts['exposed_high']:,}"


def headline(entry: Entry, which: str = "") -> str:
    if misses_leak(entry):
        auc = entry["model_attack"]["strongest"]["auc"]
        return (
            f"“{model_name(entry)}” leaks: the attack's AUC is {auc:.2f}. "
            "The retrained models expose next to nobody, so who is exposed by it is not known"
        )
    found = finding(entry) + which
    if not entry.get("exposed_high"):  # Earlier releases stored no interval.
        return found
    if entry["exposed"]:
        return f"{found} ({wording.percent(entry['confidence'])} interval: {_range(entry)})"
    return f"{found} (up to {entry['exposed_high']:,} may be exposed)"


def finding(entry: Entry) -> str:
    people = f"{entry['people']:,} people"
    if entry["exposed"]:
        return f"An estimated {entry['exposed']:,} of {people} {_verb(entry['exposed'])} exposed"
    if entry["certified"]:
        return (
            "Nobody's estimated risk is high, but a risk is certified for "
            f"{entry['certified']:,} of {people}"
        )
    if risk := group_risk(entry):
        return (
            f"Nobody's estimated risk is high, but one of {people} runs a certified risk of at "
            f"least {wording.lower(risk)}"
        )
    if entry["leak_detected"]:
        return f"The model leaks a little, but none of {people} is estimated to be exposed"
    if entry["models"] < FEWEST_PAIRED:
        return (
            f"{entry['models']} models detected no leak among {people}, but so few can miss a "
            "handful of exposed people"
        )
    return f"No leak was detected among {people}, which does not prove that there is none"


def completion(text: Entry) -> str:
    """Return whether the models finish a quoted text from its first half."""
    inside, outside = text["completed_with"], text["completed_without"]
    if not inside:
        return "No model with it completes it."
    without = f"{outside:.0%}" if outside else "none"
    return f"Completed by {inside:.0%} of the models with it, and by {without} of those without."


def certainty(entry: Entry) -> str:
    if not entry["confirmed"]:
        return "Nobody played the confirming games, so no risk is certified."
    return " ".join(filter(None, [_each_person(entry), _as_a_group(entry)]))


def _each_person(entry: Entry) -> str:
    if not (entry["certified"] or entry["certified_ceiling"]):
        return f"{counted(entry['games'], 'fresh game')} are too few to certify any one person."
    games = f"In {counted(entry['games'], 'fresh game')}"
    if not entry["certified"]:
        return f"{games}, none of the {entry['confirmed']:,} worst off has a certified risk alone."
    found = f"{games}, {entry['certified']:,} of the {entry['confirmed']:,} worst off"
    found += f" {'has' if entry['certified'] == 1 else 'have'} a certified risk above 0"
    if sure := entry.get("certified_exposed"):
        found += f", and {sure:,} of them above {EXPOSED_RISK}"
    return f"{found}. The largest risk is at least {wording.lower(entry['max_risk_certified'])}."


def _as_a_group(entry: Entry) -> str | None:
    if (risk := group_risk(entry)) is None:
        return None
    group = entry["group_certificate"]
    guessed = (
        f"For {group['people']:,} of the worst off as a group, {group['correct']:,} of "
        f"{group['guesses']:,} guesses of who was in were right"
    )
    if not risk:
        return f"{guessed}. That neither certifies a leak nor rules one out."
    return (
        f"{guessed}. That certifies a risk of at least {wording.lower(risk)} for someone among "
        "them, but does not say for whom."
    )


def contradiction(entry: Entry) -> str:
    if not (user := entry["contradicted_by"]):
        group = entry["group_certificate"]
        return (
            f"{setting(entry)} claims ε = {wording.upper(group['claimed_epsilon'])}, but the worst "
            f"off, as a group, have a certified risk of {wording.lower(group['risk'])}."
        )
    return (
        f"{setting(entry)} claims ε = {wording.claimed_for(user)}, but someone has a certified "
        f"risk of {wording.lower(user['risk_overall'])}."
    )


def gates(summary: Mapping[str, Any]) -> list[str]:
    """Those that passed. Their values are not the census's estimates."""
    return [
        f"The {gate['gate']} gate at {gate['limit']:g} passed: among the confirmed people alone, "
        f"the games show {wording.gate(gate) if gate['value'] is not None else 'no leak'}."
        for gate in summary["gates"]
        if not gate["failed"]
    ]


def unfairness(entry: Entry) -> str:
    """Return δ̂ with the range of chance. It is in standard deviations, so where all risks are tiny
    it can be huge, and it is left out."""
    if not exposes_people(entry) or entry["unfairness_estimate"] is None:
        return wording.MISSING
    ends = dict.fromkeys(wording.number(end, 1) for end in entry["unfairness_by_chance"])
    return f"{wording.number(entry['unfairness_estimate'], 1)} (by chance {' to '.join(ends)})"


def trait(found: Mapping[str, Any]) -> str:
    values = ", ".join(each or "(missing)" for each in found["values"])
    if found["kind"] == "class":
        return f"the label “{values}”"
    return _TRAITS[found["kind"]].format(found["column"]) + (
        f", such as {values}" if values else ""
    )


def further_steps(entry: Entry) -> list[str]:
    """Return what else may help, besides the verdict's next step."""
    steps = []
    usual = (each for each in entry["traits"] if each["share_exposed"] >= _WORTH_MERGING)
    if rare := [each["column"] for each in usual if each["kind"] == "rare"]:
        steps.append(f"Merge the rare values of {rare[0]}, or leave it out with --ignore.")
    if entry["exposed"] and not entry["certified"]:
        way = "Play more --games" if entry["confirmed"] else "Leave out --confirm 0"
        steps.append(f"{way} to certify the worst risks person by person.")
    steps.append(
        "To tell someone where they stand, run fairgain person with the folder and their id."
    )
    return steps


def _verb(count: int) -> str:
    return "is" if count == 1 else "are"
