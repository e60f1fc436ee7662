"""The tables of benchmarks/findings.py that come from a profile's censuses."""

import json

import numpy as np
from findings_format import figure, models_to_tell, name, shown
from scipy.stats import binomtest

from fairgain.audit.census.together import with_interval
from fairgain.progress import Progress
from fairgain.shards.runner import open_runner
from fairgain.studies.census.compare import compare
from fairgain.studies.census.run import screen
from fairgain.studies.census.runs import read_people
from fairgain.studies.census.setup import read_census
from fairgain.studies.prepare import Prepared

CONFIDENCE = 0.95
COUNTS = ["models", "games", "people", "exposed", "exposed_low", "exposed_high", "bad_deals"]
COUNTS += ["confirmed", "certified"]
VALUES = ["epsilon_upper", "leak_p_value", "mean_risk", "max_risk_estimate", "max_risk_certified"]
VALUES += ["certified_ceiling", "mean_gain", "unfairness_estimate", "correlation", "auc", "sd_auc"]
CHANGED = ["unfairness_estimate", "mean_risk", "bad_deals"]


def overview(entries):
    for entry in entries:
        values = {key: shown(entry[key], None, 4) for key in [*VALUES, "accuracy"]}
        values["group's risk"] = shown((entry["group_certificate"] or {}).get("risk"), None)
        yield {"setting": name(entry), **{key: entry[key] for key in COUNTS}, **values}


def groups(entries):
    """The intervals are for a like group of other people; they leave out the estimates' error."""
    for entry in entries:
        for group in entry["groups"]:
            test = binomtest(group["exposed"], group["people"])
            yield {
                "setting": name(entry),
                **{key: group[key] for key in ("column", "value", "people", "exposed")},
                "per 1,000": shown(
                    1000 * test.statistic, [1000 * end for end in test.proportion_ci()], 1
                ),
                **{key: group[key] for key in ("bad_deals", "certified")},
            }


def picked(entries, people, root):
    """Whom of the exposed the paper's rule chose in this profile, and whom it could have."""
    for selection in json.loads((root / "select.json").read_text()):
        prepared = Prepared.load(root / "data", selection["dataset"], "record")
        rows = {"candidates": prepared.split.candidates, "picked": selection["rows"]}
        for entry in entries:
            own = people[people["level"].fillna(0) == (entry["level"] or 0)]
            row = {"setting": name(entry), "exposed": entry["exposed"]}
            for key, each in rows.items():
                found = own[own["user"].isin(prepared.dataset.users[each])]
                exposed = round(found["exposed_chance"].sum())
                row |= {key: len(found), f"exposed {key}": exposed}
                if entry["confirmed"]:
                    row[f"certified {key}"] = (found["risk_overall"] > 0).sum()
            yield row


def without_drift(census, screens):
    """Levels share their blocks, so a change from the first is paired."""
    first = screens[0].people[0].correlations
    for setting, each in zip(census.settings, screens, strict=True):
        rho = each.people[0].correlations
        change = with_interval(rho - first, CONFIDENCE)
        yield {
            "level": setting.level,
            "ρ": shown(*with_interval(rho, CONFIDENCE), 3),
            "RMS of d": shown(*with_interval(np.sqrt(2 * (1 - rho.clip(max=1))), CONFIDENCE)),
            "change in ρ": shown(*change, 3),
            "models to tell": models_to_tell(*change, census.models),
        }


def defenses(census, screens, summary, runner):
    """Each against no defense at its own level. The census's page has only the plainest level."""
    for setting, each in zip(census.settings, screens, strict=True):
        entries = [entry for entry in summary["results"] if entry["level"] == setting.level]
        for row in compare(census, [each], entries, runner)[1:]:
            change = row["unfairness_estimate_change"], row["unfairness_estimate_change_interval"]
            yield {
                "level": setting.level,
                "defense": row["defense"],
                **{key: figure(row, f"{key}_change", 3) for key in CHANGED},
                "models to tell": models_to_tell(*change, census.models),
            }


def census_tables(config, folder, root):
    summary = json.loads((folder / "summary.json").read_text())
    plain = [entry for entry in summary["results"] if entry["defense"] == "none"]
    yield "Everyone", overview(plain)
    yield "Groups", groups(plain)
    yield "Traits", ({"setting": name(e), **trait} for e in plain for trait in e["traits"])
    if (root / "select.json").exists() and config.train_size == "all":
        yield (
            "The paper's rule",
            picked(plain, read_people(folder).query("defense == 'none'"), root),
        )
    if plain[0]["method"] and plain[0]["true_correlation_interval"]:
        census = read_census(config, Progress(quiet=True))
        with open_runner(folder / "shards", config, Progress(quiet=True)) as runner:
            screens = screen(census, runner)
            yield "Without drift", without_drift(census, screens)
            if len(plain) < len(summary["results"]):
                yield "Defenses", defenses(census, screens, summary, runner)
