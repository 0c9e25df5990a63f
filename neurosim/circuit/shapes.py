"""The shapes of a model's layers, and the weights that must fit between them."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from neurosim.arrays import Shape
from neurosim.circuit.operations import owner_of
from neurosim.circuit.operators import Operator
from neurosim.errors import InputError, describe_shape, suggest
from neurosim.extending.kinds import Weights
from neurosim.resources.sharing import shared
from neurosim.seeding import random_stream
from neurosim.spec.model import Model
from neurosim.spec.origin import Origin


def layer_named(model: Model, reference: str, origin: Origin) -> str:
    """Return the layer of `layer` or `layer.variable`."""
    name = owner_of(reference)
    if name not in model.layers:
        hint = (
            f' Did you mean "${name}"?' if name in model.parameters else suggest(name, model.layers)
        )
        raise origin.error(f'there is no layer "{name}".{hint}')
    return name


def layer_shapes(model: Model, origin: Origin, stimulus: Shape) -> dict[str, Shape]:
    shapes: dict[str, Shape] = {}

    def shown(name: str) -> Shape:
        return (stimulus[1:] or (1,)) if model.layers[name].frame else stimulus

    def shape_of(name: str, waiting: tuple[str, ...]) -> Shape:
        if name in shapes:
            return shapes[name]
        layer, here = model.layers[name], origin / "layers" / name
        if name in waiting:
            loop = " → ".join([*waiting[waiting.index(name) :], name])
            raise here.error(
                f'layers take their shapes from each other: {loop}. Give one a "shape".'
            )
        if isinstance(layer.shape, tuple):
            shape = layer.shape
        elif other := layer.shape or layer.source:
            other = layer_named(model, other, here / ("shape" if layer.shape else "from"))
            shape = shape_of(other, (*waiting, name))
        else:
            shape = shown(name)
        if layer.plugin:
            with here.blamed():
                shape = tuple(layer.plugin.output_shape(shape))
        shapes[name] = shape
        return shape

    for name in model.layers:
        shape_of(name, ())
    for name, layer in model.layers.items():
        here, fed = origin / "layers" / name, shown(name) if layer.kind else shapes[name]
        if layer.source:
            fed = shapes[layer_named(model, layer.source, here / "from")]
        if not layer.plugin and math.prod(fed) != math.prod(shapes[name]):
            source = f'"{layer.source}" is' if layer.source else "the stimuli are"
            raise (here / "shape").error(
                f"its shape is {describe_shape(shapes[name])}, but {source} "
                f'{describe_shape(fed)}. Leave "shape" out to take theirs.'
            )
    return {name: shapes[name] for name in model.layers}


def _drawn(plugin: Weights, post: Shape, pre: Shape, seed: int, name: str) -> Operator:
    return plugin.build(post, pre, random_stream(seed, "weights", name))


def check_weights(
    weights: object, ends: tuple[str, str], shapes: Mapping[str, Shape], giver: str = "its plugin"
) -> Operator:
    if not isinstance(weights, Operator):
        raise InputError(
            f"{giver} gave a {type(weights).__name__}, where a form such as Dense is due."
        )
    wanted = tuple(math.prod(shapes[end]) for end in ends)
    if weights.shape != wanted:
        hint = " Transpose them." if weights.shape == wanted[::-1] else ""
        if giver != "its plugin":
            hint = f" They come from {giver}."
        raise InputError(
            f'the weights are {describe_shape(weights.shape)}, but from "{ends[1]}" to '
            f'"{ends[0]}" they must be {describe_shape(wanted)} (post × pre).{hint}'
        )
    if not all(np.isfinite(array).all() for array in weights.numbers().values()):
        raise InputError(f"{giver} gave weights that are not finite.")
    return weights


def first_weights(
    plugin: Weights, name: str, ends: tuple[str, str], shapes: dict[str, Shape], seed: int
) -> Operator:
    return shared(_drawn, plugin, shapes[ends[0]], shapes[ends[1]], seed, name)


def blank_shape(model: Model, origin: Origin) -> Shape:
    """Return the shape of the one blank stimulus that stands in when there is no data."""
    inputs = {name: layer for name, layer in model.layers.items() if layer.kind == "input"}
    for layer in inputs.values():
        if isinstance(layer.shape, tuple):
            return (1, *layer.shape) if layer.frame else layer.shape
    for layer in model.layers.values():
        if layer.source in inputs and isinstance(layer.shape, tuple):
            return layer.shape
    for name, connection in model.connections.items():
        if (
            connection.weights
            and connection.weights.plugin
            and owner_of(connection.source) in inputs
        ):
            here = origin / "connections" / name
            ends = layer_named(model, connection.to, here / "to"), owner_of(connection.source)
            shapes = layer_shapes(model, origin, (1,))
            with (here / "weights").blamed():
                return (first_weights(connection.weights.plugin, name, ends, shapes, 0).shape[1],)
    return (1,)
