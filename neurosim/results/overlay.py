"""Drawing the time courses of two engines over each other."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from neurosim.results.collection import Results
from neurosim.results.drawing import new_figure, styled

_MAX_PANELS, _UNITS, _MARKS = 9, 4, 25


def draw_overlay(results: Mapping[str, Results], path: Path) -> bool:
    """Draw the liveliest units of each time course's first stimulus. Say if there were any."""
    (first_name, first), (second_name, second) = results.items()
    courses = [
        (name, condition)
        for name, array in first.items()
        if "time" in array.dims
        for condition in (
            array["condition"].values.tolist() if "condition" in array.dims else [None]
        )
    ][:_MAX_PANELS]
    if not courses:
        return False
    columns = min(len(courses), 3)
    rows = -(-len(courses) // columns)
    with styled():
        figure = new_figure(max(3.1 * columns, 4.2), 2.6 * rows + 0.4)
        grid = figure.subplots(rows, columns, squeeze=False).ravel()
        for axes, (name, condition) in zip(grid, courses, strict=False):
            picked = {"condition": condition} if condition else {}
            line, dots = (r[name].sel(picked)[0].dropna("time", how="all") for r in (first, second))
            lines, marks = (course.values.reshape(len(course), -1) for course in (line, dots))
            every = max(len(marks) // _MARKS, 1)
            for colour, unit in enumerate(np.argsort(-np.nan_to_num(lines.std(axis=0)))[:_UNITS]):
                axes.plot(line["time"], lines[:, unit], color=f"C{colour}")
                axes.plot(
                    dots["time"][::every], marks[::every, unit], "o", color=f"C{colour}", mfc="none"
                )
            title = name.partition("/")[0] + f", {condition}" * bool(condition)
            axes.set(xlabel="time (ms)", ylabel=name.partition("/")[2], title=title)
        for axes in grid[len(courses) :]:
            axes.remove()
        key = [grid[0].plot([], [], style, color="0.25", mfc="none")[0] for style in "-o"]
        figure.legend(key, [first_name, second_name], loc="outside lower center", ncols=2)
        for suffix in (".png", ".pdf"):
            figure.savefig(path.with_suffix(suffix), dpi=170)
    return True
