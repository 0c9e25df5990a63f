"""Showing results in a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from neurosim.errors import suggest
from neurosim.results.collection import MissingResult, Results
from neurosim.results.drawing import as_png, compose
from neurosim.results.presentation import presentation_of, study_of
from neurosim.results.tables import format_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Figures(Mapping[str, "Figure"]):
    """A run's figures by name. Each is drawn when it is asked for."""

    def __init__(self, results: Results) -> None:
        self._results, self._specs = results, presentation_of(study_of(results), results).figures

    def __getitem__(self, name: str) -> Figure:
        if name not in self._specs:
            raise MissingResult(f'there is no figure "{name}".{suggest(name, self._specs)}')
        figure = compose(self._specs[name], self._results)[0]
        # So that it shows even where pyplot has never been imported.
        vars(figure)["_repr_png_"] = partial(as_png, figure)
        return figure

    def __iter__(self) -> Iterator[str]:
        return iter(self._specs)

    def __len__(self) -> int:
        return len(self._specs)

    def __repr__(self) -> str:
        return f"<figures: {', '.join(self)}>"


def _table(header: Iterable[str], rows: list[list[str]]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        inner = "".join(f'<{tag} style="text-align: left">{escape(x)}</{tag}>' for x in cells)
        return f"<tr>{inner}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table>{line('th', header)}{body}</table>" if rows else ""


def as_html(results: Results) -> str:
    numbers = [
        [x.name, format_number(x.value) + f" ± {x.spread or 0:.2g}" * bool(x.spread), x.label]
        for x in results.headlines
    ]
    claims = [["holds" if x.holds else "FAILS", x.that, x.says] for x in results.claims]
    arrays = [
        [name, ", ".join(f"{axis}: {size}" for axis, size in array.sizes.items())]
        for name, array in results.items()
        if array.dims and not name.startswith("parameters/")
    ]
    return "".join(
        [
            f"<p><strong>Results of {escape(results.about['name'])}</strong></p>",
            _table(["Result", "Value", ""], numbers),
            _table(["Claim", "", ""], claims),
            _table(["Array", "Dimensions"], arrays),
            _table(["Note"], [[note] for note in results.notes]),
            _table(["In .figures"], [[name] for name in results.figures]),
        ]
    )
