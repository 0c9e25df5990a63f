"""The source of stimuli for a user's own path: a folder, a table, an image or a file of arrays."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import Field

from neurosim import (
    Array,
    ExistingPath,
    InputError,
    SettingError,
    Shape,
    Source,
    Stimuli,
    read_images,
)
from neurosim_plugins.files.archives import ARCHIVE_SUFFIXES, Axis, read_archive
from neurosim_plugins.files.folders import images_under, is_image, readable, table_at
from neurosim_plugins.files.patterns import Pattern
from neurosim_plugins.files.tables import read_table

Listing = tuple[list[Path], dict[str, Array]]


def _from_folder(folder: Path, pattern: Pattern | None) -> Listing:
    """Each subfolder is an identity, unless the pattern reads it or gives another."""
    found = images_under(folder, max(pattern.depth if pattern else 0, 2))
    labels = {"file": np.array([readable("/".join(parts)) for parts in found])}
    named = pattern and (pattern.depth > 1 or "identity" in [x.label for x in pattern.fields])
    if not named and any(len(parts) > 1 for parts in found):
        if loose := [parts[0] for parts in found if len(parts) == 1]:
            raise InputError(
                f"{folder} has images both in subfolders and loose, such as {loose[0]}. Move the "
                "loose ones, or list those that you want in a labels.csv."
            )
        labels["identity"] = np.array([readable(parts[0]) for parts in found])
    return [folder.joinpath(*parts) for parts in found], labels


class Files(Source):
    """A folder of images, a table that lists images, or an .npz, .npy or .mat file.

    A folder has a labels.csv, or one subfolder for each identity, or just images.
    """

    path: ExistingPath
    """The folder or the file."""
    columns: dict[str, str] = Field(default_factory=dict)
    """For each label, what the table or the file of arrays calls it, as in `{pose: Yaw}`."""
    pattern: str | None = None
    """Reads labels from the images' names, as in `"{identity}_{pose}.png"`. It needs the quotes."""
    axis: Axis | None = None
    """The axis of an array along which the stimuli lie. By default it is the first or, in a .mat
    file, the one that fits the labels."""

    def _is_archive(self) -> bool:
        return self.path.suffix.lower() in ARCHIVE_SUFFIXES and not self.path.is_dir()

    def _refuse(self, setting: str, needs: str) -> None:
        if getattr(self, setting):
            raise SettingError(
                setting,
                f'"{setting}" is for {needs}, and {self.path} has none. To take it away: '
                f"--set data.{setting}=null.",
            )

    def _listing(self) -> Listing:
        self._refuse("axis", "an array")
        pattern = None if self.pattern is None else Pattern(self.pattern)
        if table := table_at(self.path):
            paths, labels = read_table(table, self.columns)
        elif self.path.is_dir() or is_image(self.path.name):
            self._refuse("columns", "a labels.csv")
            paths, labels = [self.path], {"file": np.array([readable(self.path.name)])}
            if self.path.is_dir():
                paths, labels = _from_folder(self.path, pattern)
        else:
            raise InputError(
                f"{self.path} is not a folder, an image, a table, or an .npy, .npz or .mat file."
            )
        from_names = pattern.labels(labels["file"].tolist()) if pattern else {}
        if both := sorted(from_names.keys() & labels.keys()):
            raise SettingError("pattern", f'both the pattern and {table} give "{both[0]}".')
        return paths, labels | from_names

    def _credit(self) -> str:
        folder = self.path if self.path.is_dir() else self.path.parent
        return f"From the folder {readable(folder.name)}."

    def load(self, size: Shape | None) -> Stimuli:
        if self._is_archive():
            self._refuse("pattern", "image files")
            return read_archive(self.path, self.columns, self.axis, size)
        paths, labels = self._listing()
        return Stimuli(read_images(paths, size), labels, credit=self._credit())

    def pieces(self) -> Iterator[Stimuli]:
        """Yield image files one at a time, at their own sizes, for alignment."""
        if self._is_archive():
            yield self.load(None)
            return
        (paths, labels), credit = self._listing(), self._credit()
        for index, path in enumerate(paths):
            own = {name: values[index : index + 1] for name, values in labels.items()}
            yield Stimuli(read_images([path]), own, credit=credit)
