"""The product's own audit of `train`, from file to folder, with small trees for speed."""

import runpy

from support import ROOT

SCRIPT = runpy.run_path(str(ROOT / "benchmarks/own_train.py"))
TREES = {"learner": "dpboost", "settings": {"my_n_trees": 1}, "measure": 0}


def test_canaries_refute_values_that_are_read_without_noise_but_not_the_default():
    assert (SCRIPT["certified"](100, public_values=True, **TREES) > SCRIPT["EPSILON"]).all()
    assert (SCRIPT["certified"](100, **TREES) < SCRIPT["EPSILON"]).all()
