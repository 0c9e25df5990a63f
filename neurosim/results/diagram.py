"""The geometry of a circuit's diagram: layers in a column, and an arrow for each connection."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from neurosim.circuit.operations import owner_of
from neurosim.errors import describe_shape

BOX_WIDTH, BOX_HEIGHT, PITCH, LANE = 150, 44, 84, 26
LETTER = 7.5


@dataclass(frozen=True)
class Box:
    name: str
    detail: str
    y: float


@dataclass(frozen=True)
class Arrow:
    path: str
    label: str
    x: float
    y: float
    anchor: str
    learns: bool


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    arrows: list[Arrow]
    box_width: float
    # Left, top, width and height. The boxes are centred on x = 0.
    view: tuple[float, float, float, float]


def _top_down(layers: Sequence[str], links: Sequence[tuple[str, str, str, bool]]) -> list[str]:
    """Put each layer below its sources, as far as loops allow."""
    order: list[str] = []
    while waiting := [name for name in layers if name not in order]:
        fed = {post for pre, post, _, _ in links if pre != post and pre not in order}
        order.append(next((name for name in waiting if name not in fed), waiting[0]))
    return order


def lay_out(model: Mapping[str, Any], shapes: Mapping[str, Sequence[int]]) -> Diagram:
    layers = model["layers"]
    links = [(owner_of(s["from"]), name, "", False) for name, s in layers.items() if s.get("from")]
    for name, connection in (model.get("connections") or {}).items():
        ends = owner_of(connection["from"]), owner_of(connection["to"])
        links.append((*ends, name, bool(connection.get("rule"))))
    tops = {name: row * PITCH for row, name in enumerate(_top_down(list(layers), links))}
    boxes = []
    for name, top in tops.items():
        kind = f"{layers[name]['kind']}, " if layers[name].get("kind") else ""
        boxes.append(Box(name, kind + describe_shape(shapes[name]), top))
    half = max(BOX_WIDTH, *(LETTER * max(len(b.name), len(b.detail)) + 20 for b in boxes)) / 2
    merged: dict[tuple[str, str], tuple[list[str], bool]] = {}
    for pre, post, name, learns in links:
        names, learning = merged.get((pre, post), ([], False))
        merged[pre, post] = [*names, name] if name else names, learning or learns
    arrows, lanes = [], 0
    for (pre, post), (names, learns) in merged.items():
        label, start, end = ", ".join(names), tops[pre], tops[post]
        if end - start == PITCH:
            path = f"M0 {start + BOX_HEIGHT}V{end - 2}"
            arrows.append(
                Arrow(path, label, 8, (start + BOX_HEIGHT + end) / 2 + 3, "start", learns)
            )
        elif pre == post:
            path = f"M{-half} {start + 10}c-42 -14 -42 38 -2 24"
            arrows.append(Arrow(path, label, -half - 38, start + 26, "end", learns))
        else:
            lanes += 1
            x, leave, enter = half + LANE * lanes, start + 30, end + 14
            path = f"M{half} {leave}H{x}V{enter}H{half + 2}"
            arrows.append(
                Arrow(path, label, x + 5, enter + (-8 if end > start else 16), "start", learns)
            )
    reaches = [abs(arrow.x) + LETTER * len(arrow.label) for arrow in arrows]
    reach = max([half, *reaches]) + 8
    return Diagram(
        boxes, arrows, 2 * half, (-reach, -6, 2 * reach, max(tops.values()) + BOX_HEIGHT + 12)
    )
