"""Each step rule: what one record can change, the noise that covers it, and its ε."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import make_training_set
from torch.nn.utils import parameters_to_vector

from fairgain.errors import InputError
from fairgain.learners.networks.fleet.stack import Stack
from fairgain.learners.networks.footprint import Footprint
from fairgain.learners.networks.rules import Groups, rule_for
from fairgain.learners.networks.streams import Streams
from fairgain.learners.registry import make_learner
from fairgain.privacy.dpsgd import Schedule

GROUPS = Groups(torch.arange(200) % 2, 3)


def rule(method, models=1, **options):
    streams = [Streams.from_seed(seed) for seed in range(models)]
    return rule_for(
        make_learner("fc", {"method": method, **options}),
        Schedule(100, 100, 1),
        streams,
        GROUPS,
        torch.ones(1, 1),
    )


def batch(norms):
    norms = torch.as_tensor(norms, dtype=torch.float32)
    return norms, torch.arange(norms.shape[1]).expand(norms.shape), torch.ones_like(norms) > 0


@pytest.mark.parametrize("method", ["dpsgd", "dpsgd-f", "global-adapt"])
def test_no_record_adds_more_than_the_noise_covers_and_some_come_near_it(method):
    own, rng, nearest = rule(method, 20, clip=0.5), np.random.default_rng(0), 0
    for _ in range(10):
        given = batch(rng.lognormal(0, 4, (20, 100)))
        covered = 0.5 * own.look_ahead(*given)[:, None]
        nearest = max(nearest, (own.factors(*given) * given[0] / covered).max())
        own.end_step()
    assert nearest == pytest.approx(1, abs=1e-5)


def test_dpsgd_f_raises_the_bound_of_the_group_that_is_clipped_more(monkeypatch):
    own = rule("dpsgd-f")
    monkeypatch.setattr(own, "_released", lambda counts: counts)
    norms = np.zeros((1, 100))
    norms[0, 0:80:2], norms[0, 1:20:2] = 100, 100  # 40 of group 0's 50, and 10 of group 1's.
    assert own.look_ahead(*batch(norms)).item() == pytest.approx(1 + 0.8 / 0.5)
    assert (100 * own.factors(*batch(norms))[0, :2]).tolist() == pytest.approx([2.6, 1.4])


def test_a_group_that_is_absent_from_the_batch_can_set_the_noise(monkeypatch):
    own = rule("dpsgd-f")
    monkeypatch.setattr(own, "_released", lambda c: c + torch.tensor([[0, 0, 5], [0, 0, 0]]))
    assert own.look_ahead(*batch(np.zeros((1, 100)))).item() == pytest.approx(1 + 1 / 0.05)


@pytest.mark.parametrize("method", ["dpsgd-f", "global-adapt"])
def test_one_record_moves_the_counts_by_at_most_one_and_they_get_their_noise(method, monkeypatch):
    own, seen = rule(method, 3000, count_sigma=7), []
    release = own._released
    monkeypatch.setattr(own, "_released", lambda c: seen.append((c.clone(), release(c))) or c)
    norms, rows, present = batch(np.full((3000, 20), 1000))
    for there in (present, present & (rows != 4)):
        own.look_ahead(norms, rows, there)
        own.factors(norms, rows, there)
        own.end_step()
    (first, noisy), (second, _) = seen
    assert (first - second)[0].norm() == 1
    assert (noisy - first).std() == pytest.approx(7, rel=0.05)


def test_the_global_bound_settles_at_its_quantile_and_keeps_the_direction_below_it():
    own, given = rule("global-adapt", count_sigma=1e-9), batch(np.arange(1.0, 101)[None] / 10)
    for _ in range(300):
        factors = own.factors(*given)
        own.end_step()
    assert own.bound.item() == pytest.approx(9.05, abs=0.06)
    assert factors[0, :90].unique().tolist() == pytest.approx([1 / own.bound.item()], rel=1e-3)


@pytest.mark.parametrize(
    ("method", "clipped", "noise"),
    [
        ("non-private", False, 0),
        ("clip-only", True, 0),
        ("noise-only", False, 1),
        ("dpsgd", True, 1),
        ("global-adapt", True, 1),
        ("dpsgd-f", True, 2),
        ("regularised", True, 1),
    ],
)
@pytest.mark.parametrize("engine", ["fleet", "opacus"])
def test_a_step_adds_its_noise_and_only_both_parts_earn_an_epsilon(engine, method, clipped, noise):
    """One full-batch step of SGD. Every gradient is above the clip, so dpsgd-f doubles it."""
    data = replace(make_training_set(base=500, users=0), groups=np.zeros(500, np.int64))
    options = {"optimizer": "sgd", "learning_rate": 500, "epochs": 1, "batch_size": 500}
    options |= {"method": method, "clip": 1e-3, "count_sigma": 1e-3, "engine": engine}

    def trained(sigma):
        learner = make_learner("small-fc", {**options, "sigma": sigma})
        [network] = learner.fit(data, np.ones((1, 0), bool), [0], "cpu").networks
        return learner, parameters_to_vector(network.parameters()).detach()

    (learner, quiet), (_, noisy) = trained(1e-3), trained(1000)
    start = Streams.from_seed(0).initial_network(lambda: learner.build((6,), 2))
    assert ((quiet - parameters_to_vector(start.parameters())).norm() <= 1.01) == clipped
    assert (noisy - quiet).std() == pytest.approx(noise, rel=0.05)
    assert (learner.guarantee(500, 1e-5) is not None) == (clipped and noise > 0)


@pytest.mark.parametrize("method", ["dpsgd-f", "global-adapt"])
def test_chunks_do_not_change_a_rule_and_traces_count_each_groups_rows(method, monkeypatch):
    data = replace(make_training_set(users=0), groups=np.arange(64) % 4 // 3, group_count=2)
    options = {"method": method, "epochs": 3, "optimizer": "sgd", "global_bound": 1, "clip": 1e-3}
    learner, found = make_learner("small-fc", options), []
    for chunk in (100, 7):
        monkeypatch.setattr(Footprint, "chunk", lambda *_, chunk=chunk: chunk)
        found.append(learner.fit(data, np.ones((2, 0), bool), [0, 1], "cpu"))
    np.testing.assert_allclose(*(each.scores(data.records.features) for each in found), atol=1e-6)
    assert (found[1].observed["traces"][..., [0, 2]] == [[48], [16]]).all()


def test_counts_are_accounted_jointly_with_the_gradients():
    options = {"sigma": 0.8, "batch_size": 256, "epochs": 60}
    claims = [
        make_learner("fc", {**options, "method": method})
        .guarantee(214 * 256, 1e-6, 1, "rdp")
        .epsilon
        for method in ("dpsgd", "dpsgd-f", "global-adapt")
    ]
    assert claims == pytest.approx([5.90, 5.95, 5.95], abs=0.005)


def test_dpsgd_f_takes_a_single_chunks_norms_once(monkeypatch):
    calls, norms = [], Stack.norms
    monkeypatch.setattr(Stack, "norms", lambda stack: calls.append(1) or norms(stack))
    learner = make_learner("small-fc", {"method": "dpsgd-f", "epochs": 3})
    learner.fit(make_training_set(users=0), np.ones((1, 0), bool), [0], "cpu")
    assert len(calls) == 3


@pytest.mark.parametrize("method", ["dpsgd-f", "global-adapt", "regularised"])
def test_a_method_keeps_the_epsilon_of_plain_dp_sgd(method):
    plain = make_learner("fc", {"sigma": 2})
    other = plain.as_method(method)
    assert (other.method, other.count_sigma) == (method, 20)
    expected = plain.guarantee(5000, 1e-5).epsilon
    assert other.guarantee(5000, 1e-5).epsilon == pytest.approx(expected, rel=1e-9)
    with pytest.raises(InputError, match="compared with dpsgd"):
        other.as_method("dpsgd")


def test_the_releases_noise_follows_a_solved_level_unless_it_is_given():
    options = {"method": "regularised", "epochs": 50}
    solved = make_learner("fc", options).with_epsilon(4, 512, 1e-5)
    assert 3.99 < solved.guarantee(512, 1e-5).epsilon <= 4
    assert solved.count_sigma == pytest.approx(10 * solved.sigma * 0.96**0.5, rel=1e-3)
    with pytest.raises(InputError, match="out of reach"):
        make_learner("fc", {**options, "count_sigma": 10}).with_epsilon(4, 512, 1e-5)
