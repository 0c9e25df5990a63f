"""What there is to know of each plugin: for `list`, for `describe` and for the reference."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass

from neurosim.extending.formula import Formula
from neurosim.extending.hooks import registry
from neurosim.extending.kinds import CATEGORIES, Plugin, Readout
from neurosim.extending.plugin_code import origin_of
from neurosim.spec.fields import meanings

_BORROWED = [["of", "required", "The other connection."]]


@dataclass(frozen=True)
class Entry:
    kind: str
    category: str
    origin: str
    description: str
    formula: str
    # Each a name, a default or a form, and a meaning.
    settings: list[list[str]]
    outputs: list[list[str]]

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]


# The kinds that the core handles by itself.
_OWN = [
    Entry(
        "input",
        "layer",
        "neurosim",
        "Shows the stimulus as its `rate`.",
        "",
        [["frame", "null", "For movies, how long a frame lasts."]],
        [],
    ),
    Entry(
        "same",
        "weights",
        "neurosim",
        "Another connection's weights, as they learn.",
        "",
        _BORROWED,
        [],
    ),
    Entry(
        "transpose",
        "weights",
        "neurosim",
        "The transpose of another connection's weights, as they learn.",
        "",
        _BORROWED,
        [],
    ),
]


def _entry(plugin: type[Plugin], detailed: bool) -> Entry:
    settings, outputs = [], []
    for name, meaning in meanings(plugin).items() if detailed else ():
        field = plugin.model_fields[name]
        value = field.get_default(call_default_factory=True)
        default = str(value) if isinstance(value, Formula) else json.dumps(value, default=str)
        settings.append(
            [field.alias or name, "required" if field.is_required() else default, meaning]
        )
    if issubclass(plugin, Readout):
        for form, labels in (("number", plugin.numbers), ("array", plugin.arrays)):
            outputs += [[name, form, label] for name, label in labels.items()]
    # Equations may be a property, which needs the settings.
    holder = (
        plugin
        if any(x.is_required() for x in plugin.model_fields.values())
        else plugin.model_construct()
    )
    formula = getattr(holder, "equations", None) or getattr(holder, "formula", None)
    return Entry(
        plugin.kind,
        plugin.category,
        origin_of(plugin),
        inspect.cleandoc(plugin.__doc__ or ""),
        inspect.cleandoc(formula) if isinstance(formula, str) else "",
        settings,
        outputs,
    )


def entries(detailed: Callable[[str], bool] = lambda kind: True) -> list[Entry]:
    """Settings are slow to read, so only the kinds that are `detailed` have theirs."""
    order = [base.category for base in CATEGORIES]
    found = [*_OWN, *(_entry(x, detailed(x.kind)) for x in registry().classes())]
    return sorted(found, key=lambda entry: (order.index(entry.category), entry.kind))


def _table(header: list[str], rows: list[list[str]]) -> str:
    cells = [[f"`{row[0]}`", *(cell.replace("|", "\\|") for cell in row[1:])] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * 3, *cells] if rows)


def reference(shown: list[Entry]) -> str:
    """Return a page of Markdown."""
    parts = ["# Reference", "Every built-in plugin. `neurosim describe` writes this page."]
    for category in dict.fromkeys(entry.category for entry in shown):
        parts.append(f"## {category.capitalize()}")
        for entry in (entry for entry in shown if entry.category == category):
            parts += [f"### `{entry.kind}`", entry.description]
            parts += [entry.formula and f"```\n{entry.formula}\n```"]
            parts += [_table(["Setting", "Default", "Meaning"], entry.settings)]
            parts += [_table(["Gives", "Form", "Meaning"], entry.outputs)]
    return "\n\n".join(filter(None, parts)) + "\n"
