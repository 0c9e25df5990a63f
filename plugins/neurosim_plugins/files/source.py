"""Finding the stimuli, and their labels, in a folder or an array file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from neurosim import Array, ExistingPath, InputError, Shape, Source, Stimuli, read_arrays, suggest
from neurosim_plugins.files.images import SUFFIXES, read_images
from neurosim_plugins.files.labels import read_labels

# Windows hides extensions, so people save labels.csv.csv and labels.csv.txt.
_TABLE = re.compile(r"labels\.[ct]sv(\.csv|\.txt)?", re.IGNORECASE)
# Pictures that cannot be read, and must not be passed over in silence.
_UNREADABLE = {".avif", ".cr2", ".dng", ".heic", ".heif", ".jp2", ".nef"}


def _natural(path: Path) -> list[int | str]:
    """Sort 2.png before 10.png."""
    parts = re.split(r"([0-9]+)", path.as_posix().casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _entries(folder: Path) -> list[Path]:
    try:
        found = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}.") from None
    return sorted(found, key=lambda path: (_natural(path), path.name))


def _images_in(folder: Path) -> list[Path]:
    return [
        path
        for path in _entries(folder)
        if path.suffix.lower() in SUFFIXES | _UNREADABLE and not path.is_dir()
    ]


def _listed_files(table: Path, names: Array, lines: list[int]) -> list[Path]:
    paths: dict[Path, None] = {}
    by_folded: dict[str, Path] | None = None
    for name, line in zip(names.tolist(), lines, strict=True):
        path = table.parent / name.replace("\\", "/")
        if not path.is_file():
            # Tables made on Windows or macOS need not match the letter case of the files.
            by_folded = by_folded or {p.as_posix().casefold(): p for p in table.parent.rglob("*")}
            if (found := by_folded.get(path.as_posix().casefold())) is None:
                hint = suggest(path.name, [p.name for p in by_folded.values()])
                hint = hint if "Did you" in hint else ""
                raise InputError(f'{table}:{line}: "{name}" does not exist.{hint}')
            path = found
        if path in paths:
            raise InputError(f'{table}:{line}: "{name}" is listed twice.')
        paths[path] = None
    return list(paths)


def _read_table(table: Path) -> tuple[list[Path], dict[str, Array], str]:
    """Return the files that a table lists, their labels, and their credit."""
    labels, lines = read_labels(table)
    paths = _listed_files(table, labels["file"], lines)
    labels["file"] = np.char.replace(labels["file"], "\\", "/")
    return paths, labels, f"From the folder {table.parent.name}."


def _from_table(table: Path, size: Shape | None) -> Stimuli:
    paths, labels, credit = _read_table(table)
    return Stimuli(read_images(paths, size), labels, credit=credit)


def _table_at(path: Path) -> Path | None:
    """Return the table that a path is, or that its folder holds."""
    if not path.is_dir():
        return path if path.suffix.lower() in (".csv", ".tsv") else None
    tables = [entry for entry in _entries(path) if _TABLE.fullmatch(entry.name)]
    if len(tables) > 1:
        raise InputError(f"{path} has both {tables[0].name} and {tables[1].name}. Keep one.")
    return tables[0] if tables else None


def _from_folder(folder: Path, size: Shape | None) -> Stimuli:
    nested = [image for path in _entries(folder) if path.is_dir() for image in _images_in(path)]
    loose = _images_in(folder)
    if nested and loose:
        raise InputError(
            f"{folder} has images both in subfolders and loose, such as {loose[0].name}. Move the "
            "loose ones, or list those that you want in a labels.csv."
        )
    if not (paths := nested or loose):
        raise InputError(
            f"{folder} holds no images. It needs a labels.csv, one subfolder of images for each "
            "identity, or just images."
        )
    labels = {"file": np.array([path.relative_to(folder).as_posix() for path in paths])}
    if nested:
        labels["identity"] = np.array([path.parent.name for path in paths])
    return Stimuli(read_images(paths, size), labels, credit=f"From the folder {folder.name}.")


def _sorted_out(images: Array, others: dict[str, Array], credit: str) -> Stimuli:
    """Tell an archive's labels from its mask, its maps and its landmarks, by their shapes."""
    numeric = {name: values for name, values in others.items() if values.dtype.kind in "biuf"}
    maps, landmarks = {}, {}
    if images.ndim > 1:
        maps = {name: values for name, values in numeric.items() if values.shape == images.shape}
    if images.ndim == 3:
        landmarks = {name: at for name, at in numeric.items() if at.shape == (len(images), 2)}
    if "valid" in numeric and numeric["valid"].shape == images.shape[1:]:
        maps["valid"] = numeric["valid"]
    if "valid" in maps and images.dtype.kind in "biuf":
        maps["valid"] = np.broadcast_to(maps["valid"] != 0, images.shape)
        # What lies outside the mask may be anything, and is often NaN.
        images = np.where(maps["valid"], images, 0)
    labels = {name: v for name, v in others.items() if name not in maps and name not in landmarks}
    return Stimuli(images, labels, maps, landmarks, credit)


def _from_arrays(path: Path) -> Stimuli:
    arrays = read_arrays(path)
    if not isinstance(arrays, dict):
        arrays = {"images": arrays}
    names = [name for name in arrays if name.casefold() == "images" or len(arrays) == 1]
    if not names:
        raise InputError(f'{path} has no array called "images". It has: {", ".join(arrays)}.')
    try:
        return _sorted_out(arrays.pop(names[0]), arrays, f"From the file {path.name}.")
    except InputError as error:
        raise InputError(f"{path}: {error.message}") from None


class Files(Source):
    """A folder of images, an .npz file or an .npy file.

    A folder has a labels.csv, or one subfolder for each identity, or just images.
    """

    path: ExistingPath
    """The folder or the file."""

    def load(self, size: Shape | None) -> Stimuli:
        if table := _table_at(self.path):
            return _from_table(table, size)
        if self.path.is_dir():
            return _from_folder(self.path, size)
        suffix = self.path.suffix.lower()
        if suffix in SUFFIXES:
            return Stimuli(read_images([self.path], size), {"file": np.array([self.path.name])})
        if suffix not in (".npy", ".npz"):
            raise InputError(f"{self.path} is not a folder, an image, a table, an .npy or an .npz.")
        return _from_arrays(self.path)

    def pieces(self) -> Iterator[Stimuli]:
        """Yield a table's pictures one at a time, at their own sizes, for alignment."""
        if (table := _table_at(self.path)) is None:
            yield self.load(None)
            return
        paths, labels, credit = _read_table(table)
        for index, path in enumerate(paths):
            own = {name: values[index : index + 1] for name, values in labels.items()}
            yield Stimuli(read_images([path], None), own, credit=credit)
