"""Rendered heads as a source of stimuli."""

from __future__ import annotations

import math
from functools import cache
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from neurosim import (
    Array,
    InputError,
    Several,
    Shape,
    Size,
    Source,
    Stimuli,
    in_parallel,
    resize_image,
)
from neurosim_plugins.heads.anatomy import LANDMARKS, sculpt
from neurosim_plugins.heads.camera import Shot, mesh_grid, photograph, points_and_normals
from neurosim_plugins.heads.traits import draw_people

Angle = Annotated[float, Field(ge=-180, le=180)]
Share = Annotated[float, Field(ge=0, le=1)]

MAX_PIXELS = 500_000_000
_CREDIT = "The heads are rendered by neurosim from a procedural model; they are not photographs."
_MAP_SIZE, _MAP_HEIGHTS = (64, 128), (9.0, -13.5)
# Mesh points sculpted at once: enough to hide NumPy's overhead, few enough to stay in cache.
_BATCH_POINTS = 200_000
_BATCH_BYTES = 100 * _BATCH_POINTS


@cache
def _stretch(knots: int, size: int) -> Array:
    """Return the matrix that resizes one axis of a layer of clutter. Coarse layers are stronger."""
    matrix = resize_image(np.eye(knots), (size, knots)).astype(float)
    return np.asarray(matrix * math.sqrt(60 / math.sqrt(knots)))


class Heads(Source):
    """Rendered 3D heads: any number of people at exact angles, with their true landmarks.

    The labels are identity, pose, tilt and view. Each picture comes with the map `outline`,
    which is the share of each pixel that the head covers, and with six landmarks.
    """

    people: PositiveInt = 40
    """How many people. The first ones are the same whatever the number."""
    poses: Annotated[Several[Angle], Field(min_length=1)] = (-30, -15, 0, 15, 30)
    """Turns of the head, in degrees. A negative one points the nose to the picture's right."""
    tilts: Annotated[Several[Angle], Field(min_length=1)] = (0,)
    """Nods of the head, in degrees. A negative one looks down."""
    views: PositiveInt = 1
    """Pictures of each person at each pose and tilt. They differ by the three settings below."""
    wobble: Annotated[float, Field(ge=0, le=45)] = 0
    """The s.d. of each picture's random turn, in degrees, with a small nod, lean and shift."""
    light_jitter: NonNegativeFloat = 5
    """The s.d. of the lamp's direction from picture to picture, in degrees."""
    exposure_jitter: Share = 0.03
    """The s.d. of the exposure from picture to picture, as a share."""
    light: tuple[Angle, Angle] = (0, 25)
    """The lamp's direction: degrees to the picture's left, and degrees up."""
    ambient: Share = 0.3
    """The share of the light that comes from all around."""
    background: Annotated[float, Field(ge=0, le=255)] | Literal["random", "clutter"] = 90
    """A grey level; or, anew for each picture, a random level or a cluttered scene."""
    size: Annotated[Size, Field(min_length=2, max_length=2)] | None = None
    """Rows and columns. By default the data's `resize`, or else 64 × 60."""
    zoom: Annotated[float, Field(ge=0.1, le=10)] = 1
    """At 1 the head fills the frame's height."""
    variety: Share = 1
    """How much people differ. Near 0 they look alike."""
    seed: NonNegativeInt = 0
    """Picks the people and the pictures. It is apart from the run's seed."""
    show: Literal["picture", "radius"] = "picture"
    """`radius` gives each person's cylindrical radius map in cm: 64 heights × 128 angles."""

    def _labels(self) -> dict[str, Array]:
        people = np.arange(1, self.people + 1)
        if self.show == "radius":
            return {"identity": people}
        grids = np.meshgrid(
            people, self.tilts, self.poses, np.arange(1, self.views + 1), indexing="ij"
        )
        identity, tilt, pose, view = (
            g.ravel() if np.any(g % 1) else g.ravel().astype(int) for g in grids
        )
        return {"identity": identity, "pose": pose, "tilt": tilt, "view": view}

    def _shape(self, wanted: Shape | None) -> Shape:
        """Return (count, rows, columns)."""
        radius = self.show == "radius"
        size = self.size or (
            wanted if wanted and len(wanted) == 2 else _MAP_SIZE if radius else (64, 60)
        )
        count = self.people * (1 if radius else len(self.poses) * len(self.tilts) * self.views)
        if count * math.prod(size) > MAX_PIXELS:
            raise InputError(
                f"{count:,} heads of {size[0]} × {size[1]} are over the limit of {MAX_PIXELS:,} "
                "pixels in all. Ask for fewer, or smaller ones."
            )
        return count, *size

    def preview(self, size: Shape | None) -> Stimuli:
        blank = np.zeros(self._shape(size))
        if self.show == "radius":
            return Stimuli(blank, self._labels(), credit=_CREDIT)
        # Apart and inside the frame, which is all that an alignment checks.
        spots = np.linspace(0, np.subtract(blank.shape[1:], 1), len(LANDMARKS))
        places = dict(zip(LANDMARKS, np.repeat(spots[:, None], len(blank), axis=1), strict=True))
        return Stimuli(blank, self._labels(), {"outline": blank}, places, _CREDIT)

    def _shot(self, person: int, tilt: float, pose: float, view: int, size: Shape) -> Shot:
        # Seeded by what is shown, so that adding a pose or a person changes no other picture.
        rng = np.random.default_rng(
            [self.seed, 1, person, view, *(round((a + 180) * 1000) for a in (tilt, pose))]
        )
        turn, nod, lean, right, down, nearer = self.wobble * rng.standard_normal(6)
        side, up = np.add(self.light, self.light_jitter * rng.standard_normal(2) * [1, 0.5])
        exposure = 1.25 * math.exp(self.exposure_jitter * rng.standard_normal())
        background: Array | float = rng.uniform(40, 200)
        if self.background == "clutter":
            layers = (
                _stretch(n, size[0]) @ rng.standard_normal((n, n)) @ _stretch(n, size[1]).T
                for n in (3, 6, 12, 24)
            )
            background = np.clip(background + sum(layers), 0, 255)
        elif self.background != "random":
            background = self.background
        zoom, shift = self.zoom * math.exp(nearer / 250), (right / 20, down / 20)
        return Shot(
            pose + turn,
            tilt + nod / 2,
            lean / 3,
            (side, up),
            self.ambient,
            exposure,
            zoom,
            shift,
            background,
        )

    def load(self, size: Shape | None) -> Stimuli:
        shape = self._shape(size)
        size, radius = shape[1:], self.show == "radius"
        heights, angles = mesh_grid(size, self.zoom)
        if radius:
            heights = np.linspace(*_MAP_HEIGHTS, size[0])
            angles = np.pi * ((2 * np.arange(size[1]) + 1) / size[1] - 1)
        images, outlines = np.empty(shape), np.empty(0 if radius else shape, np.float32)
        landmarks = np.empty((len(images), len(LANDMARKS), 2))
        views = list(product(self.tilts, self.poses, range(self.views)))
        batch = max(_BATCH_POINTS // (len(heights) * len(angles)), 1)

        def render(first: int) -> None:
            numbers = range(first, min(first + batch, self.people))
            heads = sculpt(draw_people(self.seed, numbers, self.variety), heights, angles)
            if radius:
                images[first : numbers.stop] = heads.radius
                return
            meshes = zip(
                *points_and_normals(heads), heads.albedo[..., 1:-1], heads.landmarks, strict=True
            )
            for person, mesh in zip(numbers, meshes, strict=True):
                for index, view in enumerate(views, person * len(views)):
                    shot = self._shot(person, *view, size)
                    images[index], outlines[index], landmarks[index] = photograph(*mesh, shot, size)

        # Once it has freed a block this large, malloc keeps a batch's memory for the next one.
        np.empty(_BATCH_BYTES, np.uint8)
        in_parallel(render, range(0, self.people, batch))
        if radius:
            return Stimuli(images, self._labels(), credit=_CREDIT)
        places = dict(zip(LANDMARKS, landmarks.swapaxes(0, 1), strict=True))
        return Stimuli(images, self._labels(), {"outline": outlines}, places, _CREDIT)
