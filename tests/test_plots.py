"""Nothing in a chart hides anything else."""

from itertools import pairwise

import numpy as np
import pytest

VALUES = {"from": -0.1, "to": 0.1, "step": 0.01}
SPEC = {
    "model": {
        "parameters": {"gain": 1},
        "layers": {"cell": {"shape": 1, "equations": "rate = gain * label(x)"}},
    },
    "data": {"kind": "trials", "labels": {"x": VALUES}},
    "phases": {"go": {"steps": 1, "record": ["cell.rate"]}},
    "conditions": {"first": {}, "second": {}, "third": {}},
    "readouts": {"level": {"kind": "mean", "of": "go/cell.rate", "where": {"x": 0.1}}},
}
CHARTS = {
    "curves": {"figures": {"chart": {"kind": "curves", "of": "go/cell.rate", "along": "x"}}},
    "sweep": {"figures": {"chart": {"kind": "sweep", "of": "level"}}, "sweep": {"gain": VALUES}},
}


@pytest.mark.parametrize("kind", CHARTS)
def test_equal_curves_and_long_tick_labels_all_show(run, kind):
    from matplotlib.colors import to_rgb

    figure = run(SPEC | CHARTS[kind], workers=1).figures["chart"]
    (axes,) = figure.axes
    axes.get_legend().remove()
    figure.set_dpi(200)
    figure.canvas.draw()
    pixels = np.asarray(figure.canvas.buffer_rgba())[..., :3] / 255
    colours = [to_rgb(okabe_ito) for okabe_ito in ("#0072B2", "#D55E00", "#009E73")]
    inks = [(abs(pixels - colour).max(axis=-1) < 0.02).sum() for colour in colours]
    assert min(inks) > max(inks) / 4 > 0
    boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert all(left.x1 + 5 < right.x0 for left, right in pairwise(boxes))
