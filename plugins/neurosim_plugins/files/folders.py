"""Finding the images and the table of labels in a folder."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from neurosim import InputError, read_images

_READABLE = "bmp gif jfif jpe jpeg jpg pbm pgm png pnm ppm tif tiff webp"
# Pictures that cannot be read, and must not be passed over in silence.
_UNREADABLE = "arw avif cr2 cr3 dcm dng exr heic heif jp2 jxl nef pcx tga"
IMAGE_SUFFIXES = tuple(f".{name}" for name in f"{_READABLE} {_UNREADABLE}".split())

_TEXTS = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
# Windows hides extensions, so people save labels.csv.csv and labels.csv.txt.
_TABLE = re.compile(r"labels(\.[ct]sv)?\.\w+", re.IGNORECASE)
_LITTER = (".", "__MACOSX", "@eaDir")


def readable(name: str) -> str:
    """Spell a file's name as a table would: macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def _natural(entry: os.DirEntry[str]) -> tuple[list[int | str], str]:
    """Sort 2.png before 10.png."""
    parts = re.split(r"([0-9]+)", readable(entry.name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], entry.name


def entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if not entry.name.startswith(_LITTER)]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}.") from None


def table_at(path: Path) -> Path | None:
    """Return the table that a path is, or that its folder holds."""
    found = [path]
    if path.is_dir():
        found = sorted(path / x.name for x in entries(path) if _TABLE.fullmatch(x.name))
    texts = [file for file in found if file.suffix.lower() in _TEXTS]
    # Beside a table, a labels.txt is more likely someone's notes.
    tables = [file for file in texts if file.name.lower() != "labels.txt"] or texts
    if len(tables) > 1:
        raise InputError(f"{path} has both {tables[0].name} and {tables[1].name}. Keep one.")
    if not tables and (books := [file for file in found if file.suffix.lower() in _WORKBOOKS]):
        raise InputError(f'{books[0]} is a workbook, which is not read. Save it as "CSV UTF-8".')
    return tables[0] if tables else None


def _files(folder: Path, seen: dict[Path, Path]) -> Iterator[Path]:
    if (first := seen.setdefault(folder.resolve(), folder)) != folder:
        raise InputError(f"{folder} and {first} are one folder, through a link. Remove the link.")
    for entry in sorted(entries(folder), key=_natural):
        path = folder / entry.name
        if entry.is_symlink() and not path.exists():
            # It may have led to an image or to someone's folder.
            if is_image(entry.name) or not path.suffix:
                raise InputError(f"{path} is a link that leads nowhere.")
        elif entry.is_dir():
            # A run folder's pictures are figures.
            yield from () if (path / "run.json").exists() else _files(path, seen)
        elif entry.is_file():
            yield path


def _refuse_unmarked_image(path: Path) -> None:
    try:
        read_images([path])
    except InputError:
        return
    raise InputError(
        f"{path} is an image, but its name does not end as an image's does. Rename it, or list "
        "the images that you want in a labels.csv."
    )


def images_under(folder: Path, max_depth: int) -> list[tuple[str, ...]]:
    """Return the parts of each image's path within a folder, in natural order."""
    found, tried = [], set()
    for path in _files(folder, {}):
        parts = path.parts[len(folder.parts) :]
        if not is_image(path.name):
            # One of each kind is enough to find a set such as Yale's subject01.happy.
            if path.suffix not in tried:
                tried.add(path.suffix)
                _refuse_unmarked_image(path)
        elif len(parts) <= max_depth:
            found.append(parts)
        else:
            raise InputError(
                f"{path} lies too many folders deep. Say what the folders mean with a "
                '"pattern", such as "{identity}/{session}/*", or list the images in a labels.csv.'
            )
    if not found:
        raise InputError(
            f"{folder} holds no images. It needs a labels.csv, one subfolder of images for each "
            "identity, or just images."
        )
    return found
