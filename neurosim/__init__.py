"""A plugin-based simulator for rate-based neural circuits that learn.

The names here are the public API, for users and for plugins alike.
"""

from neurosim.api import compare, export, load_stimuli, read, report, run, validate
from neurosim.arrays import Array, Shape, as_picture
from neurosim.circuit.operators import Convolution, Dense, LowRank, OneToOne, Operator, Sparse
from neurosim.errors import (
    InputError,
    NeurosimError,
    NothingToMeasure,
    SettingError,
    SimulationError,
    describe_shape,
    suggest,
)
from neurosim.extending.formula import Formula
from neurosim.extending.hooks import hookimpl, register
from neurosim.extending.kinds import (
    Activity,
    Animation,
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
from neurosim.reading.arrays import read_array, read_arrays, read_matrix
from neurosim.reading.texts import read_text
from neurosim.resources.memory import reserve
from neurosim.resources.sharing import shared
from neurosim.resources.threads import in_parallel
from neurosim.results.collection import Results, over_folds
from neurosim.results.folder import load
from neurosim.results.weights import load_weights
from neurosim.running.flow import Flow
from neurosim.running.recordings import Recordings, per_stimulus, unit_dimensions
from neurosim.simulation import Simulation
from neurosim.spec.fields import (
    ConditionName,
    ConnectionName,
    DimensionName,
    ExistingPath,
    Name,
    ResultName,
    Several,
    Size,
    Time,
)
from neurosim.spec.ranges import Values
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.images import read_images, resize_image, resize_images
from neurosim.stimuli.selection import matching, spaced

__all__ = [
    "Activity",
    "Animation",
    "Array",
    "Bound",
    "ConditionName",
    "ConnectionName",
    "Convolution",
    "Dense",
    "DimensionName",
    "ExistingPath",
    "Figure",
    "Flow",
    "Formula",
    "Function",
    "InputError",
    "Layer",
    "LowRank",
    "Name",
    "NeurosimError",
    "NothingToMeasure",
    "OneToOne",
    "Operator",
    "Plugin",
    "Readout",
    "Recordings",
    "ResultName",
    "Results",
    "Rule",
    "SettingError",
    "Several",
    "Shape",
    "Simulation",
    "SimulationError",
    "Size",
    "Source",
    "Sparse",
    "Stimuli",
    "Time",
    "Values",
    "Weights",
    "as_picture",
    "compare",
    "describe_shape",
    "export",
    "hookimpl",
    "in_parallel",
    "load",
    "load_stimuli",
    "load_weights",
    "matching",
    "over_folds",
    "per_stimulus",
    "read",
    "read_array",
    "read_arrays",
    "read_images",
    "read_matrix",
    "read_text",
    "register",
    "report",
    "reserve",
    "resize_image",
    "resize_images",
    "run",
    "shared",
    "spaced",
    "suggest",
    "unit_dimensions",
    "validate",
]
