"""Trying a plugin of any kind on made-up input, and noting what the checks need."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurosim import api
from neurosim.arrays import Array, Shape
from neurosim.circuit.operators import Operator
from neurosim.errors import SimulationError
from neurosim.extending.formula import Formula
from neurosim.extending.hooks import registry, using
from neurosim.extending.kinds import (
    Activity,
    Bound,
    Figure,
    Function,
    Layer,
    Plugin,
    Readout,
    Rule,
    Source,
    Weights,
)
from neurosim.resources.sharing import digest
from neurosim.results.collection import Results
from neurosim.results.drawing import compose
from neurosim.running.recordings import Recordings
from neurosim.simulation import Simulation
from neurosim.spec.experiment import FigureSpec, Panel
from neurosim.stimuli.collection import Stimuli

_COUNT = 12


@dataclass
class Trial:
    outputs: dict[str, Array] = field(default_factory=dict)
    # The shapes that outputs must have, those that keep the precision, and those that may have NaN.
    shapes: dict[str, Shape] = field(default_factory=dict)
    precise: set[str] = field(default_factory=set)
    gappy: set[str] = field(default_factory=set)
    changed_inputs: bool = False

    def call(self, function: Callable[..., Any], *arguments: Any, **more: Any) -> Any:
        before = digest(arguments)
        with np.errstate(all="ignore"):
            result = function(*arguments, **more)
        self.changed_inputs |= digest(arguments) != before
        return result

    def add(self, name: str, value: Any, shape: Shape | None = None, precise: bool = False) -> None:
        if value is not None:
            self.outputs[name] = (
                value.matrix() if isinstance(value, Operator) else np.asarray(value)
            )
        if shape is not None:
            self.shapes[name] = tuple(shape)
        self.precise |= {name} if precise else set()


@dataclass
class Case:
    """A plugin with its settings, and what to try it on."""

    plugin: Plugin
    shape: Shape = (8, 8)
    """Of the stimuli, and of the layers at both ends of any weights."""
    equations: str = "rate = tanh(drive / 64)"
    """For a rule: those of its target layer, which gets `drive`, or of its own layer."""
    on_layer: bool = False
    """For a rule of equations: whether it belongs on a layer."""
    recordings: Recordings | None = None
    """For a readout, from `Simulation(...).run()`. By default they have `test/cortex.rate`, a
    time course, and `train/feed.weights`; the labels are `identity`, `pose` and `reward`."""
    results: Results | None = None
    """For a figure. By default, those of the same circuit."""
    _trials: dict[str, Trial] = field(default_factory=dict, repr=False)

    def trial(self, precision: str) -> Trial:
        """Try the plugin in "double" or "single" precision, or in double "again"."""
        if precision not in self._trials:
            trial, dtype = Trial(), np.float32 if precision == "single" else np.float64
            if precision != "single" or isinstance(self.plugin, Layer | Rule):
                own = [] if type(self.plugin) in registry().classes() else [type(self.plugin)]
                with using(own):
                    getattr(self, f"_try_{self.plugin.category}")(self.plugin, trial, dtype)
            self._trials[precision] = trial
        return self._trials[precision]

    def _random(self, *shape: int, dtype: Any = float) -> Array:
        return np.random.default_rng(shape).random(shape).astype(dtype)

    def _activity(self) -> Activity:
        return Activity(self._random(_COUNT, *self.shape), np.arange(_COUNT) % 3 == 0)

    def _stimuli(self) -> Stimuli:
        index = np.arange(_COUNT)
        labels = {"identity": index // 3, "pose": 15 * (index % 3 - 1), "reward": index % 2}
        return Stimuli(self._random(_COUNT, *self.shape), labels)

    def _experiment(self, rule: Any = None) -> dict[str, Any]:
        rule = rule or {"equations": "w <- w + 0.01 * post * (pre - w)"}
        cortex: dict[str, Any] = {"shape": "retina", "equations": self.equations}
        feed: dict[str, Any] = {"from": "retina", "to": "cortex.drive", "weights": "uniform"}
        (cortex if self.on_layer else feed)["rule"] = rule
        learner = "cortex" if self.on_layer else "feed"
        layers = {"retina": {"kind": "input"}, "cortex": cortex}
        return {
            "model": {"layers": layers, "connections": {"feed": feed}},
            "phases": {
                "train": {"steps": 2, "learn": learner, "record": ["feed.weights", "cortex.rate"]},
                "test": {"steps": 3, "period": 1, "record": ["cortex.rate", "retina.rate"]},
            },
        }

    def _try_source(self, plugin: Source, trial: Trial, dtype: Any) -> None:
        stimuli = plugin.load(None)
        trial.add("its preview", np.zeros_like(plugin.preview(None).images), stimuli.images.shape)
        for name, values in {"images": stimuli.images, **stimuli.labels}.items():
            trial.add(name, values)

    def _try_layer(self, plugin: Layer, trial: Trial, dtype: Any) -> None:
        fitted = trial.call(plugin.fit, self._activity()) if plugin.defines("fit") else {}
        result = trial.call(plugin.transform, self._random(3, *self.shape, dtype=dtype), fitted)
        trial.add("its output", result, (3, *plugin.output_shape(self.shape)), precise=True)

    def _try_weights(self, plugin: Weights, trial: Trial, dtype: Any) -> None:
        weights = plugin.build(self.shape, self.shape, np.random.default_rng(0))
        size = math.prod(self.shape)
        trial.add("the weights", weights if isinstance(weights, Operator) else None, (size, size))

    def _try_rule(self, plugin: Rule, trial: Trial, dtype: Any) -> None:
        size = math.prod(self.shape)
        if slip := plugin.slip():
            raise AssertionError(f'the rule "{plugin.kind}" {slip}')
        if plugin.equations:
            self._try_equations(plugin, trial, dtype)
        elif plugin.defines("fit"):
            fitted = trial.call(plugin.fit, self._activity())
            for name in plugin.variables:
                trial.add(
                    name,
                    np.resize(x, size) if np.size(x := fitted[name]) in (1, size) else x,
                    (size,),
                )
            if not plugin.variables:
                weights = fitted if isinstance(fitted, Operator) else None
                trial.add("the weights", weights, (weights.shape[0] if weights else size, size))
        else:
            # Fewer targets than sources, so that a transposed product shows.
            shapes = {"post": (5,), "pre": (size,), "synapse": (5, size)}
            w, pre, post = (
                self._random(*shapes[x], dtype=dtype) for x in ("synapse", "pre", "post")
            )
            kept = {n: self._random(*shapes[side], dtype=dtype) for n, side in plugin.keeps.items()}
            reads = {
                name: self._random(*shapes.get(side[0], (1,)), dtype=dtype)
                for name, text in plugin.reads.items()
                for side in [[x for x in ("post", "pre") if x in text] or [""]]
            }
            result = trial.call(plugin.update, w, pre, post, **kept, **reads)
            new = kept | (dict(result) if isinstance(result, Mapping) else {"w": result})
            for name, side in {"w": "synapse", **plugin.keeps}.items():
                trial.add(name, new.get(name), shapes[side], precise=True)

    def _try_equations(self, plugin: Rule, trial: Trial, dtype: Any) -> None:
        spec = self._experiment({"kind": plugin.kind, **plugin.model_dump(by_alias=True)})
        spec["precision"] = "single" if dtype is np.float32 else "double"
        del spec["phases"]["test"]
        try:
            results = api.run(spec, self._stimuli())
        except SimulationError as error:
            trial.add(f"its equations: {error.message}", np.nan)
            return
        for name in ("train/feed.weights", "train/cortex.rate"):
            trial.add(name, results[name].values, precise=True)

    def _try_bound(self, plugin: Bound, trial: Trial, dtype: Any) -> None:
        w = self._random(5, 5) - 0.5
        # A unit whose weights are all zero is where normalisations fail.
        w[0] = 0
        formula = Formula.model_construct(text=plugin.formula, parameters=dict(plugin))
        trial.add("the weights", formula.evaluate(5, None, w=w, old=w / 2, own=np.eye(5)), (5, 5))

    def _try_function(self, plugin: Function, trial: Trial, dtype: Any) -> None:
        names = {name: self._random(50 + i)[:50] for i, name in enumerate(plugin.arguments)}
        text = f"{plugin.kind}({', '.join(names)})"
        trial.add(
            "its value", Formula.model_construct(text=text).evaluate(50, None, **names), (50,)
        )

    def _try_readout(self, plugin: Readout, trial: Trial, dtype: Any) -> None:
        if self.recordings is None:
            self.recordings = Simulation(self._experiment(), self._stimuli()).run()
        try:
            found = plugin.measure(self.recordings)
        except ValueError as error:
            # Recordings are read-only.
            if "read-only" not in str(error):
                raise
            trial.changed_inputs = True
            return
        found = found if isinstance(found, Mapping) else {"value": found}
        for name in plugin.numbers:
            trial.add(name, found.get(name), ())
        for name in plugin.arrays:
            trial.add(name, found.get(name), np.shape(found.get(name, ())))
        trial.gappy = set(plugin.arrays)

    def _try_figure(self, plugin: Figure, trial: Trial, dtype: Any) -> None:
        if self.results is None:
            self.results = api.run(self._experiment(), self._stimuli())
        results = copy.deepcopy(self.results)
        spec = FigureSpec.model_construct(panels=[Panel.model_construct(plugin=plugin)])
        size = plugin.size(results)
        trial.add("its size", size, (2,))
        if np.shape(size) == (2,) and np.isfinite(size).all():
            canvas: Any = compose(spec, results)[0].canvas
            canvas.draw()
            trial.add("its picture", np.array(canvas.buffer_rgba()))
        trial.changed_inputs = not all(x.identical(results[n]) for n, x in self.results.items())
