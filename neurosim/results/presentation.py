"""An experiment's words and figures: its own or, if it names no figures, suggested ones."""

from __future__ import annotations

import re
from typing import Any

from neurosim.hooks import registry
from neurosim.kinds import Figure
from neurosim.results.collection import Results
from neurosim.spec.document import Tree, adopt
from neurosim.spec.experiment import Presentation
from neurosim.spec.fields import validate
from neurosim.spec.origin import Origin
from neurosim.spec.study import Study

MAX_SUGGESTIONS = 12


def _suggested(results: Results) -> dict[str, Any]:
    found = {
        re.sub(r"\W+", "-", name)[:100]: {"kind": plugin.kind, **settings}
        for plugin in registry().kinds(Figure)
        for name, settings in plugin.suggest(results).items()
    }
    # In the order of the results, since that is the order of the experiment.
    order = {name: index for index, name in enumerate(results)}
    names = sorted(found, key=lambda name: order.get(str(found[name].get("of")), len(order)))
    return {name: found[name] for name in names[:MAX_SUGGESTIONS]}


def presentation_of(study: Study, results: Results) -> Presentation:
    """Check only the words and figures, so that a report needs none of the run's input files."""
    document = study.variants[0].origin.value
    part = Tree(document.where)
    for key in document.keys() & Presentation.model_fields.keys():
        part.put(key, document[key], document.places[key])
    if "figures" not in part:
        part.put("figures", adopt(_suggested(results), part.where), part.where)
    return validate(Presentation, Origin(part, part.where))
