"""The Olivetti faces, through scikit-learn's loader."""

from __future__ import annotations

import io
import warnings
from contextlib import redirect_stdout
from http.client import HTTPException

import numpy as np

from neurosim import InputError, Shape, Source, Stimuli

_CREDIT = "The Olivetti faces, by courtesy of AT&T Laboratories Cambridge."


class Olivetti(Source):
    """400 photographs of 40 people at 64 × 64, which scikit-learn downloads on first use."""

    def load(self, size: Shape | None) -> Stimuli:
        from sklearn.datasets import fetch_olivetti_faces

        try:
            # The loader prints the address and the folder, and warns before it tries again.
            with warnings.catch_warnings(), redirect_stdout(io.StringIO()):
                warnings.filterwarnings("ignore", "Retry downloading")
                faces = fetch_olivetti_faces(n_retries=1)
        except (OSError, HTTPException) as error:
            raise InputError(
                f"cannot download the Olivetti faces ({getattr(error, 'reason', error)}). They "
                "need the internet once. Offline, use the rendered heads or your own images."
            ) from None
        return Stimuli(
            255 * faces.images.astype(float), {"identity": faces.target + 1}, credit=_CREDIT
        )

    def preview(self, size: Shape | None) -> Stimuli:
        return Stimuli(np.zeros((400, 64, 64)), {"identity": np.repeat(np.arange(1, 41), 10)})
