"""The LFA experiments on real faces and heads."""

import pytest

import neurosim


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "data", "overrides"),
    [
        ("lfa-reconstruction", "orl", {}),
        ("lfa-reconstruction", "pointing04", {}),
        ("lfa-reconstruction", "london_aligned", {"modes": 120}),
        ("lfa-noise", "orl", {}),
        ("lfa-heads-3d", "ict_heads.npz", {}),
        ("lfa-recognition", "orl", {}),
    ],
    ids=str,
)
def test_the_claims_hold_on_real_data(faces, name, data, overrides):
    claims = neurosim.run(name, faces / data, overrides=overrides).claims
    assert claims
    assert [claim for claim in claims if not claim.holds] == []


@pytest.mark.slow
def test_points_favour_the_estimated_outline_of_photographs(faces):
    summary = neurosim.run("lfa-segmentation", faces / "london_aligned_wide").summary
    assert summary["outline_known"] == 0
    assert summary["outline_share"] > 2 * summary["outline_chance"]
