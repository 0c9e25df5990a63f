"""The eight kinds of plugin. Each is a frozen class whose fields are its YAML settings."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from neurosim.arrays import Array, Shape
from neurosim.circuit.operators import Operator
from neurosim.spec.fields import Spec
from neurosim.stimuli.collection import Stimuli

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

    from neurosim.results.collection import Results
    from neurosim.running.recordings import Recordings


class Plugin(Spec):
    """The base of all plugins. In YAML, `kind` is the class's name in snake case unless set."""

    category: ClassVar[str]
    kind: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" not in vars(cls):
            cls.kind = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    def defines(self, method: str) -> bool:
        """Say whether this plugin has its own version of an optional method."""
        return bool(getattr(type(self), method).__module__ != __name__)


@dataclass(frozen=True)
class Activity:
    """What a fit sees of a phase."""

    values: Array
    """The activity at the end of each stimulus: (stimuli, *layer shape), in sequence order."""
    starts: Array
    """True for each stimulus that begins a sequence."""


class Source(Plugin):
    """Gives labelled stimuli."""

    category = "source"

    def load(self, size: Shape | None) -> Stimuli:
        """Return the stimuli. `size` is the size wanted; the core resizes them if need be."""
        raise NotImplementedError

    def preview(self, size: Shape | None) -> Stimuli:
        """Return stimuli with the right labels and shape, for checks. Pixels may be blank."""
        return self.load(size)


class Layer(Plugin):
    """A layer without state, which transforms its input outside the kernel."""

    category = "layer"

    def output_shape(self, shape: Shape) -> Shape:
        return shape

    def transform(self, values: Array, fitted: Mapping[str, Array]) -> Array:
        """Map (stimuli, *input shape) to (stimuli, *output shape)."""
        raise NotImplementedError

    def fit(self, activity: Activity) -> Mapping[str, Array]:
        """Optional: learn from the input in a phase. `transform` gets the result as `fitted`."""
        raise NotImplementedError


class Weights(Plugin):
    """Gives a connection its first weights."""

    category = "weights"

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        raise NotImplementedError


class Rule(Plugin):
    """Changes weights, or a layer's variables. It has `equations`, `update` or `fit`."""

    category = "rule"

    equations: ClassVar[str | None] = None
    every: ClassVar[Literal["step", "stimulus"]] = "step"
    # The first values of the variables that the rule keeps, where they are not zero.
    initial: ClassVar[Mapping[str, float | str]] = {}
    # The variables that `fit` gives to a layer. A fitted rule with none belongs on a connection.
    variables: ClassVar[tuple[str, ...]] = ()
    # For `update`, by name: expressions to be given, such as "label(reward)" or "post.teacher";
    # and variables to keep, for each "post" unit, "pre" unit or "synapse".
    reads: ClassVar[Mapping[str, str]] = {}
    keeps: ClassVar[Mapping[str, Literal["post", "pre", "synapse"]]] = {}

    def update(self, w: Array, pre: Array, post: Array) -> Array | Mapping[str, Array]:
        """Return the new weights. `w` is (post, pre), and the activities are flat.

        What the rule `reads` and `keeps` comes as more arguments. To change what it keeps, return
        a dict of that and `w`.
        """
        raise NotImplementedError

    def fit(self, activity: Activity) -> Operator | Mapping[str, Array]:
        """Return a connection's weights, or a layer's `variables`, from a whole phase."""
        raise NotImplementedError

    def slip(self) -> str | None:
        """Say what is wrong with how this rule is written, if it would otherwise go unseen."""
        forms = ["equations"] * bool(self.equations) + [
            x for x in ("update", "fit") if self.defines(x)
        ]
        if len(forms) != 1:
            return (
                f"has {' and '.join(forms)}; keep one"
                if forms
                else "has no equations, update() or fit()"
            )
        if self.every not in ("step", "stimulus"):
            return f'has every = "{self.every}", which must be "step" or "stimulus"'
        if not all(isinstance(x, Mapping) for x in (self.reads, self.keeps, self.initial)):
            return 'must have dicts as reads, keeps and initial, such as keeps = {"mark": "post"}'
        names = list(inspect.signature(self.update).parameters)
        if any(
            name in names and names.index(name) != i for i, name in enumerate(["w", "pre", "post"])
        ):
            return "must take its arguments in the order update(self, w, pre, post)"
        return None

    def check(self, count: int, shape: Shape) -> None:
        """Optional: raise `SettingError` if `count` stimuli of `shape` cannot be fitted."""


class Bound(Plugin):
    """Bounds or normalises weights each time that their rule has applied."""

    category = "bound"

    # The weight to keep, from the rule's `w`, the `old` one, and `own`, which is 1 from a unit to
    # itself. It may read the settings, and reduce over a unit's inputs.
    formula: ClassVar[str]


class Function(Plugin):
    """A function for equations, as a formula in its arguments."""

    category = "function"

    arguments: ClassVar[tuple[str, ...]]
    formula: ClassVar[str]


class Readout(Plugin):
    """Measures the recordings of one point."""

    category = "readout"

    # What `measure` returns, by name, each with the words that label it in figures and tables.
    numbers: ClassVar[Mapping[str, str]] = {"value": ""}
    arrays: ClassVar[Mapping[str, str]] = {}

    @property
    def held_out(self) -> bool:
        """Whether it measures the folds that hold something out, and not the one that doesn't."""
        return False

    def check(self, recordings: Recordings) -> None:
        """Optional: refuse the stimuli before the run. Nothing has been recorded yet."""

    def measure(self, recordings: Recordings) -> Mapping[str, Any] | float:
        """Return floats for `numbers` and DataArrays for `arrays`; or just the `value`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Animation:
    """A figure that moves: `show(i)` changes what was drawn to frame i."""

    frames: int
    show: Callable[[int], object]


class Figure(Plugin):
    """Draws one panel from the results."""

    category = "figure"

    # If not, it is given the results at one value of each swept key that its settings don't name.
    shows_sweeps: ClassVar[bool] = False

    @classmethod
    def suggest(cls, results: Results) -> Mapping[str, Mapping[str, Any]]:
        """Optional: return settings, by the figure's name, for an experiment that has none."""
        return {}

    def size(self, results: Results) -> tuple[float, float]:
        """Return the width and the height that the panel wants, in inches."""
        return 4.0, 3.2

    def draw(self, canvas: SubFigure, results: Results) -> Animation | None:
        raise NotImplementedError


CATEGORIES: tuple[type[Plugin], ...] = (
    Source,
    Layer,
    Weights,
    Rule,
    Bound,
    Function,
    Readout,
    Figure,
)
