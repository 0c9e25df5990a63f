"""Every shipped experiment makes good its claims, on rendered heads and on real faces."""

import pytest
from shipped import first_uses

import neurosim
from neurosim import testing
from neurosim.extending.hooks import registry
from neurosim.results import drawing
from neurosim.running import point
from neurosim.spec.loading import load_study

EXPERIMENTS = sorted(registry().shipped("experiments"))
# The data, under the folder of real faces, and any settings that its size calls for.
REAL = [
    ("lfa-kernels", "orl", {}),
    ("lfa-network-vs-serial", "orl", {}),
    ("lfa-network-vs-serial", "pointing04", {}),
    ("lfa-network-vs-serial", "london_aligned", {"modes": 120, "points": 40}),
    ("ica-vs-pca", "pointing04_120", {}),
]


def check(results):
    assert results.claims
    assert [claim for claim in results.claims if not claim.holds] == []


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_is_valid(name):
    assert neurosim.validate(name) is None


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_on_its_own_stimuli(name, tmp_path, monkeypatch):
    """Its readouts and figures also pass the conformance checks, on what it has recorded."""
    due, measure = {kind for kind, user in first_uses().items() if user == name}, point._measure

    def conforming(plugin, **on):
        if (plugin.category, plugin.kind) in due:
            testing.check(testing.Case(plugin, **on))
            due.remove((plugin.category, plugin.kind))

    def measured(title, plugin, recordings, origin):
        conforming(plugin, recordings=recordings)
        return measure(title, plugin, recordings, origin)

    monkeypatch.setattr(point, "_measure", measured)
    check(results := neurosim.run(name, out=tmp_path))
    for figure in load_study(name).variants[0].experiment.figures.values():
        for panel in figure.panels:
            conforming(panel.plugin, results=drawing._shown(panel, results))
    assert not due
    assert [note for note in results.notes if "dt = " in note] == []
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "No data" in page or any(
        f"are {made}" in page for made in ("rendered", "generated", "cut from photographs")
    )


@pytest.mark.slow
@pytest.mark.parametrize(("name", "data", "overrides"), REAL, ids=str)
def test_on_real_faces(faces, name, data, overrides):
    check(neurosim.run(name, faces / data, overrides=overrides))


@pytest.mark.slow
@pytest.mark.parametrize(("people", "least"), [(5, 0.95), (10, 0.85), (15, 0)])
def test_the_papers_pose_model_on_real_faces(faces, people, least):
    results = neurosim.run("pose-invariance", faces / "pointing04_120", overrides={"faces": people})
    check(results)
    assert results.summary["attractor_accuracy"] >= least
    for stage in ("feedforward", "sustained"):
        same, different = (
            results[f"{stage}.{x}"].mean(["seed", "fold"]) for x in ("same", "different")
        )
        gain = same.sel(condition="paper") - same.sel(condition="no_trace")
        assert gain.drop_sel(change=0).min() > 0
        assert different.sel(condition="paper").max() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "trained", "held_out"), [("pointing04_120", 0.97, 0.92), ("london", 0.9, 0.6)]
)
def test_the_improved_model_halves_the_papers_errors(faces, data, trained, held_out):
    ours = neurosim.run("pose-invariance-improved", faces / data)
    check(ours)
    assert ours.summary["attractor_accuracy"] >= trained
    assert ours.summary["held_out_accuracy"] >= held_out
    theirs = neurosim.run("pose-invariance", faces / data)
    for name in ("attractor_accuracy", "held_out_accuracy"):
        best = float(theirs[name].mean(["seed", "fold"]).max())
        assert 1 - ours.summary[name] <= (1 - best) / 2


@pytest.mark.slow
def test_the_lfa_networks_pick_the_same_points_in_brian2_at_full_size(faces):
    results = neurosim.run("lfa-brian2", faces / "orl")
    check(results)
    for name in ("settle/network.active", "settle/network.rate", "settle/stop_time"):
        native, brian2 = results[name].values[::2], results[name].values[1::2]
        assert abs(native - brian2).max() < 1e-9 < native.max()
