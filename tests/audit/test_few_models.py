import numpy as np
import pytest

from fairgain.audit.census.contrasts import leak_p_value
from fairgain.audit.census.estimates import Known, separations
from fairgain.audit.census.insides import Insides
from fairgain.audit.census.together import count_interval, level_factor
from fairgain.audit.trained import attack_scores
from fairgain.game.designs import Quarters

EXPOSED = 0.715


def world(seed, rows, models, level=1.0):
    """Return scores, members, what is known and the true separations, which the reach foretells.

    The spreads differ between rows, and a third of a score's variance tilts the whole model.
    """
    rng = np.random.default_rng(seed)
    reach, sway = rng.exponential(size=rows) ** 1.2, rng.normal(size=rows)
    true = level * 0.3 * reach * rng.gamma(25, 1 / 25, rows)
    seeds = np.repeat(rng.integers(2**32, size=models // 4), 4)
    member = np.stack(
        [Quarters().members(n, rows, np.random.default_rng(each)) for n, each in enumerate(seeds)]
    )
    tilt = rng.normal(size=(models, 3)) @ rng.choice([-1 / 3, 1 / 3], (3, rows))
    noise = tilt + (2 / 3) ** 0.5 * rng.normal(size=member.shape)
    spread = np.exp(0.5 * sway + 0.2 * rng.normal(size=rows))
    score = (spread * (true * member + noise)).astype(np.float32)
    insides = Insides(rng.normal(size=rows), sway, rng.random(rows), 50 * reach[:, None])
    return score, member, Known(np.zeros((rows, 1)), np.arange(rows), insides), true


def test_few_models_share_their_blocks_members_and_nothing_else():
    design = Quarters()
    seeds = [design.seed("stream", model) for model in range(8)]
    assert len(set(seeds)) == 2
    assert len({design.training_seed(seed, model) for model, seed in enumerate(seeds)}) == 8


@pytest.mark.parametrize(("rows", "models"), [(1500, 4), (6000, 4), (1500, 8)])
def test_few_models_get_the_level_the_order_and_the_count(rows, models):
    levels, counts, held, covered = [], [], [], []
    for seed in range(10):
        score, member, known, true = world(seed, rows, models)
        found, exposed = separations(score, member, known, apart=True), true > EXPOSED
        assert np.corrcoef(found.estimate, true)[0, 1] > 0.9
        factor = level_factor(score, member, found, EXPOSED, 0.95)
        chances = np.array([found.chance_if_off(EXPOSED, each) for each in (factor, 1 / factor)])
        low, high = count_interval(chances, np.ones(rows, int), 0.95)
        held.append(low <= exposed.sum() <= high < 3 * exposed.sum())
        levels.append(found.estimate.mean() / true.mean())
        counts.append(found.chance_above(EXPOSED).sum() / exposed.sum())
        lowest, highest = found.interval(0.95)
        covered += list(((lowest <= true) & (true <= highest))[exposed])
    assert np.mean(levels) == pytest.approx(1, abs=0.1)
    assert np.mean(counts) == pytest.approx(1, abs=0.15)
    assert sum(held) >= 9
    assert np.mean(covered) >= 0.9


def test_insides_expose_nobody_where_the_contrasts_show_nothing():
    for seed in range(5):
        score, member, known, _ = world(seed, 4000, 4, level=0)
        found = separations(score, member, known, apart=True)
        assert found.estimate.mean() < 0.06
        assert found.chance_above(EXPOSED).sum() < 2


def test_insides_that_mislead_leave_the_level_to_the_contrasts():
    levels = []
    for seed in range(5):
        score, member, known, true = world(seed, 4000, 4)
        wrong = Insides(**vars(known.insides) | {"reach": known.insides.reach[::-1]})
        found = separations(score, member, Known(known.traits, known.person, wrong), apart=True)
        levels.append(found.estimate.mean() / true.mean())
    assert np.mean(levels) == pytest.approx(1, abs=0.15)


def test_one_block_of_references_is_enough_to_attack_a_model():
    score, member, _, true = world(0, 4000, 8, level=5)
    lira = attack_scores(score[4].astype(float), score[:4], member[:4])["lira"]
    clear = true > 3
    assert np.mean((lira > 0)[clear] == member[4, clear]) > 0.85


def test_the_reach_shows_a_leak_of_a_few_and_keeps_the_tests_level():
    plain, weighted, false = [], [], []
    for seed in range(60):
        score, member, known, _ = world(seed, 1000, 4, level=0)
        reach = np.where(np.arange(1000) < 15, 1, 0.01)
        leaky = score + (5 * np.exp(known.insides.sway / 2) * (reach == 1) * member).astype("f")
        false.append(leak_p_value(score, member, known.person, reach) <= 0.05)
        weighted.append(leak_p_value(leaky, member, known.person, reach) <= 0.05)
        plain.append(leak_p_value(leaky, member, known.person) <= 0.05)
    assert np.mean(false) <= 0.1
    assert np.mean(weighted) > 0.9
    assert np.mean(plain) < 0.5


def test_a_few_rows_that_happen_to_show_nothing_are_not_called_safe():
    score, member, known, _ = world(0, 20, 4, level=-3)
    found = separations(score, member, known, apart=True)
    assert found.estimate.max() < 0.1
    assert found.chance_if_off(EXPOSED, 1 / 2).sum() > 0.5
