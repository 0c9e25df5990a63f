"""Operations that lie outside the steps, done in NumPy on many stimuli at once."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import Circuit, Define, Memory, Reduce, Send, Transform
from neurosim.equations.primitives import evaluate
from neurosim.errors import describe_shape


def _reduce(operation: Reduce, values: Array, units: int) -> Array:
    pooled = np.broadcast_to(values, (len(values), units)).reshape(len(values), operation.pools, -1)
    if operation.function == "winners":
        best = np.argsort(-pooled, axis=2, kind="stable")[..., : operation.k]
        result = np.zeros_like(pooled)
        np.put_along_axis(result, best, 1, axis=2)
        result[np.isnan(pooled).any(axis=2)] = np.nan
    else:
        with np.errstate(all="ignore"):
            result = getattr(np, operation.function)(pooled, axis=2, keepdims=True)
        if operation.keeps_axis:
            result = np.broadcast_to(result, pooled.shape)
    return result.reshape(len(values), -1)


def _transform(operation: Transform, values: Array, fitted: Mapping[str, Array]) -> Array:
    stimuli = values.reshape(len(values), *operation.shapes[1])
    stimuli.flags.writeable = False
    return np.asarray(operation.layer.transform(stimuli, fitted))


def compute(
    circuit: Circuit, name: str, values: Mapping[str, Array], memory: Memory, dtype: np.dtype[Any]
) -> Array:
    """Return a variable as (stimuli or 1, its extent), given such values of what it reads."""
    match operation := circuit.operations[name]:
        case Define() | Reduce():
            result = np.atleast_2d(
                evaluate(operation.expression, {**circuit.constants, **values}, dtype)
            )
            if isinstance(operation, Reduce):
                result = _reduce(operation, result, circuit.sizes[operation.axis])
        case Send():
            with np.errstate(all="ignore"):
                weights = memory[operation.weights].astype(dtype)
                weights = weights.transposed() if operation.transposed else weights
                result = weights.apply(values[operation.source])
        case Transform():
            source = values[operation.source]
            with circuit.origins[name].blamed():
                fitted = memory[operation.fitted] if operation.fitted else {}
                result = _transform(operation, source, fitted)
            if result.shape != (wanted := (len(source), *operation.shapes[0])):
                raise circuit.origins[name].error(
                    f"its plugin gave {describe_shape(result.shape)} values, "
                    f"where {describe_shape(wanted)} were due."
                )
            result = result.reshape(len(source), -1)
        case _:
            raise AssertionError(f"{name} belongs to the steps")
    extent = (len(result), math.prod(circuit.extent(name)))
    return np.ascontiguousarray(
        result if result.shape == extent else np.broadcast_to(result, extent), dtype
    )
