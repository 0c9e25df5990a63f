"""Drawing a figure's panels, and saving it as PNG, PDF, CSV and, if it moves, GIF."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosim.extending.kinds import Animation
from neurosim.results.collection import Results, first_finished
from neurosim.results.tables import write_table
from neurosim.spec.experiment import FigureSpec, Panel
from neurosim.spec.sweep import as_tick

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

# Panels go side by side up to this width, in inches, and then start a new row.
PAGE_WIDTH = 8.5
SUFFIXES = (".png", ".pdf", ".csv", ".gif")


@contextmanager
def styled() -> Iterator[None]:
    """Use the product's style, whatever the user's own settings are, and leave theirs alone."""
    import matplotlib.style

    styles: list[str | Path] = ["default", Path(__file__).with_name("style.mplstyle")]
    with matplotlib.style.context(styles), warnings.catch_warnings():
        # A label may be in any script, and of any length.
        warnings.filterwarnings("ignore", "Glyph .* missing from|constrained_layout not applied")
        yield


def new_figure(width: float, height: float) -> Figure:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure((width, height), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def _lay_out(sizes: list[tuple[float, float]]) -> tuple[Figure, list[SubFigure]]:
    rows: list[list[tuple[float, float]]] = []
    for size in sizes:
        if not rows or sum(width for width, _ in rows[-1]) + size[0] > PAGE_WIDTH:
            rows.append([])
        rows[-1].append(size)
    heights = [max(height for _, height in row) for row in rows]
    figure = new_figure(max(sum(width for width, _ in row) for row in rows), sum(heights))
    canvases: list[SubFigure] = []
    strips = figure.subfigures(len(rows), squeeze=False, height_ratios=heights)
    for strip, row in zip(strips.flat, rows, strict=True):
        widths = [width for width, _ in row]
        canvases += list(strip.subfigures(1, len(row), squeeze=False, width_ratios=widths).flat)
    return figure, canvases


def _plain_log_ticks(figure: Figure) -> None:
    """Matplotlib writes powers of ten as mathematical text, which the style turns off."""
    from matplotlib.ticker import LogFormatterMathtext, LogLocator, NullFormatter

    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            low, high = sorted(axis.get_view_interval())
            if low > 0 and high < 100 * low:
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(NullFormatter())


def _fix_colours(figure: Figure) -> None:
    """Lines and texts look up a colour such as "C0" when they are drawn, maybe in another style."""
    from matplotlib.colors import to_hex

    for artist in figure.findobj():
        for name in ("color", "markerfacecolor", "markeredgecolor"):
            colour = getattr(artist, f"get_{name}", str)()
            if isinstance(colour, str) and re.fullmatch(r"C\d+", colour):
                artist.set(**{name: to_hex(colour)})


def _curves(letter: str, canvas: SubFigure) -> Iterator[list[Any]]:
    """Yield the points of each labelled line. A label that starts with _ has no legend entry."""
    for axes in canvas.axes:
        for line in axes.lines:
            label = str(line.get_label())
            if not label.startswith("_child") and line.get_transform() == axes.transData:
                names = [letter, axes.get_title(), label.removeprefix("_"), axes.get_xlabel()]
                for x, y in zip(*map(np.ravel, line.get_data()), strict=True):
                    if y == y:
                        yield [*names, x.item(), axes.get_ylabel(), y.item()]


def _save_animation(figure: Figure, animations: list[Animation], path: Path) -> None:
    from PIL import Image

    figure.set_dpi(90)
    figure.canvas.draw()
    figure.set_layout_engine("none")
    frames = []
    for index in range(max(animation.frames for animation in animations)):
        for animation in animations:
            animation.show(min(index, animation.frames - 1))
        figure.canvas.draw()
        frames.append(Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB"))  # type: ignore[attr-defined]
    palette = frames[-1].quantize(128)
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    durations = [120] * (len(frames) - 1) + [2500]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _shown(panel: Panel, results: Results) -> Results:
    """A panel sees the swept dimensions that it names, and one value of each other."""
    at = {name: as_tick(value) for name, value in panel.at.items()}
    results = results.at(at).under(panel.conditions) if panel.conditions else results.at(at)
    if panel.plugin.shows_sweeps:
        return results
    named = {value for _, value in panel.plugin if isinstance(value, str)}
    return results.at({k: x for k, x in first_finished(results).items() if k not in named})


def compose(spec: FigureSpec, results: Results) -> tuple[Figure, list[Animation], list[list[Any]]]:
    """Return a figure, what moves in it, and the points of its curves."""
    shown = [_shown(panel, results) for panel in spec.panels]
    with styled():
        figure, canvases = _lay_out(
            [p.plugin.size(r) for p, r in zip(spec.panels, shown, strict=True)]
        )
        animations = []
        rows: list[list[Any]] = []
        for index, (panel, canvas) in enumerate(zip(spec.panels, canvases, strict=True)):
            letter = ascii_lowercase[index % 26] if len(canvases) > 1 else ""
            if title := f"{letter}  {panel.title}".strip():
                canvas.suptitle(title, x=0.01, ha="left", weight="bold")
            if animation := panel.plugin.draw(canvas, shown[index]):
                animations.append(animation)
            rows += _curves(letter, canvas)
        _plain_log_ticks(figure)
        _fix_colours(figure)
    return figure, animations, rows


def as_png(figure: Figure) -> bytes:
    with styled():
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
    return buffer.getvalue()


def draw_figure(spec: FigureSpec, results: Results, folder: Path, name: str) -> float:
    """Save a figure's files, and return its width in inches."""
    figure, animations, rows = compose(spec, results)
    with styled():
        if rows:
            header = ["panel", "axes", "curve", "x_label", "x", "y_label", "y"]
            write_table(folder / f"{name}.csv", header, rows)
        if animations:
            _save_animation(figure, animations, folder / f"{name}.gif")
        figure.savefig(folder / f"{name}.png", dpi=170)
        figure.set_layout_engine("none")
        figure.savefig(folder / f"{name}.pdf", dpi=300, metadata={"CreationDate": None})
    return figure.get_figwidth()
