"""The top of the page says what the statistics support, and no more."""

import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest

from fairgain.report.audit.page import write_page

# The first two users are exposed, and of them only the second gains.
TWO_EXPOSED = [4, 3, *[0] * 18]


def verdict(result, beside=None):
    write_page(result.summary, result.users, Path("report.html"), beside)
    top = Path("report.html").read_text().split('<header id="verdict">')[1].split("</header>")[0]
    return " ".join(unescape(re.sub("<.*?>", "", top)).split())


def test_it_names_who_is_at_risk_and_who_gains_nothing(audit):
    settings = [("people", "fc", 9.0, 1.0), ("people", "fc", 0.1, 50.0)]
    text = verdict(audit(TWO_EXPOSED, settings=settings))
    assert text.startswith("An attacker can learn whether some people's data was used")
    assert "among 2 results: fc on people, noise level 0.1." in text
    assert not re.search("σ|δ̂|Poisson|AUC", text)
    assert "has a certified risk of at least" in text
    assert "does not measure discrimination" in text
    assert "fairgain census" in text
    assert "At least 2 of 20 audited users Most exposed: u0, u1." in text
    assert "No gain is shown for 1 of the 2 at risk u0." in text
    assert "could not have contradicted 1 of the 2 claims" in text


def test_a_contradicted_claim_heads_the_page_with_its_scope(audit):
    result = audit(TWO_EXPOSED, settings=[("a", "fc", 0.1, 50.0), ("b", "fc", 0.2, 0.25)])
    text, entry = verdict(result), result.summary["results"][1]
    assert text.startswith("The claimed privacy guarantee is contradicted fc on b, noise level 0.2")
    assert f"{entry['max_risk_overall']:.2f}, above the claimed ε of 0.25" in text
    assert entry["epsilon_scope"] in text
    assert "No claimed guarantee" not in text


def test_without_a_leak_nobody_is_ranked_and_nothing_is_called_safe(audit):
    result = audit(np.zeros(60))
    [entry] = result.summary["results"]
    assert entry["unfairness"] > 3
    text = verdict(result)
    assert text.startswith("No leak was detected, which does not prove that there is none")
    assert "A low risk proves nothing" in text
    assert not re.search(r"\bu\d", text)
    assert f"{entry['unfairness']:.2f} [" not in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("p", "answer"), [(0.04, "It may be a false alarm"), (0.005, "unlikely to be chance")]
)
def test_one_detection_among_many_is_weighed_against_their_number(audit, p, answer):
    result = audit(np.zeros(60), attacks=("loss", "lira", "rmia"), defenses=("none", "top1"))
    result.summary["results"][2] |= {"leak_detected": True, "leak_p_value": p}
    text = verdict(result)
    assert text.startswith("There are signs of a leak, but no one person is shown to be at risk")
    assert answer in text
    assert "detected in 1 of 6 results" in text
    assert "about 0.3 would fire" in text


def test_a_certified_risk_stands_when_the_leak_test_misses_it(audit):
    result = audit(TWO_EXPOSED)
    result.summary["results"][0] |= {"leak_detected": False, "leak_p_value": 0.2}
    text = verdict(result)
    assert "Most exposed: u0, u1." in text
    assert "the ranking of deals mean nothing" in text
    assert "worst estimated deal" not in text


def test_only_failed_gates_are_announced(audit):
    text = verdict(audit(TWO_EXPOSED, fail_above_risk=0.5, fail_above_unfairness=99))
    assert re.search(
        r"The risk gate failed: a certified risk of at least \S+ is above the limit of 0.5", text
    )
    assert "unfairness gate" not in text


def test_means_describe_the_population_only_for_a_random_sample(audit):
    result = audit(TWO_EXPOSED)
    assert "their means do not describe the population" in verdict(result)
    result.summary["data"][0]["select"] = "random"
    assert "their means estimate the population's" in verdict(result)
    elsewhere = verdict(audit(TWO_EXPOSED, settings=[("outcomes", None, None, None)]))
    assert "How they were chosen is unknown" in elsewhere
    assert "No ε is claimed" in elsewhere
