"""An experiment's words and figures: its own or, if it names no figures, suggested ones."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from neurosim.extending.hooks import registry
from neurosim.extending.kinds import Figure
from neurosim.results.collection import Results, first_finished
from neurosim.spec.document import parse_mapping
from neurosim.spec.experiment import Presentation
from neurosim.spec.fields import validate
from neurosim.spec.limits import MAX_TITLE_BYTES
from neurosim.spec.loading import load_study
from neurosim.spec.origin import Origin
from neurosim.spec.study import Study
from neurosim.spec.values import Tree, adopt

MAX_SUGGESTIONS = 12


def _as_title(name: str) -> str:
    return re.sub(r"\W+", "-", name).encode()[:MAX_TITLE_BYTES].decode(errors="ignore")


def _suggested(results: Results, plugins: list[type[Figure]]) -> dict[str, Any]:
    plain = results.at(first_finished(results))
    found = {
        _as_title(name): {"kind": plugin.kind, **settings}
        for plugin in plugins
        for name, settings in plugin.suggest(results if plugin.shows_sweeps else plain).items()
    }
    at = ", ".join(f"{key} = {value}" for key, value in first_finished(results).items())
    for settings in found.values() if at and not all(x.shows_sweeps for x in plugins) else ():
        settings["caption"] = f"{settings.get('caption', '')} At {at}."
    # In the order of the results, since that is the order of the experiment.
    order = {name: index for index, name in enumerate(results)}
    names = sorted(found, key=lambda name: order.get(str(found[name].get("of")), len(order)))
    return {name: found[name] for name in names[:MAX_SUGGESTIONS]}


def study_of(results: Results, source: Path | str = "the experiment") -> Study:
    """Written out, an experiment may be longer than a file may be, so this reads no file."""
    return load_study(parse_mapping(results.experiment, source))


def presentation_of(study: Study, results: Results) -> Presentation:
    """Check only the words and figures, so that a report needs none of the run's input files."""
    document = study.variants[0].origin.value
    part = Tree(document.where)
    for key in document.keys() & Presentation.model_fields.keys():
        part.put(key, document[key], document.places[key])
    own = validate(Presentation, Origin(part, part.where))
    panels = [panel for figure in own.figures.values() for panel in figure.panels]
    plugins = registry().kinds(Figure)
    # A sweep from the command line deserves figures too, unless none at all are wanted.
    unswept = own.figures or "figures" not in part
    figures = {}
    if results.swept and unswept and not any(panel.plugin.shows_sweeps for panel in panels):
        figures = _suggested(results, [plugin for plugin in plugins if plugin.shows_sweeps])
    if "figures" not in part:
        figures |= _suggested(results, [plugin for plugin in plugins if not plugin.shows_sweeps])
    more = validate(Presentation, Origin(adopt({"figures": figures}, part.where), part.where))
    return own.model_copy(update={"figures": more.figures | own.figures})
