"""`neurosim new`: a plugin package, or a copy of a shipped experiment, to edit."""

from __future__ import annotations

import keyword
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from neurosim.errors import InputError, Location
from neurosim.extending.hooks import registry
from neurosim.reading.texts import read_text
from neurosim.results.claiming import fresh
from neurosim.results.files import writing
from neurosim.spec.document import read
from neurosim.spec.parts import conditions_of, find_file
from neurosim.spec.values import Text

# Where each template goes in the package.
_PLUGIN = {
    "pyproject.txt": "pyproject.toml",
    "readme.txt": "README.md",
    "rules.txt": "src/$module/__init__.py",
    "experiment.txt": "src/$module/experiments/$name.yaml",
    "tests.txt": "tests/test_$module.py",
}


def _folder(name: str) -> Path:
    if len(name) > 100 or not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(f'"{name}" cannot be a name. Use up to 100 letters, digits, - and _.')
    return Path(name)


def _write(folder: Path, files: dict[str, str]) -> None:
    with fresh(folder), writing(folder):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")


def new_plugin(name: str) -> Path:
    folder, module = _folder(name), name.lower().replace("-", "_")
    taken = {*(plugin.kind for plugin in registry().classes()), *registry().shipped("experiments")}
    if keyword.iskeyword(module) or find_spec(module) or {name, module} & taken:
        raise InputError(
            f'"{name}" is taken by a module, a plugin or an experiment. Choose another.'
        )
    words = {"name": name, "module": module, "Class": module.title().replace("_", "") + "Rule"}
    templates = Path(__file__).with_name("templates")
    files = {
        Template(target).substitute(words): Template(read_text(templates / source)).substitute(
            words
        )
        for source, target in _PLUGIN.items()
    }
    _write(folder, files)
    return folder


def new_experiment(name: str, shipped: str) -> Path:
    """Copy the text, so that its comments stay, and point it at copies of its models."""
    folder, source = _folder(name), find_file(Text.at(shipped, Location("--from")), "experiments")
    tree, lines, files = read(source), read_text(source).splitlines(keepends=True), {}
    for holder in [tree, *conditions_of(tree).values()]:
        if isinstance(model := holder.get("model"), Text) and model.where.line:
            path = find_file(model, "models")
            files[copy := f"models/{path.name}"] = read_text(path)
            index = model.where.line - 1
            lines[index] = re.sub(
                rf"(model:\s*['\"]?){re.escape(model)}", rf"\g<1>{copy}", lines[index]
            )
    _write(folder, files | {f"{name}.yaml": "".join(lines)})
    return folder / f"{name}.yaml"
