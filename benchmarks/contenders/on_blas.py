"""The matrix products of a dense network and nothing else, which bounds any simulator's speed."""

from functools import partial

import numpy as np
from timing import best_time


def dense(case, steps):
    weights, rates = case.array("weights"), np.tanh(case.array("drives"))

    def multiply(count, left, right):
        product = np.empty((len(left), right.shape[1]), case.dtype)
        for _ in range(count):
            np.matmul(left, right, out=product)

    layouts = [
        (rates, weights.T),
        (rates, np.ascontiguousarray(weights.T)),
        (weights, rates.T),
        (weights, np.ascontiguousarray(rates.T)),
    ]
    fastest = min(layouts, key=lambda layout: best_time(partial(multiply, 2, *layout))[0])
    return partial(multiply, steps, *fastest)
