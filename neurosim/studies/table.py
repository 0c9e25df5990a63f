"""The table of a study's points: conditions × seeds × folds × swept values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurosim.resources.sharing import digest
from neurosim.results.stacking import Place, Plain, Table
from neurosim.running.references import check_readouts, conditions_in
from neurosim.running.setup import Setup, set_up
from neurosim.spec.study import NO_FOLD, Point, Study, Variant
from neurosim.spec.sweep import refuse_many_points
from neurosim.stimuli.collection import Stimuli


class Entry(NamedTuple):
    """A point, as little as it takes to name it."""

    condition: str | None
    # Its place along each axis of the sweep.
    swept: Place
    seed: int
    held_out: str | None
    # Which of the stimuli from files it uses, if any.
    source: int | None

    def point(self, variant: Variant) -> Point:
        return Point(variant, self.seed, self.held_out)


@dataclass
class Points:
    study: Study
    # One for each condition, at the sweep's first values.
    setups: Sequence[Setup]
    # The stimuli that workers cannot make for themselves, and the paths that they come from.
    sources: list[Stimuli] = field(default_factory=list)
    source_paths: list[list[Path]] = field(default_factory=list)
    _groups: list[tuple[str | None, Place, Sequence[str], int | None]] = field(default_factory=list)

    def survey(
        self, given: Stimuli | None, preview: bool, progress: Callable[[float], None]
    ) -> None:
        """Set up each condition under all swept values, so that every fault is found now."""
        places = list(product(*(range(len(axis)) for axis in self.study.axes)))
        origin = self.setups[0].point.variant.origin / "seeds"
        refuse_many_points(len(places) * len(self.setups) * len(self.seeds), origin)
        keys: dict[str, int] = {}
        for first, (number, place) in product(self.setups, enumerate(places)):
            setup, condition = first, first.point.variant.condition
            if number:
                variant = self.study.at(condition, place, bare=True)
                with variant.named():
                    setup = set_up(Point(variant, first.point.seed), given, preview=True)
                    check_readouts(setup, conditions_in(self.setups))
            data, source = setup.experiment.data, None
            paths = [x for _, x in data.plugin or () if isinstance(x, Path)]
            if given or paths:
                source = keys.setdefault(
                    "" if given else digest((data.plugin, data.resize)), len(keys)
                )
                if source == len(self.sources):
                    whole = setup if preview or not number else set_up(setup.point, given)
                    self.sources.append(whole.loaded)
                    self.source_paths.append(paths)
            self._groups.append((condition, place, setup.folds, source))
            progress(len(self._groups) / len(places) / len(self.setups))

    @property
    def seeds(self) -> Sequence[int]:
        experiment = self.setups[0].experiment
        return self.study.seeds or range(experiment.seed, experiment.seed + (experiment.seeds or 1))

    def __iter__(self) -> Iterator[Entry]:
        seeds = self.seeds
        for condition, place, folds, source in self._groups:
            for seed, held_out in product(seeds, [None, *folds]):
                yield Entry(condition, place, seed, held_out, source)

    def __len__(self) -> int:
        return len(self.seeds) * sum(1 + len(folds) for _, _, folds, _ in self._groups)

    def table(self) -> Table:
        experiment = self.setups[0].experiment
        ticks: dict[str, Sequence[Any]] = {}
        if conditions := conditions_in(self.setups):
            ticks["condition"] = conditions
        if experiment.seeds:
            ticks["seed"] = self.seeds
        if experiment.folds:
            ticks["fold"] = [NO_FOLD, *dict.fromkeys(x for group in self._groups for x in group[2])]
        coords = {
            key: Plain((axis.name,), np.array(labels), {})
            for axis in self.study.axes
            for key, labels in axis.labels.items()
            if key != axis.name
        }
        return Table(ticks | {axis.name: axis.ticks for axis in self.study.axes}, coords)

    def placed(self, table: Table) -> Iterator[tuple[Entry, Place]]:
        """Yield each point with its place in the table."""
        own = {
            name: table.ticks[name] for name in ("condition", "seed", "fold") if name in table.ticks
        }
        index = {name: {tick: at for at, tick in enumerate(ticks)} for name, ticks in own.items()}
        for entry in self:
            fold = NO_FOLD if entry.held_out is None else entry.held_out
            at = {"condition": entry.condition, "seed": entry.seed, "fold": fold}
            yield entry, (*(index[name][at[name]] for name in own), *entry.swept)

    def key(self, entry: Entry, token: str) -> str:
        """Name a point by its values, and not its place, so that a longer sweep finds it again."""
        swept = sorted(
            (key, label if isinstance(label := labels[index], str) else float(label))
            for axis, index in zip(self.study.axes, entry.swept, strict=True)
            for key, labels in axis.labels.items()
        )
        return digest(repr((token, entry.condition, entry.seed, entry.held_out, swept)))[:32]

    def describe(self, entry: Entry) -> str:
        variant = self.study.at(entry.condition, entry.swept, bare=True)
        return str(entry.point(variant))
