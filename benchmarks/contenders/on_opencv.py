"""OpenCV's filters: for each channel the faster of two forms, with the images shared by cores."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
from timing import best_time

# In standard deviations.
REACH = 4
# The standard deviation, in wavelengths, that gives a bandwidth of one octave.
SIGMA = 3 * np.sqrt(np.log(2) / 2) / np.pi


def _taps(sigma, frequency):
    offsets = np.arange(-np.ceil(REACH * sigma), np.ceil(REACH * sigma) + 1)
    wave = np.exp(-0.5 * (offsets / sigma) ** 2 + 2j * np.pi * frequency * offsets)
    return wave / (np.sqrt(2 * np.pi) * sigma)


def _forms(wavelength, angle, grid, dtype):
    """Return functions that each give one channel's energy on the grid."""
    down, across = (_taps(SIGMA * wavelength, f(angle) / wavelength) for f in (np.sin, np.cos))

    def parts(values):
        return values.real.astype(dtype), values.imag.astype(dtype)

    kernels, downs, acrosses = map(parts, (np.outer(down, across), down, across))
    one = np.ones(1, dtype)
    separable = partial(cv2.sepFilter2D, ddepth=-1, borderType=cv2.BORDER_REFLECT)

    def whole(image):
        even, odd = (cv2.filter2D(image, -1, k, borderType=cv2.BORDER_REFLECT) for k in kernels)
        return even[grid, grid] ** 2 + odd[grid, grid] ** 2

    def by_axes(image):
        # The second pass needs only the grid's columns.
        rows = np.hstack([separable(image, kernelX=k, kernelY=one)[:, grid] for k in acrosses])
        even, odd = (separable(rows, kernelX=one, kernelY=k)[grid] for k in downs)
        half = rows.shape[1] // 2
        return (even[:, :half] - odd[:, half:]) ** 2 + (even[:, half:] + odd[:, :half]) ** 2

    return whole, by_axes


def gabor(case, count):
    images, spacing = case.array("images")[:count], case.settings["spacing"]
    side, orientations = images.shape[1], case.settings["orientations"]
    grid = slice((side - (side // spacing - 1) * spacing) // 2, None, spacing)
    cv2.setNumThreads(1)
    channels = [
        min(
            _forms(wavelength, turn * np.pi / orientations, grid, case.dtype),
            key=lambda form: best_time(partial(form, images[0]))[0],
        )
        for wavelength in case.settings["wavelengths"]
        for turn in range(orientations)
    ]

    def run():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.array([*pool.map(lambda image: [f(image) for f in channels], images)])

    return run
