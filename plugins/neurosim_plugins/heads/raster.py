"""Drawing a shaded mesh with a depth buffer, in a compiled loop."""

from __future__ import annotations

import math

import numba

from neurosim import Array


# Not cached: Numba would write into the install, or fail where it has nowhere to write.
@numba.njit(nogil=True, fastmath=True, error_model="numpy")  # type: ignore[untyped-decorator]
def draw_mesh(xs: Array, ys: Array, zs: Array, levels: Array, grey: Array, nearness: Array) -> None:
    """Draw the triangles of a grid that face the camera. Pixel centres are whole numbers."""
    height, width = grey.shape
    for i in range(xs.shape[0] - 1):
        for j in range(xs.shape[1] - 1):
            for half in range(2):
                a, b, c, d = i + half, j + half, i + 1 - half, j + 1 - half
                x, y = xs[a, b], ys[a, b]
                ux, uy, vx, vy = xs[a, d] - x, ys[a, d] - y, xs[c, b] - x, ys[c, b] - y
                area = ux * vy - uy * vx
                if area <= 1e-9:
                    continue
                # Numba's min and max take longer to compile than all the rest.
                left, right = (ux, vx) if ux < vx else (vx, ux)
                top, bottom = (uy, vy) if uy < vy else (vy, uy)
                first = math.ceil(x + left * (left < 0))
                last = math.floor(x + right * (right > 0))
                for row in range(
                    math.ceil(y + top * (top < 0)), math.floor(y + bottom * (bottom > 0)) + 1
                ):
                    for column in range(first, last + 1):
                        u = ((column - x) * vy - (row - y) * vx) / area
                        v = ((row - y) * ux - (column - x) * uy) / area
                        w = 1 - u - v
                        inside = (u >= -1e-4) & (v >= -1e-4) & (w >= -1e-4)
                        if inside & (row >= 0) & (row < height) & (column >= 0) & (column < width):
                            near = w * zs[a, b] + u * zs[a, d] + v * zs[c, b]
                            if near > nearness[row, column]:
                                nearness[row, column] = near
                                grey[row, column] = (
                                    w * levels[a, b] + u * levels[a, d] + v * levels[c, b]
                                )
