import pytest

from fairgain.report.groups.why import why

OTHERS = dict.fromkeys(["clip_risk", "noise_risk", "hessian_trace", "input_norm"], 1.0)
OTHERS |= {"uncertainty": 0.1, "mean_gradient_norm": 1.0}


def entry(method="dpsgd", cost=0.1, reach=0.02, other=0.0):
    def group(cost):
        low, high = (None, None) if reach is None else (cost - reach, cost + reach)
        costs = {"privacy_cost": cost, "privacy_cost_low": low, "privacy_cost_high": high}
        return costs | {"small": False, "size": 500}

    return {"method": method, "groups": {"b": group(other), "a": group(cost)}}


def found(optimizer="sgd", excess=0.2, clear=True, **larger):
    group = OTHERS | larger | {"others": OTHERS, "above_others": list(larger) * clear}
    return {
        "excess_risk": {"dpsgd": {"excess_risk": 0.1, "groups": {"a": {"excess_risk": excess}}}},
        "step": {"optimizer": optimizer, "groups": {"a": group}},
    }


CLIPPED = found(clip_risk=3, mean_gradient_norm=4, input_norm=1.05)
NOISED = found(clip_risk=2, noise_risk=3, hessian_trace=3, uncertainty=0.2)


@pytest.mark.parametrize(
    ("entries", "explanation", "phrases"),
    [
        ([entry()], CLIPPED, ["a loses most", "through clipping", "gradient 4.0 times as long."]),
        ([entry()], NOISED, ["through noise", "3.0 times as curved", "2.0 times as uncertain"]),
        ([entry()], found("adam", clip_risk=3), ["plain SGD step (Adam", "no driver stands out"]),
        ([entry()], found(clear=False, clip_risk=3), ["neither clipping nor noise"]),
        ([entry()], found(clip_risk=0, noise_risk=1.001), ["neither clipping nor noise"]),
        ([entry()], found(excess=0.05, clip_risk=3), ["no more to its training loss"]),
        ([entry()], found(clip_risk=None), ["could not be measured"]),
        ([entry()], {"step": None}, ["could not be measured"]),
        ([entry(reach=0.2)], CLIPPED, ["within chance"]),
        ([entry(reach=None)], CLIPPED, ["too few runs"]),
        ([entry(other=0.09)], CLIPPED, ["not clearly more"]),
        ([entry(cost=-0.1)], CLIPPED, ["no group loses"]),
        ([entry("dpsgd-f")], CLIPPED, ["was not run"]),
        ([entry(), entry("clip-only", 0.01), entry("noise-only")], CLIPPED, ["through noise ("]),
        ([entry(), entry("clip-only", 0), entry("noise-only", 0)], CLIPPED, ["neither part"]),
    ],
)
def test_the_sentence_claims_only_what_was_measured(entries, explanation, phrases):
    sentence = why(entries, explanation)
    assert [phrase for phrase in phrases if phrase not in sentence] == []
    assert sentence.endswith(".")
    assert ". " not in sentence
