"""Photographing sculpted heads: the pose, the lamp, the frame and the background."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from neurosim import Array, Shape
from neurosim_plugins.heads.anatomy import BOTTOM, TOP, Surfaces

# The height of the frame at zoom 1, and the point of the head that is at its centre and stays
# there when the head turns. All in centimetres.
FRAME, CENTRE = 24.5, np.array([0.0, -0.5, 3.2])
# Samples along each side of a pixel.
_SAMPLES = 2
_FAR = -1e9


@dataclass(frozen=True)
class Shot:
    """One picture's circumstances. Angles are in degrees."""

    pose: float
    tilt: float
    roll: float
    light: tuple[float, float]
    ambient: float
    exposure: float
    zoom: float
    shift: tuple[float, float]
    background: Array | float


def mesh_grid(size: Shape, zoom: float) -> tuple[Array, Array]:
    """Return heights and angles that are closest over the face, and finer for larger pictures."""
    spacing = min(max(0.62 * FRAME / (size[0] * zoom), 0.05), 0.24)
    knots = np.array([TOP, 4, -12.5, BOTTOM])
    reach = np.concatenate([[0], np.cumsum(-np.diff(knots) / spacing / [1.5, 1, 2.5])])
    heights = np.interp(np.linspace(0, reach[-1], round(reach[-1])), reach, knots)
    even = np.linspace(-1, 1, 2 * round(13 / spacing) + 1)
    # One more angle at each end, so that the seam at the back has neighbours.
    angles = np.pi * (0.47 * even + 0.53 * even**3)
    return heights, np.concatenate([[angles[-2] - 2 * np.pi], angles, [angles[1] + 2 * np.pi]])


def _rotation(shot: Shot) -> Array:
    """A positive pose turns the nose to the picture's left, and a positive tilt lifts it."""
    (sp, cp), (st, ct), (sr, cr) = (
        (math.sin(math.radians(a)), math.cos(math.radians(a)))
        for a in (shot.pose, shot.tilt, shot.roll)
    )
    turn = np.array([[cp, 0, -sp], [0, 1, 0], [sp, 0, cp]])
    nod = np.array([[1, 0, 0], [0, ct, st], [0, -st, ct]])
    lean = np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])
    return np.asarray(lean @ turn @ nod)


def points_and_normals(heads: Surfaces) -> tuple[Array, Array]:
    """Return both as (people, 3, heights, angles), without the angle that was added at each end."""
    radius, angles = heads.radius[..., 1:-1], heads.angles
    sin, cos = np.sin(angles[1:-1]), np.cos(angles[1:-1])
    upwards = np.gradient(radius, axis=1) / np.gradient(heads.heights)[:, None]
    sideways = (heads.radius[..., 2:] - heads.radius[..., :-2]) / (angles[2:] - angles[:-2])
    x, z = radius * sin, radius * cos
    normals = np.stack([x - sideways * cos, -radius * upwards, z + sideways * sin], axis=1)
    normals /= np.sqrt(np.einsum("pahw,pahw->phw", normals, normals) + 1e-9)[:, None]
    return np.stack([x, np.broadcast_to(heads.heights[:, None], x.shape), z], axis=1), normals


def _shaded(normals: Array, albedo: Array, shot: Shot, rotation: Array) -> Array:
    side, up = map(math.radians, shot.light)
    lamp = np.array([-math.sin(side) * math.cos(up), math.sin(up), math.cos(side) * math.cos(up)])
    halfway = lamp + np.array([0, 0, 1])
    directions = np.array([lamp, halfway / (np.linalg.norm(halfway) or 1)]) @ rotation
    lit, gleam = np.maximum(directions.astype(np.float32) @ normals.reshape(3, -1), 0).reshape(
        2, *albedo.shape
    )
    gleam = np.square(np.square(np.square(np.square(gleam))))
    sky = shot.ambient * (0.8 + 0.25 * normals[1])
    level = albedo * (sky + (1 - shot.ambient) * lit + 0.1 * gleam) + 0.025 * gleam
    # Cameras store about the 0.7th power of the light. Two roots are a quick way to 0.75.
    root = np.sqrt(level * shot.exposure)
    return np.asarray(np.minimum(255 * root * np.sqrt(root), 255))


def _averaged(samples: Array) -> Array:
    rows = samples.reshape(-1, _SAMPLES, samples.shape[1]).sum(axis=1)
    return np.asarray(sum(rows[:, start::_SAMPLES] for start in range(_SAMPLES)) / _SAMPLES**2)


def photograph(
    points: Array, normals: Array, albedo: Array, marks: Array, shot: Shot, size: Shape
) -> tuple[Array, Array, Array]:
    """Return one head's picture, the share of each pixel that it covers, and its landmarks."""
    from neurosim_plugins.heads.raster import draw_mesh

    rotation = _rotation(shot)
    fine = size[0] * _SAMPLES, size[1] * _SAMPLES
    scale = fine[0] * shot.zoom / FRAME
    linear = rotation * np.array([[scale], [-scale], [1]])
    middle = [
        (fine[1] - 1) / 2 + shot.shift[0] * scale,
        (fine[0] - 1) / 2 + shot.shift[1] * scale,
        0,
    ]
    offset = (middle - linear @ CENTRE)[:, None]
    seen = linear.astype(np.float32) @ points.reshape(3, -1) + offset.astype(np.float32)
    grey, nearness = np.zeros(fine, np.float32), np.full(fine, _FAR, np.float32)
    draw_mesh(*seen.reshape(points.shape), _shaded(normals, albedo, shot, rotation), grey, nearness)
    cover = _averaged((nearness > _FAR).astype(np.float32))
    places = ((linear @ marks.T + offset)[1::-1].T + 0.5) / _SAMPLES - 0.5
    return _averaged(grey) + (1 - cover) * shot.background, cover, places
