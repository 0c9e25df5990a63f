"""Every shipped experiment makes good its claims, on rendered heads and on real faces."""

import pytest

import neurosim
from neurosim.hooks import registry

EXPERIMENTS = sorted(registry().shipped("experiments"))
# The data, under the folder of real faces, and any settings that its size calls for.
REAL = [
    ("lfa-kernels", "orl", {}),
    ("lfa-network-vs-serial", "orl", {}),
    ("lfa-network-vs-serial", "pointing04", {}),
    ("lfa-network-vs-serial", "london_aligned", {"modes": 120, "points": 40}),
]


def check(results):
    assert results.claims
    assert [claim for claim in results.claims if not claim.holds] == []


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_is_valid(name):
    assert neurosim.validate(name) is None


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_on_rendered_heads(name, tmp_path):
    check(neurosim.run(name, out=tmp_path))
    assert "rendered" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "data", "overrides"), REAL, ids=str)
def test_on_real_faces(faces, name, data, overrides):
    check(neurosim.run(name, faces / data, overrides=overrides))
