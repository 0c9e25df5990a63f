"""Showing what was read from a data set: counts, labels, and a contact sheet."""

from __future__ import annotations

import math
from collections import Counter
from pathlib import Path

import numpy as np

from neurosim.arrays import as_picture
from neurosim.cli.display import console, say, table
from neurosim.errors import describe_shape
from neurosim.results.drawing import new_figure, styled
from neurosim.results.files import writing
from neurosim.stimuli.collection import Stimuli

_MAX_ROWS, _MAX_COLUMNS, _MAX_TILES = 40, 15, 80


def _telling_labels(stimuli: Stimuli) -> list[str]:
    """Return the first two labels that vary, which in most sets are who is shown and how."""
    varying = [n for n in stimuli.labels if n != "file" and len(stimuli.distinct(n)) > 1]
    return sorted(varying, key=lambda name: (name != "identity", name != "pose"))[:2]


def _show_counts(stimuli: Stimuli, down: str, across: str) -> None:
    rows, columns = stimuli.distinct(down), stimuli.distinct(across)
    counts = Counter(zip(stimuli.texts(down), stimuli.texts(across), strict=True))
    # Values with the same counts share a line, so that the odd one stands out.
    lines: dict[tuple[int, ...], list[str]] = {}
    for row in rows:
        lines.setdefault(
            tuple(counts[row, column] for column in columns[:_MAX_COLUMNS]), []
        ).append(row)
    counted = table(down, *columns[:_MAX_COLUMNS], title=f"Stimuli for each {down} and {across}")
    counted.padding, counted.collapse_padding = (0, 1), True
    for column in counted.columns[1:]:
        column.justify, column.no_wrap = "right", True
    for numbers, names in list(lines.items())[:_MAX_ROWS]:
        shown = (
            ", ".join(names)
            if len(names) <= 4
            else f"{', '.join(names[:3])} and {len(names) - 3} more"
        )
        counted.add_row(shown, *map(str, numbers))
    if len(lines) > _MAX_ROWS or len(columns) > _MAX_COLUMNS:
        counted.caption = f"Cut to {_MAX_ROWS} lines and {_MAX_COLUMNS} columns."
    console().print(counted)


def show_stimuli(stimuli: Stimuli) -> None:
    images = stimuli.images
    say(
        f"{len(stimuli):,} stimuli of {describe_shape(stimuli.shape)}, with values from "
        f"{images.min():.4g} to {images.max():.4g} (mean {images.mean():.4g}). {stimuli.credit}"
    )
    flat = images.reshape(len(images), -1)
    if flat.shape[1] > 1 and len(blank := np.flatnonzero(flat.min(axis=1) == flat.max(axis=1))):
        say(f"{len(blank)} of them are blank, such as {stimuli.name(int(blank[0]))}.", "yellow")
    labels = table("Label", "Distinct", "Values")
    for name in stimuli.labels:
        distinct = stimuli.distinct(name)
        shown = distinct if len(distinct) <= 8 else [*distinct[:3], "…", distinct[-1]]
        labels.add_row(name, str(len(distinct)), ", ".join(shown))
    console().print(labels if stimuli.labels else "They have no labels.")
    if len(telling := _telling_labels(stimuli)) == 2:
        _show_counts(stimuli, *telling)


def save_contact_sheet(stimuli: Stimuli, path: Path) -> None:
    """Draw stimuli from all over the set, each captioned with its labels."""
    names = _telling_labels(stimuli)
    labels = [stimuli.texts(name) for name in names]
    # At random, since even steps can fall in step with a label and show one pose only.
    chosen = np.sort(np.random.default_rng(0).permutation(len(stimuli))[:_MAX_TILES])
    pictures = [as_picture(stimuli.images[index]) for index in chosen]
    columns = min(10, len(chosen))
    rows, (height, width) = math.ceil(len(chosen) / columns), pictures[0].shape
    tall = min(max(height / width, 0.3), 3)
    low, high = min(p.min() for p in pictures), max(p.max() for p in pictures)
    with styled(), writing(path.parent):
        figure = new_figure(max(columns, 5), rows * (tall + 0.22) + 0.4)
        axes = figure.subplots()
        for number, (index, picture) in enumerate(zip(chosen, pictures, strict=True)):
            x, y = number % columns * 1.04, number // columns * (tall + 0.24)
            axes.imshow(picture, "gray", vmin=low, vmax=high, extent=(x, x + 1, y + tall, y))
            caption = ", ".join(label[index] for label in labels)
            axes.text(
                x + 0.5,
                y + tall + 0.04,
                (caption or str(index))[:18],
                ha="center",
                va="top",
                size=7,
            )
        axes.set(xlim=(0, columns * 1.04), ylim=(rows * (tall + 0.24), 0))
        axes.set_axis_off()
        figure.suptitle(
            f"{len(chosen)} of {len(stimuli):,} stimuli, by {' and '.join(names) or 'index'}"
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=140)
