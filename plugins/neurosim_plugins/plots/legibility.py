"""Keeping lines and tick labels from hiding each other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

# About a line's width, as a share of the panel's height.
_HIDDEN = 0.012
# More layers than this would make a band, and no longer a line.
_DEEPEST = 3


def _covers(upper: Line2D, lower: Line2D) -> bool:
    axes = lower.axes
    assert axes is not None
    if not np.array_equal(upper.get_xdata(), lower.get_xdata()) or not np.size(lower.get_xdata()):
        return False
    # A solid line shows through the gaps of a dashed one.
    if upper.get_linestyle() not in ("-", lower.get_linestyle()):
        return False
    to_axes = axes.transData - axes.transAxes
    high, low = (to_axes.transform(line.get_xydata())[:, 1] for line in (upper, lower))
    return bool(np.isclose(high, low, rtol=0, atol=_HIDDEN).all())


def widen_hidden(axes: Axes, lines: Sequence[Line2D]) -> None:
    """Widen each line that a later one would hide, so that it shows on both sides of that one."""
    from matplotlib import rcParams

    axes.autoscale_view()
    depths: dict[Line2D, int] = {}
    for line in reversed(lines):
        above = [depth + 1 for other, depth in depths.items() if _covers(other, line)]
        depths[line] = min(max(above, default=0), _DEEPEST)
    patterns = {
        "--": rcParams["lines.dashed_pattern"],
        ":": rcParams["lines.dotted_pattern"],
        "-.": rcParams["lines.dashdot_pattern"],
    }
    for line, depth in depths.items():
        scale, style = 1 + 1.1 * depth, str(line.get_linestyle())
        if depth:
            line.set(lw=line.get_linewidth() * scale, ms=line.get_markersize() + 2.5 * depth)
        if depth and style in patterns:
            # Dashes grow with the width, and would fill the gaps of the line above.
            line.set_dashes([length / scale for length in patterns[style]])


def space_ticks(axes: Axes) -> None:
    """Use fewer horizontal ticks where their numbers are too long to stand side by side."""
    from matplotlib.ticker import AutoLocator

    locator = axes.xaxis.get_major_locator()
    if isinstance(locator, AutoLocator):
        labels = axes.xaxis.get_major_formatter().format_ticks(list(locator()))
        if max(map(len, labels), default=0) > 4:
            locator.set_params(nbins=5)
