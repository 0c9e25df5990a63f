"""Drawing a run's figures and writing its report, from the run folder alone."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from neurosim.errors import NeurosimError, describe_shape
from neurosim.extending.plugin_code import authors_traceback
from neurosim.resources.memory import trimming
from neurosim.resources.profiling import stage
from neurosim.results.collection import Results
from neurosim.results.diagram import Diagram, lay_out
from neurosim.results.drawing import SUFFIXES, draw_figure
from neurosim.results.files import writing
from neurosim.results.folder import load
from neurosim.results.presentation import presentation_of, study_of
from neurosim.results.tables import format_number
from neurosim.spec.document import dump
from neurosim.spec.experiment import FigureSpec
from neurosim.spec.study import Study


@dataclass
class _Picture:
    name: str
    spec: FigureSpec
    source: str = ""
    files: list[str] = field(default_factory=list)
    width: int = 0
    failure: str = ""


@dataclass
class _Circuit:
    conditions: list[str]
    model: dict[str, Any]
    diagram: Diagram


def _picture(name: str, spec: FigureSpec, results: Results, folder: Path) -> _Picture:
    paths = [folder / f"{name}{suffix}" for suffix in SUFFIXES]
    for path in paths:
        path.unlink(missing_ok=True)
    try:
        with stage(f"figure {name}"):
            inches = draw_figure(spec, results, folder, name)
    except Exception as error:
        # The other figures and the report are still worth having.
        cause = str(error) if isinstance(error, NeurosimError) else "\n" + authors_traceback(error)
        return _Picture(name, spec, failure=cause)
    made = {path.suffix[1:]: path for path in paths if path.exists()}
    kind = "gif" if "gif" in made else "png"
    source = f"data:image/{kind};base64,{base64.b64encode(made[kind].read_bytes()).decode()}"
    return _Picture(name, spec, source, [path.name for path in made.values()], round(100 * inches))


def _as_written(written: Any, filled: Any) -> Any:
    """Keep each `$name`, unless it stands for a whole mapping."""
    if isinstance(written, dict):
        return {key: _as_written(item, filled[key]) for key, item in written.items()}
    return filled if isinstance(filled, dict) else written


def _circuits(study: Study, results: Results) -> list[_Circuit]:
    """Return each distinct circuit once, with the conditions that use it."""
    circuits: dict[str, _Circuit] = {}
    for variant, shapes in zip(study.variants, results.about["shapes"], strict=True):
        written = _file_names(_as_written(variant.tree["model"], variant.origin.value["model"]))
        key = json.dumps([written["layers"], written.get("connections")])
        if key not in circuits:
            circuits[key] = _Circuit([], written, lay_out(variant.origin.value["model"], shapes))
        circuits[key].conditions += filter(None, [variant.condition])
    return list(circuits.values())


def _parameters(study: Study, results: Results) -> dict[str, list[str]]:
    """Return each parameter's value under each condition, after any calibration."""
    table: dict[str, list[str]] = {}
    for column, variant in enumerate(study.variants):
        for name, value in variant.origin.value["model"]["parameters"].items():
            if name in study.swept_keys:
                value = "swept"
            elif isinstance(value, int | float):
                array = results[f"parameters/{name}"]
                if variant.condition:
                    array = array.reindex(condition=[variant.condition])
                value = f"{float(array.mean()):.4g}"
                if results.swept and array.min() < array.max():
                    value = f"{float(array.min()):.4g} to {float(array.max()):.4g}"
            value = _settings(_file_names(value))
            table.setdefault(name, [""] * len(study.variants))[column] = str(value)
    return table


def _work(study: Study, results: Results) -> list[tuple[list[str], str, Any]]:
    """Return each distinct division of labour, with its conditions and its engine."""
    found: dict[str, tuple[list[str], str, Any]] = {}
    for variant, phases in zip(study.variants, results.about["work"], strict=True):
        engine = variant.origin.value.get("engine", "native")
        entry = found.setdefault(json.dumps([engine, phases]), ([], engine, phases))
        entry[0].extend(filter(None, [variant.condition]))
    return list(found.values())


def _settings(value: Any) -> str:
    if isinstance(value, dict):
        shown = {k: v for k, v in value.items() if k not in ("kind", "equations") and v is not None}
        rest = ", ".join(f"{key}: {_settings(item)}" for key, item in shown.items())
        return " ".join(filter(None, [str(value.get("kind") or ""), rest and f"({rest})"]))
    return f"[{', '.join(map(_settings, value))}]" if isinstance(value, list) else str(value)


def _file_names(value: Any) -> Any:
    """A report is for sending on, so it does not say where on this machine the files are."""
    if isinstance(value, dict):
        return {key: _file_names(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_file_names(item) for item in value]
    return (
        f"…/{Path(value).name}" if isinstance(value, str) and Path(value).is_absolute() else value
    )


@stage("report")
def write_report(results: Results, folder: Path) -> Path:
    """Draw the figures and write the report. If a figure fails, raise once the rest is done."""
    import jinja2

    study = study_of(results, (folder / "experiment.yaml").resolve())
    presentation = presentation_of(study, results)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("neurosim.results", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=format_number, shape=describe_shape, settings=_settings)
    with writing(folder), trimming():
        (folder / "figures").mkdir(exist_ok=True)
        pictures = [
            _picture(n, s, results, folder / "figures") for n, s in presentation.figures.items()
        ]
        page = environment.get_template("report.html").render(
            presentation=presentation,
            results=results,
            about=results.about,
            experiment=dump(_file_names(study.tree)),
            pictures=pictures,
            circuits=_circuits(study, results),
            conditions=[variant.condition or "value" for variant in study.variants],
            work=_work(study, results),
            parameters=_parameters(study, results),
        )
        (folder / "report.html").write_text(page, "utf-8", "backslashreplace")
    places = {
        name: (study.variants[0].origin / "figures" / name).where for name in presentation.figures
    }
    if failures := [
        f'{places[p.name]}: figure "{p.name}" failed: {p.failure}' for p in pictures if p.failure
    ]:
        raise NeurosimError(
            f"{'; '.join(failures)} The numbers are saved in {folder}. Mend the figure in its "
            f"experiment.yaml, then redraw with: neurosim report {folder}"
        )
    return folder / "report.html"


def figure_files(folder: Path) -> list[Path]:
    """Return the figures of the run in a folder, and no file that the user has put there."""
    try:
        results = load(folder)
        names = presentation_of(study_of(results), results).figures
    except NeurosimError:
        return []
    return [folder / "figures" / f"{name}{suffix}" for name in names for suffix in SUFFIXES]
