"""A set of labelled stimuli."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256

import numpy as np

from neurosim.arrays import Array, Shape, real_numbers
from neurosim.errors import InputError, describe_shape, suggest


def _number(value: str | float) -> float:
    try:
        return float(value)
    except ValueError:
        return np.nan


def _widened(label: Array) -> Array:
    """Return booleans, text or 64-bit numbers: a difference of unsigned poses would wrap around."""
    if label.dtype.kind == "b":
        return label
    if label.dtype.kind in "iu" and label.max() < 2**63:
        return label.astype(np.int64, copy=False)
    if label.dtype.kind == "f":
        # Through text, so that the 7.1 of a short float stays 7.1.
        return (label.astype(str) if label.itemsize < 8 else label).astype(float, copy=False)
    return np.char.decode(label, errors="replace") if label.dtype.kind == "S" else label.astype(str)


@dataclass(frozen=True, eq=False)
class Stimuli:
    images: Array
    """The stimuli along the first axis. They need not be pictures."""
    labels: Mapping[str, Array] = field(default_factory=dict)
    """Numbers or text, one for each stimulus."""
    maps: Mapping[str, Array] = field(default_factory=dict)
    """What is known of each pixel, shaped like `images`. It is resized and mirrored with them."""
    landmarks: Mapping[str, Array] = field(default_factory=dict)
    """Known places, as (stimuli, 2) rows and columns. They move with the pixels too."""
    credit: str = ""
    """Where the stimuli come from, for the report."""

    def __post_init__(self) -> None:
        images = np.asarray(self.images)
        if images.ndim == 0 or images.size == 0:
            raise InputError(f"there are no stimuli: the array's shape is {images.shape}.")
        images = images[:, None] if images.ndim == 1 else images
        labels = {str(name): np.asarray(values) for name, values in self.labels.items()}
        for name, values in labels.items():
            if values.shape != (len(images),):
                raise InputError(
                    f'the label "{name}" needs one value for each of {len(images)} stimuli, '
                    f"but its shape is {describe_shape(values.shape)}."
                )
            labels[name] = _widened(values)
        try:
            images = real_numbers(images, "the data")
        except InputError as error:
            if images.dtype.kind != "f":
                raise
            index = int(np.argmin(np.isfinite(images).reshape(len(images), -1).all(axis=1)))
            name = labels["file"][index] if "file" in labels else f"stimulus {index}"
            raise InputError(f"{error.message.rstrip('.')}, in {name}.") from None
        # A view, so that making it read-only later leaves the caller's array alone.
        object.__setattr__(self, "images", images.view())
        object.__setattr__(self, "labels", {name: v.view() for name, v in labels.items()})

    def __len__(self) -> int:
        return len(self.images)

    @property
    def shape(self) -> Shape:
        """The shape of one stimulus."""
        return tuple(self.images.shape[1:])

    @property
    def valid(self) -> Array:
        """Whether each point holds data in every stimulus: all do, unless a map `valid` says no."""
        if "valid" not in self.maps:
            return np.ones(self.shape, bool)
        # Resampling gives shares, and a point that mixes in an invalid one is invalid too.
        return np.asarray(self.maps["valid"].min(axis=0) > 0.9999)

    def copies(self) -> dict[int, int]:
        """Map the index of each stimulus that repeats an earlier one to that one's."""
        firsts: dict[bytes, int] = {}
        found = (firsts.setdefault(sha256(x.data).digest(), i) for i, x in enumerate(self.images))
        return {index: first for index, first in enumerate(found) if first != index}

    def label(self, name: str) -> Array:
        """Return a label's values. Letter case in its name does not matter."""
        by_folded = {key.casefold(): values for key, values in self.labels.items()}
        if name.casefold() not in by_folded:
            hint = suggest(name, self.labels) or " It has no labels at all."
            raise InputError(f'the data has no label "{name}".{hint}')
        return self.labels.get(name, by_folded[name.casefold()])

    def texts(self, name: str) -> Array:
        """Return a label as text, with whole numbers as such."""
        values = self.label(name)
        return (
            np.array([f"{v:.12g}" for v in values])
            if values.dtype.kind == "f"
            else values.astype(str)
        )

    def distinct(self, name: str) -> list[str]:
        """Return a label's values as text: numbers in order of size, the rest as they come."""
        values = self.label(name)
        order = slice(None) if values.dtype.kind == "U" else np.argsort(values)
        return list(dict.fromkeys(self.texts(name)[order].tolist()))

    def complete(self, name: str) -> Array:
        """Return a label as text, where no stimulus may lack it."""
        texts = self.texts(name)
        if len(lacking := np.flatnonzero(np.isin(texts, ["", "nan"]))):
            raise InputError(f'{self.name(int(lacking[0]))} has no value of the label "{name}".')
        return texts

    def numbers(self, name: str, indices: Array | slice = slice(None)) -> Array:
        """Return a label that must be a number for each of some stimuli."""
        values = self.label(name)[indices]
        numbers = np.array([_number(value) for value in values.tolist()])
        if not np.isfinite(numbers).all():
            first = int(np.argmin(np.isfinite(numbers)))
            which = self.name(int(np.arange(len(self))[indices][first]))
            found = "none" if str(values[first]) in ("", "nan") else f'"{values[first]}"'
            raise InputError(f'the label "{name}" must be a number, but {which} has {found}.')
        return numbers

    def name(self, index: int) -> str:
        """Return what to call a stimulus in a message."""
        return str(self.labels["file"][index]) if "file" in self.labels else f"stimulus {index}"

    def take(self, indices: Array) -> Stimuli:
        if np.array_equal(indices, np.arange(len(self))):
            return self

        def picked(arrays: Mapping[str, Array]) -> dict[str, Array]:
            return {name: values[indices] for name, values in arrays.items()}

        return replace(
            self,
            images=self.images[indices],
            labels=picked(self.labels),
            maps=picked(self.maps),
            landmarks=picked(self.landmarks),
        )


def joined(pieces: Sequence[Stimuli]) -> Stimuli:
    """Return sets with the same labels, maps and landmarks as one."""

    def together(parts: list[Mapping[str, Array]]) -> dict[str, Array]:
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    return replace(
        pieces[0],
        images=np.concatenate([piece.images for piece in pieces]),
        labels=together([piece.labels for piece in pieces]),
        maps=together([piece.maps for piece in pieces]),
        landmarks=together([piece.landmarks for piece in pieces]),
    )
