"""The sampling and the noise that the accountant assumes are the ones really used."""

from functools import partial

import numpy as np
import pytest
import torch
from scipy import stats
from support import make_training_set
from torch.nn.utils import parameters_to_vector

from fairgain.learners.networks.gaussian import box_muller, sfc64
from fairgain.learners.networks.noise import HostNoise
from fairgain.learners.networks.streams import Streams
from fairgain.learners.registry import make_learner
from fairgain.privacy.dpsgd import Schedule

ENGINES = pytest.mark.parametrize("engine", ["fleet", "opacus"])


def test_batches_are_poisson():
    streams, schedule = Streams.from_seed(0), Schedule(200, 50, 1)
    drawn = np.zeros((1000, 4, 200), dtype=int)
    for epoch in drawn:
        np.add.at(epoch, streams.epoch(schedule, np.ones(200, dtype=bool)), 1)
    drawn = drawn.reshape(-1, 200)
    sizes = drawn.sum(axis=1)
    assert drawn.max() == 1
    assert sizes.mean() == pytest.approx(200 / 4, rel=0.01)
    assert sizes.var() == pytest.approx(200 * 3 / 16, rel=0.07)
    assert np.abs(drawn.mean(axis=0) - 1 / 4).max() < 0.03
    assert abs(np.corrcoef(sizes[1:], sizes[:-1])[0, 1]) < 0.05


def test_nobodys_batches_depend_on_who_else_is_in():
    everyone, schedule = np.ones(1025, dtype=bool), Schedule(1024, 512, 1)
    step, row = Streams.from_seed(0).epoch(schedule, everyone)
    fewer = Streams.from_seed(0).epoch(schedule, np.arange(1025) < 1024)
    np.testing.assert_array_equal(fewer, (step[row < 1024], row[row < 1024]))


def test_each_lane_is_numpys_sfc64():
    generators = [np.random.SFC64(seed) for seed in range(64)]
    state = np.stack([each.state["state"]["state"] for each in generators], axis=1)
    words = np.empty((2, 50, 64), dtype=np.uint64)
    for block in words:
        sfc64(state, block)
    np.testing.assert_array_equal(np.vstack(words).T, [each.random_raw(100) for each in generators])


def test_the_fast_transform_is_box_muller():
    bits = np.random.default_rng(0).integers(2**32, size=2_000_000, dtype=np.uint32)
    bits[:3], bits[-2:] = (0, 2**31 - 1, 2**31), (2**31, 2**31 - 1)  # The ends of each range.
    radii, angles = np.split(bits, 2)
    uniform = (np.float32(radii % 2**31) + np.float32(0.5)).astype(float) / 2**31
    radius = 3 * np.sqrt(-2 * np.log(uniform))
    angle = np.pi * (angles.view(np.int32) / 2**32 + radii // 2**31)
    drawn = np.empty(len(bits), dtype=np.float32)
    box_muller(bits, 3, drawn)
    exact = np.concatenate([radius * np.cos(angle), radius * np.sin(angle)])
    np.testing.assert_allclose(drawn, exact, atol=1e-5)
    assert stats.kstest(drawn / 3, "norm").pvalue > 0.001
    assert drawn[0] ** 2 + drawn[len(radii)] ** 2 > (3 * 6.6) ** 2


@ENGINES
def test_the_noise_has_the_right_size_and_is_independent(engine):
    # Features of 0 give the weights no gradient, so all their movement is noise. Twelve steps
    # move them √12 times as far as one only if the steps are independent.
    options = {"layers": 1, "optimizer": "sgd", "learning_rate": 1, "batch_size": 20, "epochs": 3}
    learner = make_learner("small-fc", {**options, "engine": engine, "sigma": 0.7, "clip": 3})
    data = make_training_set(base=64, users=40, shape=(20_000,))
    data.records.features[:] = 0
    members = np.array([[True], [False], [True]]).repeat(40, axis=1)
    trained = learner.fit(data, members, [1, 2, 3], "cpu").networks
    build = partial(learner.build, data.shape, 2)
    initial = [Streams.from_seed(seed).initial_network(build) for seed in (1, 2, 3)]
    before, after = (
        torch.stack([parameters_to_vector(net.parameters())[:-2] for net in nets]).detach().numpy()
        for nets in (initial, trained)
    )
    noise = (after - before) / (12**0.5 * 0.7 * 3 / 16)
    assert noise.std(axis=1) == pytest.approx(1, abs=0.012)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.001
    assert np.abs(np.corrcoef([*noise, *before]) - np.eye(6)).max() < 0.02


def test_no_part_of_a_secret_seeds_noise_rests_on_a_few_words_of_its_pool():
    """Word i of a sequence's state is a hash of word i of its pool, which repeats if too short."""
    stream = Streams.from_seed(2**255 + 1)
    assert len(set(stream.noise.pool)) >= HostNoise([stream]).states.nbytes // 4
