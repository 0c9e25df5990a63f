"""Seeded random circuits on both engines, against the plain NumPy loop."""

import pytest
from oracle import Oracle, assert_agrees
from random_circuits import GROUPS, random_experiment

from neurosim import Stimuli

SEEDS = [1, 3, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 2, *range(4, 12), 24))]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_circuits(run, both_engines, seed):
    spec, images = random_experiment(seed)
    results = run(spec, Stimuli(images, {"group": GROUPS}), engine=both_engines)
    assert_agrees(results, Oracle(spec, images).run(GROUPS))
