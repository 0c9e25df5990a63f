"""scikit-learn: PCA for the modes, and orthogonal matching pursuit for the serial algorithm."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import orthogonal_mp


def modes(case, count):
    faces = case.array("faces")
    # Its default for this size is randomised, and finds the weaker modes only roughly.
    return lambda: PCA(count, svd_solver="full").fit(faces).components_


def serial(case, count):
    atoms, coefficients = case.array("q").T, case.array("coefficients")[:count]

    def run():
        codes = orthogonal_mp(atoms, coefficients.T, n_nonzero_coefs=case.settings["points"])
        return np.nonzero(codes.T)[1].reshape(count, -1)

    return run
