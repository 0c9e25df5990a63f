"""The limits of a spec, which keep a small file from asking for endless time or memory."""

from __future__ import annotations

from dataclasses import dataclass

from neurosim.errors import InputError, Location

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 40
MAX_LAYERS = 500
# Of units, steps or epochs.
MAX_COUNT = 2**40
# A figure's name is that of its files, which most file systems limit to 255 bytes.
MAX_TITLE_BYTES = 240
# Of a study, and of all ranges and samples together.
MAX_POINTS = 1_000_000
# A result has the axes of the sweep, those of a layer and five more. A netCDF file takes 32.
MAX_SWEEP_AXES, MAX_LAYER_AXES = 16, 8

TOO_DEEP = f"is nested more than {MAX_DEPTH} deep."


@dataclass
class Tally:
    """Counts a document as it is made, so that one that is too large is never made whole."""

    values: int = 0
    characters: int = 0

    def add_value(self, depth: int, where: Location) -> None:
        self.values += 1
        if self.values > MAX_VALUES:
            raise InputError(
                f"holds over {MAX_VALUES:,} values, with models, aliases and parameters written "
                "in. Keep large arrays in files.",
                where,
            )
        if depth > MAX_DEPTH:
            raise InputError(TOO_DEEP, where)

    def add_text(self, length: int, where: Location) -> None:
        self.characters += length
        if self.characters > MAX_BYTES:
            raise InputError(
                f"is larger than the limit of {MAX_BYTES // 10**6} MB, with models, aliases and "
                "parameters written in.",
                where,
            )
