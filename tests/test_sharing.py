"""Stages that points share: what is found again, and what the budget drops."""

import numpy as np
import pytest

import neurosim
from neurosim import Source, Stimuli
from neurosim.resources import sharing


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setattr(sharing, "BUDGET_BYTES", 2000)
    with sharing.sharing():
        yield


def test_an_array_counts_once_against_the_budget(store):
    whole = np.zeros(200)
    for key in "abc":
        sharing.remember(key, (whole[1:],))
    assert all(sharing.recall(key) for key in "abc")
    sharing.remember("d", (np.zeros(200),))
    assert [key for key in "abcd" if sharing.recall(key)] == ["d"]


def test_a_result_stays_while_a_later_one_keeps_its_bulk(store):
    basis = np.zeros(200)
    sharing.remember("modes", (basis, np.zeros(2)))
    sharing.remember("kernel", (basis, basis * 2))
    assert sharing.recall("modes")


def test_views_of_a_known_array_are_told_apart_without_hashing(store, monkeypatch):
    monkeypatch.setattr(sharing, "_hash_array", None)
    sharing.settled((one := np.zeros((4, 4)), other := np.zeros((4, 4))))
    views = [one, other, one.T, one[:2], one[2:], one[::2], one[:2].view(int), other[:2]]
    assert len({sharing.fingerprint(view) for view in views}) == len(views)
    assert sharing.fingerprint(one[1:3]) == sharing.fingerprint(one[1:][:2])


def test_stimuli_beyond_the_budget_are_made_once(monkeypatch):
    monkeypatch.setattr(sharing, "BUDGET_BYTES", 2000)
    loads = []

    class Counted(Source):
        """Counts its loads."""

        def load(self, size):
            loads.append(size)
            return Stimuli(np.arange(600.0).reshape(6, 100), {"pose": [1, 2, 3] * 2})

    layers = {"retina": {"kind": "input"}, "scored": {"kind": "zscore", "from": "retina"}}
    phases = {"fit": {"steps": 1, "learn": "scored"}, "go": {"steps": 1, "record": "scored.rate"}}
    spec = {"model": {"layers": layers}, "phases": phases, "folds": {"hold_out": "pose"}}
    neurosim.run(spec | {"data": {"kind": "counted"}, "seeds": 2}, plugins=[Counted])
    assert len(loads) == 1
