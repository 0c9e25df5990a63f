"""Sculpting heads: a radius and a reflectance for each height and angle about the vertical axis.

Angle 0 is the nose, and x = radius · sin(angle) grows towards the right of a frontal picture.
All arrays are (people, heights, angles), or broadcast to that.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from neurosim import Array
from neurosim_plugins.heads.traits import PATTERN_TERMS, People

TOP, BOTTOM = 13.6, -19.0
# Left and right are as a frontal picture shows them.
LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth", "chin")
_F = np.float32


@dataclass(frozen=True)
class Surfaces:
    heights: Array
    angles: Array
    radius: Array
    albedo: Array
    # (people, LANDMARKS, 3): x to the right, y up, z towards a frontal camera.
    landmarks: Array


def _bump(distance: Array, width: Array | float) -> Array:
    """A bell of height 1 that ends at twice its width. It is cheaper than a Gaussian."""
    fall = np.maximum(1 - np.square(distance * (0.5 / width)), 0)
    return np.asarray(fall * fall * fall)


def _step(distance: Array, softness: Array | float) -> Array:
    """Rise smoothly from 0 to 1 between -softness and softness."""
    share = np.asarray(distance * (0.5 / softness))
    np.clip(share, -0.5, 0.5, out=share)
    # 0.5 + 1.5 s - 2 s³, in place: this is the sculptor's busiest tool.
    result = share * share
    result *= -2
    result += 1.5
    result *= share
    result += 0.5
    return np.asarray(result)


def _blend(under: Array | float, over: Array | float, share: Array) -> Array:
    return np.asarray(under + (over - under) * share)


def _pattern(
    terms: Array, y: Array, angle: Array, down: float, around: float, fall: float
) -> Array:
    """Return smooth noise of unit variance, the same at any resolution of the grid."""
    waves = []
    for count, phase, cycles in (
        (PATTERN_TERMS[0], y / 16 * np.pi, down),
        (PATTERN_TERMS[1], angle, around),
    ):
        order = np.arange(count)[:, None]
        frequency = np.round((order // 2 + 1) * 2 * cycles / count)
        weight = 1 / (1 + fall * (order // 2))
        wave = weight * np.cos(frequency * phase.ravel() + order % 2 * np.pi / 2)
        waves.append((wave / np.sqrt(np.sum(weight**2) / 2)).astype(_F))
    return np.asarray(waves[0].T @ (terms @ waves[1]))


def _dome(y: Array, start: float, top: Array) -> Array:
    return np.asarray(np.sqrt(np.maximum(1 - np.clip((y - start) / (top - start), 0, 1) ** 2.3, 0)))


def _oval(half_width: Array, front: Array, back: Array, angle: Array) -> Array:
    depth = np.where(np.cos(angle) > 0, front, back)
    across, along = np.square(np.sin(angle) / half_width), np.square(np.cos(angle) / depth)
    # The cross term squares the oval off, which gives a face its front.
    return np.asarray(1 / np.sqrt(np.sqrt(across * (across + 1.5 * along) + along * along)))


def _skull(who: People, y: Array, angle: Array) -> Array:
    """The head's radius before its features and its dome, as if it went on below the jaw."""
    low = np.clip((y + 1.5) / (who["chin"] + 1.5), 0, 1.1)
    half_width = who["width"] * (1 - who["jaw_taper"] * low**1.7 - 0.13 * low**6)
    front = who["depth"] - who["forehead_slope"] * np.clip((y - 2) / 7, 0, 1) - 0.9 * low**2
    back = 9.2 - 3.6 * _step(-4 - y, 4)
    return _oval(half_width, front, back, angle)


def _mouth_height(who: People) -> Array:
    base = who["nose_tip"] - 0.9
    return np.asarray(base + who["mouth"] * 0.8 * (who["chin"] - base))


def _eyes(who: People, y: Array, x: Array, hair: Array) -> tuple[Array, Array, Array]:
    """Return the relief about the eyes, the shade on the skin, and what is painted over it."""
    out = np.abs(x) - who["eye_spacing"]
    up = y - who["eye_slant"] * out
    socket = _bump(out + 0.2, 1.9) * _bump(y - 0.2, 1.35)
    ball = _bump(out, 1.2) * _bump(y, 0.7)
    arc = 1 - np.square(out / who["eye_width"])
    upper, lower = who["eye_opening"] * arc * 1.15, -0.75 * who["eye_opening"] * arc
    opening = _step(np.minimum(upper - up, up - lower), 0.09)
    distance = np.sqrt(out * out + np.square(y - 0.08))
    eye = _blend(
        _blend(0.62, who["iris"], _step(0.6 - distance, 0.1)), 0.02, _step(0.26 - distance, 0.1)
    )
    lid = _step(arc + 0.15, 0.25)
    lashes = lid * (0.8 * _bump(up - upper - 0.04, 0.15) + 0.25 * _bump(up - upper - 0.42, 0.13))
    along = (out - 0.15) / who["brow_length"]
    line = who["brow_height"] - who["brow_arch"] * along * along + who["brow_slant"] * out
    thickness = who["brow_thickness"] * np.clip(1 - 0.35 * along, 0.3, 2)
    brow = _step(thickness - np.abs(y - line), 0.22) * _step(1 - np.abs(along), 0.25) * 0.88
    shade = (
        (1 - who["eye_shadow"] * socket)
        * (1 - np.minimum(lashes, 0.9))
        * (1 - opening)
        * (1 - brow)
    )
    return (
        0.4 * ball - who["socket"] * socket,
        shade,
        eye * opening * (1 - 0.7 * lashes) + 0.6 * hair * brow,
    )


def _nose(who: People, y: Array, x: Array) -> tuple[Array, Array]:
    tip, wide = who["nose_tip"], who["nose_width"]
    down = np.clip((0.6 - y) / (0.6 - tip), 0, 1)
    x = x - who["nose_bend"] * down
    height = _blend(who["nose_bridge"] * 0.6, who["nose_height"], down**1.3)
    ridge = (
        height
        * _step(2.2 - y, 1.6)
        * _step(y - tip + 0.65, 0.62)
        * _bump(x, wide * (0.45 + 0.2 * down))
    )
    wings = 0.75 * _bump(np.abs(x) - 0.68 * wide, 0.5) * _bump(y - tip + 0.25, 0.6)
    nostrils = _bump(np.abs(x) - 0.5 * wide, 0.4) * _bump(y - tip + 0.72, 0.22)
    below = _bump(x, wide) * _bump(y - tip + 0.95, 0.35)
    return ridge + wings, (1 - 0.75 * nostrils) * (1 - 0.25 * below)


def _mouth(who: People, y: Array, x: Array) -> tuple[Array, Array]:
    middle, across = _mouth_height(who), np.square(x / who["mouth_width"])
    up = y - middle - who["smile"] * np.minimum(across, 1.5)
    upper = who["upper_lip"] * (1 - across) * (1 - 0.25 * _bump(x, 0.4))
    lower = who["lower_lip"] * (1 - across * np.minimum(across, 1) ** 0.4)
    lips = _step(np.minimum(upper - up, up + lower), 0.15)
    gap = _bump(up, 0.15) * _step(1.1 - across, 0.2)
    pout = np.maximum(1 - across, 0) * (0.26 * _bump(up - 0.4, 0.45) + 0.32 * _bump(up + 0.5, 0.45))
    relief = 0.55 * _bump(x, 2.8) * _bump(y - middle - 0.3, 2) + pout - 0.12 * gap
    relief += who["chin_bulge"] * _bump(x, 2.1) * _bump(y - who["chin"] - 1.5, 1.4)
    drop = (who["nose_tip"] - y) / (who["nose_tip"] - middle)
    crease = _blend(who["nose_width"] + 0.3, who["mouth_width"] + 0.7, np.sqrt(np.maximum(drop, 0)))
    folds = who["folds"] * _bump(np.abs(x) - crease, 0.38) * _bump(drop - 0.5, 0.55)
    return relief - folds, _blend(1, who["lip_tone"], lips) * (1 - 0.7 * gap) * (1 - folds)


def _between(values: Array, low: float, high: float) -> slice:
    inside = np.flatnonzero((values.ravel() >= low) & (values.ravel() <= high))
    return slice(inside[0], inside[-1] + 1) if len(inside) else slice(0)


def _add_face(
    who: People, y: Array, angle: Array, radius: Array, albedo: Array, hair: Array
) -> None:
    """Each feature is worked out only on its own patch of the grid."""

    def patch(low: float, high: float, reach: float) -> tuple[tuple[slice, ...], Array, Array]:
        rows, columns = _between(y, low, high), _between(angle, -reach, reach)
        return (slice(None), rows, columns), y[rows], x[:, rows, columns]

    x = radius * np.sin(angle)
    at, up, across = patch(-6.5, 5, 1.35)
    radius[at] += who["cheekbone"] * _bump(np.abs(across) - 4.7, 1.7) * _bump(up + 2.6, 1.7)
    radius[at] += who["brow_ridge"] * _bump(across, 4.2) * _bump(up - 1.9, 1.1)
    at, up, across = patch(-2.6, 3.3, 1.25)
    relief, shade, paint = _eyes(who, up, across, hair)
    radius[at] += relief
    albedo[at] = albedo[at] * shade + paint
    for feature, window in ((_nose, (-6.5, 3.9, 0.36)), (_mouth, (-13.5, -2.4, 0.75))):
        at, up, across = patch(*window)
        relief, shade = feature(who, up, across)
        radius[at] += relief
        albedo[at] *= shade
    at, up, across = patch(-13.5, -1, 1.45)
    middle, side = _mouth_height(who), np.abs(across)
    growth = np.clip((who["beard"] - 0.72) * 4, 0, 0.9) * (who["hair_length"] < 0.62)
    edge = middle - 1.25 + 5 * _step(side - 4.6, 2.6)
    whiskers = _bump(up - middle - 1.05 + 0.07 * side * side, 0.45) * _step(
        who["mouth_width"] + 0.4 - side, 0.5
    )
    alone = (who["moustache"] > 0.9) & (who["hair_length"] < 0.62)
    moustache = np.maximum(growth, _F(0.85) * alone)
    albedo[at] = _blend(
        albedo[at], hair, np.maximum(growth * _step(edge - up, 0.7), moustache * whiskers)
    )


def _hairline(who: People, turn: Array, side: Array, long: Array, bald: Array) -> Array:
    """Return the height above which there is hair, at each angle."""
    fringe = 3.2 * _step(who["fringe"] - 0.72, 0.2)
    line = (
        who["hairline"]
        - fringe
        + who["parting"] * 9 * side * (0.4 + fringe / 4)
        - 1.6 * long * turn**2
    )
    line = np.maximum(line + who["temples"] * _bump(turn - 0.62, 0.25), 2.6 - turn**2) + 7 * bald
    line = _blend(line, 1.8 - 2.8 * _bump(turn - 1.36, 0.1), _step(turn - 1.08, 0.24))
    line = _blend(line, -6.0, _step(turn - 2.05, 0.3))
    return _blend(line, -4 - 36 * (who["hair_length"] - 0.62), long * _step(turn - 1.2, 0.14))


def _landmarks(who: People, y: Array, angle: Array, radius: Array) -> Array:
    eye, corner, lips = who["eye_spacing"], who["mouth_width"], _mouth_height(who) + who["smile"]
    level = np.zeros_like(eye)
    x = np.hstack([-eye, eye, who["nose_bend"], -corner, corner, level])
    height = np.hstack([level + 0.08, level + 0.08, who["nose_tip"], lips, lips, who["chin"] + 0.7])
    front = _between(angle, -1.2, 1.2) if len(angle) > 2 else slice(None)
    rings = radius[
        np.arange(len(radius))[:, None], np.abs(y.ravel() - height).argmin(axis=2), front
    ]
    nearest = np.abs(rings * np.sin(angle[front]) - x).argmin(axis=2, keepdims=True)
    return np.dstack([x, height, np.take_along_axis(rings * np.cos(angle[front]), nearest, 2)])


def sculpt(who: People, heights: Array, angles: Array) -> Surfaces:
    y, angle = heights.astype(_F)[:, None], angles.astype(_F)
    turn = np.abs(angle)
    skin = 0.7 - 0.5 * who["skin"] ** 1.3
    hair = 0.02 + 0.85 * skin * who["hair_tone"] ** 2.6
    mottle = _pattern(who.patterns[:, 0], y, angle, 14, 32, 0.3)
    strands = _pattern(who.patterns[:, 1], y, angle, 7, 48, 0.03)
    radius = _skull(who, y, angle) + 0.035 * mottle
    albedo = skin * (1 + who["blotches"] * mottle)
    _add_face(who, y, angle, radius, albedo, hair)

    jaw = _blend(who["chin"], who["jaw_corner"], _step(turn - 0.85, 0.85)) + 2 * _step(
        turn - 1.9, 0.4
    )
    # Above the shoulders, all heights share one ring.
    flare, rings = np.unique(np.square(np.maximum(-13.5 - y.ravel(), 0)), return_inverse=True)
    flare = flare[:, None]
    neck = _oval(who["neck"] + 0.3 * flare, 4.3 + 0.06 * flare, 5.8 + 0.06 * flare, angle)
    neck = neck[:, rings]
    below = _step(jaw - y, 0.55 + 1.2 * _step(turn - 1.5, 0.6))
    radius = _blend(radius, neck, below)
    shadow = 0.5 * _bump(np.maximum(jaw - y, 0), 2.2) * _bump(turn, 1.2)
    albedo = _blend(albedo, skin * (0.92 - shadow), below)
    low = _between(y, -np.inf, -14.3)
    collar = _step(-14.6 - 2.2 * _bump(turn, 0.7) - y[low], 0.2)
    albedo[:, low] = _blend(albedo[:, low], 0.04 + 0.6 * who["shirt"] ** 2, collar)

    long = _step(who["hair_length"] - 0.68, 0.14)
    bald = _step(who["baldness"] - 0.93, 0.05) * (1 - long)
    ears = _between(y, -7, 3.5)
    outline = np.maximum(1 - np.square((y[ears] - who["ear_height"]) / who["ear_length"]), 0)
    ear = np.sqrt(outline) * (1 + 0.09 * (y[ears] - who["ear_height"])) * (1 - long)
    radius[:, ears] += who["ear_reach"] * ear * _bump(turn - 1.68, 0.13)
    albedo[:, ears] *= 1 - 0.45 * outline * _bump(turn - 1.55, 0.07)

    # The hair rises from the skin only inside its painted edge, so its side is not skin-coloured.
    ragged = y + 0.22 * strands
    cover = _step(ragged - _hairline(who, turn, np.sin(angle), long, bald), 0.4)
    lift = _step(
        ragged - 0.9 - _hairline(who, np.maximum(turn - 0.16 * long, 0), np.sin(angle), long, bald),
        0.9,
    )
    volume = who["hair_volume"] * (0.25 + 0.75 * _step(y - 2 + 12 * long, 4)) * (1 - 0.8 * bald)
    hanging = _blend(
        radius, np.maximum(0.97 * _skull(who, np.zeros((1, 1), _F), angle), radius), long
    )
    hairy = (hanging + volume + 0.16 * who["curl"] * strands) * _dome(
        y, 1.5, who["crown"] + volume[:, :1]
    )
    radius = _blend(radius * _dome(y, 1.5, who["crown"]), hairy, lift * cover)
    albedo = _blend(albedo, hair * (1 + 0.25 * strands) + 0.008 * strands, cover)
    return Surfaces(
        y.ravel(), angle, radius, np.maximum(albedo, 0.005), _landmarks(who, y, angle, radius)
    )
