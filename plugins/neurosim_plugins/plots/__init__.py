"""General figures: curves, bars and images of any result."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.plots import charts, pictures, recordings, sweeps


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [
        charts.Bars,
        charts.Curves,
        pictures.FieldMaps,
        pictures.Gallery,
        pictures.Images,
        recordings.Activity,
        recordings.Courses,
        recordings.Matrix,
        recordings.ReceptiveFields,
        sweeps.Sweep,
        sweeps.HeatMap,
    ]
