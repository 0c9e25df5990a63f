"""The names and values of labels, from text as people type it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from neurosim import Array, InputError, SettingError, suggest

T = TypeVar("T")

_NUMBER = re.compile(r"[-+]?([0-9]{1,15}([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]{1,2})?")
_DEGREES = re.compile(r"\s?([°º˚]|deg\.?|degrees)$", re.IGNORECASE)
_TO_ASCII = str.maketrans("−–‐‑－＋．０１２３４５６７８９", "-----+.0123456789")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_PADDED = re.compile(r"0[0-9]+")
_MISSING = {"", "na", "n/a", "nan", "#n/a", "null"}


def label_name(text: str) -> str:
    return "_".join(text.casefold().split())


def renamed(found: Mapping[str, T], columns: Mapping[str, str], holder: str) -> dict[str, T]:
    """Apply the setting `columns`. A new name takes the place of any that is the same."""
    known = {label_name(name): name for name in found}
    chosen = {}
    for new, old in columns.items():
        if (name := old if old in found else known.get(label_name(old))) is None:
            hint = suggest(old, found)
            if label_name(new) in known:
                hint = f" The label comes first, then the name in the file: {{{old}: {new}}}."
            raise SettingError("columns", f'{holder} has no "{old}".{hint}')
        chosen[label_name(new)] = name
    kept = [x for x in found if x not in chosen.values() and label_name(x) not in chosen]
    return {new: found[old] for new, old in chosen.items()} | {name: found[name] for name in kept}


def _plain(cell: str) -> str:
    return re.sub(r"^([-+])\s", r"\1", _DEGREES.sub("", cell.translate(_TO_ASCII)))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(_plain(cell)) is not None


def _check_separators(numbers: Mapping[str, str], fault: Callable[[str], str]) -> None:
    """Refuse 1,234 with no sure decimal comma beside it, and 1.234 with one."""
    commas = [cell for cell, number in numbers.items() if "," in number]
    unsure = commas
    if not all(_THOUSANDS.fullmatch(numbers[cell]) for cell in commas):
        unsure = [cell for cell, x in numbers.items() if "." in x and _THOUSANDS.fullmatch(x)]
    if unsure:
        whole, rest = re.split("[.,]", numbers[unsure[0]])
        raise InputError(
            f"{fault(unsure[0])} could be a decimal or in thousands. "
            f'Write "{whole}.{rest}0" or "{whole}{rest}".'
        )


def label_values(
    name: str, cells: Sequence[str], place: Callable[[int], str], numeric: bool = False
) -> Array:
    """Return numbers if every cell that is filled holds one, and text otherwise."""
    plain = {x: _plain(x) for x in dict.fromkeys(cells) if x.casefold() not in _MISSING}
    if not plain or not all(map(_NUMBER.fullmatch, plain.values())):
        return np.array(cells)
    # Digits alone with a leading zero are a code, as in the identity 010. Beside -15, 000 is not.
    is_code = all(map(str.isdigit, plain)) or name == "identity"
    if is_code and not numeric and any(map(_PADDED.fullmatch, plain)):
        return np.array(cells)
    _check_separators(plain, lambda cell: f'{place(cells.index(cell))}: the {name} "{cell}"')
    values = {cell: float(number.replace(",", ".")) for cell, number in plain.items()}
    # The identities 1.1 and 1.10 are two people.
    if name == "identity" and not numeric and len(set(values.values())) < len(values):
        return np.array(cells)
    numbers = np.array([values.get(cell, np.nan) for cell in cells])
    whole = np.all(np.abs(numbers) < 2**53) and np.all(numbers % 1 == 0)
    return numbers.astype(np.int64) if whole else numbers
