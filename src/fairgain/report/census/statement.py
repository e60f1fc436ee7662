"""One person's statement. It is written for them, and names nobody else."""

import math
from dataclasses import dataclass, field
from datetime import date

from fairgain.audit.census.contrasts import FEWEST_PAIRED
from fairgain.report import wording
from fairgain.report.census.shown import claim_of, model_name
from fairgain.report.census.wording import EXPOSED_RISK, misses_leak
from fairgain.report.rendering import page_of
from fairgain.report.wording import Entry

_OPENING = (
    "We tested what a model that is trained on {dataset} reveals about you, and what it does for "
    "you. To do so, we trained many models, some with your data and some without."
)
_BY_RECORD = (
    " If you have several records, we left out one at a time and kept the others in. The risk to "
    "all of them together can be much higher than the figures here."
)
_WITH_COPIES = (
    " If a few other records are exactly like yours, we left them out with it, and the figures "
    "are for all of them together."
)
TITLE = "Your privacy statement: id"
_MEANINGS = (
    "Risk is how well someone who already holds your record could tell from the model whether it "
    "was used. At 0 our test showed nothing. At 1 their odds can shift almost threefold, and at 3 "
    "twentyfold. Our test can show about 5 at most. It does not mean that anybody has done so.",
    "Exposed means a risk above {exposed}: the model can then nearly triple the odds of someone "
    "who guesses whether your record was used. It does not mean that your record was published "
    "or stolen.",
    "Gain is how much more often the model is right about you when your data is in.",
    "An estimate is our best guess, and may be too high or too low. A certified risk is a lower "
    "limit: with {confidence} confidence, the true risk is at least that. A low figure does not "
    "prove that your data is safe from every attack.",
)
_NOISE = (
    "The noise level is how much randomness was added in training to hide each person's part. "
    "More noise protects more."
)
_WHY = (
    "A model remembers most easily what few others share. We estimate which values set you apart "
    "from how rare they are, alone or together. We did not test that for you, and changing them "
    "may not remove the risk. If you have several records, this is about the most exposed one."
)
_IF_AT_RISK = (
    "Ask whoever sent you this whether a model like those tested here is in use, and who can "
    "query it. If one is, you can ask them to train it again without your data, or with stronger "
    "privacy protection."
)
_OTHERWISE = (
    "This test gives you no reason to act. If you have questions, or do not want your data to be "
    "used, ask whoever sent you this. Ask for a new statement if the model or its data changes."
)


@dataclass(frozen=True)
class Reasons:
    """Why a person is at risk. It is empty if they are not, or if raw values were not asked for."""

    values: dict[str, str] = field(default_factory=dict)
    """Their own value in each column that sets them apart, the weightiest first."""
    unexpected: str | None = None
    """The label's column, if models without them mostly get it wrong."""


@dataclass(frozen=True)
class Standing:
    """A person's figures under one training."""

    entry: Entry
    risk: float
    gain: float
    certified: float
    """NaN if they played no games."""
    share_below: float | None
    """Of everyone, in a census."""
    exposed_chance: float = math.nan
    """NaN if it is not known."""
    reasons: Reasons = field(default_factory=Reasons)

    @property
    def is_worrying(self) -> bool:
        """Whether they are exposed or may well be, have a certified risk, or lost a guarantee."""
        exposed = self.risk > EXPOSED_RISK or self.exposed_chance >= 0.5
        if exposed and self.entry["leak_detected"]:
            return True
        return self.certified > 0 or self.entry["exceeds_claim"] or misses_leak(self.entry)


@dataclass(frozen=True)
class Statement:
    title: str
    dated: str
    opening: str
    findings: dict[str, dict[str, str]]
    """For each training, its sentences by their labels."""
    next_step: str
    meanings: list[str]

    def __str__(self) -> str:
        blocks = (
            "\n".join([name, *(f"  {label}: {text}" for label, text in own.items())])
            for name, own in self.findings.items()
        )
        head, step = f"{self.title}\n{self.dated}", f"What you can do: {self.next_step}"
        return "\n\n".join([head, self.opening, *blocks, step, *self.meanings]) + "\n"

    def page(self) -> str:
        return page_of("statement.html", statement=self)


def statement(
    user: str, standings: list[Standing], today: date, *, by_record: bool, with_copies: bool
) -> Statement:
    """`by_record` says that people have several records, which left one at a time."""
    first = standings[0].entry
    terms = {"dataset": first["dataset"], "confidence": wording.percent(first["confidence"])}
    meanings = [each.format(**terms, exposed=EXPOSED_RISK) for each in _MEANINGS]
    if any(each.entry["level"] and each.entry["level_name"] == "sigma" for each in standings):
        meanings.append(_NOISE)
    if any(each.reasons.values for each in standings):
        meanings.append(_WHY)
    opening = _OPENING.format(**terms)
    if by_record:
        opening += _BY_RECORD
    if with_copies:
        opening += _WITH_COPIES
    return Statement(
        f"{TITLE} {user}",
        f"Written on {today.day} {today:%B %Y}.",
        opening,
        {_training(each.entry): _findings(each) for each in standings},
        _IF_AT_RISK if any(each.is_worrying for each in standings) else _OTHERWISE,
        meanings,
    )


def _training(entry: Entry) -> str:
    """Return a finding's title. Two entries may differ only by their trained model."""
    if model := model_name(entry):
        return f"Model: {model} (training: {wording.plain_setting(entry)})"
    return f"Training: {wording.plain_setting(entry)}"


def _findings(standing: Standing) -> dict[str, str]:
    entry, found = standing.entry, {}
    risk = wording.number(standing.risk)
    if misses_leak(entry):
        risk += (
            ". That may be far too low: an attack on the model itself found a leak that our other "
            "models do not have."
        )
    elif not entry["leak_detected"] and entry.get("models", FEWEST_PAIRED) < FEWEST_PAIRED:
        risk += ". The models were too few to tell this from chance, so it may or may not be real."
    elif not entry["leak_detected"]:
        risk += ". The test found no leak at all, so this figure is only noise."
    elif standing.share_below is None:
        risk += (
            f". That is what {wording.counted(entry['games'], 'game')} of guessing showed. They "
            f"can show about {wording.number(entry['risk_ceiling'])} at most, so it may be too low."
        )
    else:
        risk += _exposure(standing)
        if standing.share_below:
            below = math.floor(100 * standing.share_below)
            risk += f" It is higher than that of about {below}% of the people."
    found["Your risk (estimate)"] = risk
    if not entry["games"]:
        found["Your risk (certified)"] = "Not tested. Nobody went through that longer test."
    elif math.isnan(standing.certified) and entry.get("certified_ceiling") == 0:
        found["Your risk (certified)"] = "Not tested. The games were too few to certify one person."
    elif math.isnan(standing.certified):
        found["Your risk (certified)"] = (
            "Not tested. Only the worst off went through that longer test."
        )
    elif standing.certified:
        found["Your risk (certified)"] = f"At least {wording.lower(standing.certified)}."
    else:
        found["Your risk (certified)"] = "Tested, and no risk could be certified."
    if why := _why(standing.reasons):
        found["Why you are at risk (estimate)"] = why
    found["Your gain (estimate)"] = f"{wording.points(standing.gain)} percentage points."
    found["Guarantee"] = _guarantee(entry)
    return found


def _why(reasons: Reasons) -> str:
    sentences = []
    if reasons.values:
        named = (
            f"{_quoted(name)} is {_quoted(value) if value.strip() else 'empty'}"
            for name, value in reasons.values.items()
        )
        sentences.append(f"What most sets your record apart: {'; '.join(named)}.")
    if reasons.unexpected:
        sentences.append(
            f"Your {_quoted(reasons.unexpected)} is unexpected for a record like yours: models "
            "that were trained without you mostly get it wrong."
        )
    return " ".join(sentences)


def _quoted(text: str) -> str:
    """Return a user's text on one line, and without codes that a terminal would obey."""
    return '"' + "".join(each if each.isprintable() else " " for each in text) + '"'


def _exposure(standing: Standing) -> str:
    if not math.isnan(standing.exposed_chance):
        return (
            f". The chance that it is truly above {EXPOSED_RISK}, which we count as exposed, is "
            f"{_chance(standing.exposed_chance)}."
        )
    if standing.risk > EXPOSED_RISK:
        return ", which we count as exposed."
    return ", which we do not count as exposed."


def _chance(chance: float) -> str:
    """An estimate never reads as a certainty."""
    if chance > 0.99:
        return "over 99%"
    return "under 1%" if chance < 0.01 else f"about {chance:.0%}"


def _guarantee(entry: Entry) -> str:
    if not (claim := claim_of(entry)):
        return f"None is claimed for this {'model' if 'model_attack' in entry else 'training'}."
    if entry["exceeds_claim"]:
        return "The test contradicts the guarantee that was claimed, so do not rely on it."
    covers = (
        "all of your records together"
        if claim["epsilon_unit"] == "person"
        else "each record of yours by itself"
    )
    weak = " So large a limit promises next to nothing." if claim["epsilon_upper"] > 10 else ""
    caveat = f", {claim['caveat']}" if claim["caveat"] else ""
    epsilon = wording.upper(claim["epsilon_upper"])
    return (
        f"The training claims a risk of at most {epsilon} "
        f"(ε, at δ = {claim['delta']:g}) for {covers}, in one model{caveat}. That leaves out how "
        f"the data was prepared and how the settings were chosen.{weak}"
    )
