"""A plugin-based simulator for rate-based neural circuits that learn.

The names here are the public API, for users and for plugins alike.
"""

from neurosim.api import compare, export, load_stimuli, report, run, validate
from neurosim.arrays import Array, Shape, as_picture, read_array, read_arrays
from neurosim.circuit.operators import Dense, LowRank, OneToOne, Operator
from neurosim.errors import (
    InputError,
    NeurosimError,
    NothingToMeasure,
    SettingError,
    SimulationError,
    describe_shape,
    suggest,
)
from neurosim.hooks import hookimpl, register
from neurosim.kinds import (
    Activity,
    Animation,
    Figure,
    Function,
    Layer,
    Plugin,
    Readout,
    Rule,
    Source,
    Weights,
)
from neurosim.results.collection import Results, over_folds
from neurosim.results.folder import load
from neurosim.running.recordings import Recordings, per_stimulus, unit_dimensions
from neurosim.sharing import shared
from neurosim.spec.document import read_text
from neurosim.spec.fields import (
    ConditionName,
    ConnectionName,
    ExistingPath,
    Name,
    ResultName,
    Several,
    Size,
    Time,
)
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.preparation import resize_image
from neurosim.threads import in_parallel

__all__ = [
    "Activity",
    "Animation",
    "Array",
    "ConditionName",
    "ConnectionName",
    "Dense",
    "ExistingPath",
    "Figure",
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
    "SimulationError",
    "Size",
    "Source",
    "Stimuli",
    "Time",
    "Weights",
    "as_picture",
    "compare",
    "describe_shape",
    "export",
    "hookimpl",
    "in_parallel",
    "load",
    "load_stimuli",
    "over_folds",
    "per_stimulus",
    "read_array",
    "read_arrays",
    "read_text",
    "register",
    "report",
    "resize_image",
    "run",
    "shared",
    "suggest",
    "unit_dimensions",
    "validate",
]
