"""MNE's logistic infomax, on images that are reduced and sphered as ours are."""

import numpy as np
from mne.preprocessing import infomax


def ica(case, components):
    images = case.array("images")

    def run():
        centred = images - images.mean(axis=1, keepdims=True)
        leading = np.linalg.svd(centred.T, full_matrices=False)[0][:, :components]
        sphered = 2 * np.sqrt(len(leading)) * leading
        unmixing = infomax(sphered, extended=False, use_bias=False, rng=0, verbose="error")
        return unmixing @ sphered.T

    return run
