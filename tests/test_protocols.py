"""Segments, clamps, lesions, movies and carried states, on both engines; and what is recorded."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import neurosim
from neurosim import InputError, Stimuli
from neurosim.resources import memory


def counting(phases, delay=0, **top):
    """Each step adds the input, a label and a bonus to `total`, and `seen` gets what that sends."""
    layers = {
        "eye": {"kind": "input"},
        "a": {"from": "eye", "equations": "drate/dt = gain * input + twice + 0 * t"},
        "b": {"shape": "a", "equations": "rate = seen\nclock = t"},
    }
    link = {"from": "a", "to": "b.seen", "weights": {"kind": "one_to_one", "scale": "$weight"}}
    model = {
        "parameters": {"gain": 1, "bonus": 0, "twice": "2 * $bonus", "weight": 1},
        "layers": layers,
        "connections": {"link": link | {"delay": delay}},
    }
    return {"model": model, "phases": phases, **top}


ONE = np.array([[1.0, 10]])


@pytest.mark.parametrize("method", ["euler", "rk4"])
def test_segments_set_blank_clamp_and_lesion(run, both_engines, method):
    segments = {
        "plain": 1,
        "more": {"duration": 2, "set": {"gain": 3, "bonus": 50}},
        "blank": {"duration": 1, "stimulus": False},
        "held": {"duration": 1, "clamp": {"a.rate": {"to": -5, "where": "index() == 0"}}},
        "cut": {"duration": 1, "lesion": "link"},
        "after": 1,
    }
    phases = {"go": {"segments": segments, "period": 1, "record": ["a.rate", "b.rate"]}}
    results = run(counting(phases, method=method), ONE, engine=both_engines)
    expected = np.array([[1, 104, 207, 207, -5, -4, -3], [10, 140, 270, 270, 280, 290, 300]]).T
    assert_allclose(results["go/a.rate"][0], expected)
    expected[5] = 0
    assert_allclose(results["go/b.rate"][0], expected)


def test_a_phase_changes_parameters_for_itself_alone(run):
    plain = {"steps": 2, "record": "b.rate"}
    phases = {
        "changed": plain | {"set": {"weight": -1, "bonus": 1}},
        "lesioned": plain | {"lesion": {"of": "a", "where": "position() >= 0.5"}},
        "plain": plain,
    }
    results = run(counting(phases), ONE)
    assert_array_equal(
        [results[f"{name}/b.rate"][0] for name in phases], [[-6, -24], [2, 0], [2, 20]]
    )


def test_carried_states_go_on_as_if_unbroken(run, both_engines):
    record = {"period": 1, "record": ["b.rate", "b.clock"]}
    phases = {
        "first": {"steps": 4},
        "second": {"steps": 1, "carry": True},
        "third": {"steps": 4, "carry": True, "stimuli": {"filter": {"n": [0, 2]}}, **record},
        "whole": {"steps": 9, **record},
    }
    stimuli = Stimuli(np.arange(6.0).reshape(3, 2), {"n": [0, 1, 2]})
    results = run(counting(phases, delay=4, method="rk4"), stimuli, engine=both_engines)
    assert_array_equal(results["whole/b.rate"][1, :, 0], [0, 0, 0, 0, 2, 4, 6, 8, 10])
    for name in ("b.rate", "b.clock"):
        assert_array_equal(results[f"third/{name}"], results[f"whole/{name}"][::2, 5:])


def test_new_stimuli_follow_the_one_sequence_before_them(run):
    phases = {
        "adapt": {"steps": 1, "sequences": {}, "stimuli": {"filter": {"n": [0, 1]}}},
        "probe": {"steps": 1, "carry": True, "record": "a.rate"},
    }
    stimuli = Stimuli(np.array([1.0, 10, 100]), {"n": [0, 1, 2]})
    assert_array_equal(run(counting(phases), stimuli)["probe/a.rate"][:, 0], [12, 21, 111])
    del phases["adapt"]["sequences"]
    with pytest.raises(InputError, match='"adapt" does not show stimulus 2'):
        run(counting(phases), stimuli)


def test_movies_and_labels(run, both_engines):
    spec = counting({"go": {"steps": 7, "period": 1, "record": ["eye.rate", "a.rate"]}})
    spec["model"]["layers"]["eye"]["frame"] = "2 ms"
    spec["model"]["parameters"]["gain"] = "label(size) + 10 * category(name)"
    movies = np.arange(12.0).reshape(2, 3, 2)
    results = run(spec, Stimuli(movies, {"size": [2, 3], "name": ["q", "p"]}), engine=both_engines)
    shown = movies[:, [0, 0, 1, 1, 2, 2, 2]]
    assert_array_equal(results["go/eye.rate"], shown)
    assert_array_equal(results["go/a.rate"], shown.cumsum(axis=1) * [[[2]], [[13]]])


def test_a_blank_segment_cuts_the_stimulus_after_its_filters(run):
    segments = {"on": 2, "off": {"duration": 3, "stimulus": False}}
    spec = counting({"go": {"segments": segments, "record": "a.rate"}})
    spec["model"]["layers"]["split"] = {"kind": "on_off", "from": "eye"}
    spec["model"]["layers"]["a"]["from"] = "split"
    assert sorted(run(spec, np.array([[1.0, -4]]))["go/a.rate"].values.ravel()) == [0, 0, 2, 8]


@pytest.mark.parametrize(
    ("phase", "message"),
    [
        ({"segments": {"cue": 1.5}}, "1.5 ms is not a whole number of steps"),
        (
            {"segments": {"cue": {"duration": 1, "set": {"weight": 2}}}},
            "only numbers that equations",
        ),
        ({"steps": 1, "set": {"gian": 2}}, 'Did you mean "gain"'),
        ({"steps": 1, "lesion": "lnk"}, 'Did you mean "link"'),
        ({"steps": 1, "clamp": {"a.rat": 1}}, 'Did you mean "rate"'),
        ({"steps": 1, "carry": True}, "first phase"),
        ({"steps": 1, "record": {"of": "a.rate", "units": 2}}, "has no unit 2"),
        ({"steps": 1, "record": {"of": "link.weights", "period": 1}}, "does not learn"),
        ({"steps": 10**12, "period": 1, "record": "a.rate"}, r"need 16,000.0 GB, and the disk"),
    ],
)
def test_impossible_phases(run, phase, message):
    with pytest.raises(InputError, match=message):
        run(counting({"go": phase}), ONE)


def test_chosen_units(run, both_engines):
    record = [
        {"of": "a.rate", "units": [[1, 0], 1], "period": 2},
        {"of": "eye.rate", "units": {"spread": 2}},
        {"of": "b.clock", "units": [3, 4]},
    ]
    images = np.arange(12.0).reshape(2, 2, 3)
    results = run(counting({"go": {"steps": 4, "record": record}}), images, engine=both_engines)
    assert_array_equal(
        results["go/a.rate"].sel(unit=[3, 1]), [[[6, 2], [12, 4]], [[18, 14], [36, 28]]]
    )
    assert_array_equal(results["go/eye.rate"], [[0, 3], [6, 9]])
    assert_array_equal(results["go/b.clock"], np.full((2, 2), 4))


def test_long_recordings_live_on_disk_and_come_back_whole(run, monkeypatch, tmp_path):
    spec = counting({"go": {"steps": 50, "period": 1, "record": ["a.rate", "eye.rate"]}}, seeds=2)
    stimuli = Stimuli(np.arange(60.0).reshape(3, 20), {"name": ["x", "y", "z"]})
    expected = run(spec, stimuli)
    monkeypatch.setattr(memory, "LARGE", 1000)
    monkeypatch.setattr(memory, "_BLOCK", 700)
    for results in (run(spec, stimuli, out=tmp_path / "run"), neurosim.load(tmp_path / "run")):
        for name in ("go/a.rate", "go/eye.rate"):
            assert results[name].identical(expected[name])
            base = results[name].values
            while isinstance(base, np.ndarray):
                base = base.base
            assert type(base).__name__ == "mmap"
