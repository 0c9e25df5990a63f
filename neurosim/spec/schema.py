"""The JSON Schema of experiments and models, for editors, from the specs and plugins themselves."""

from __future__ import annotations

import inspect
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BeforeValidator

from neurosim.extending.hooks import registry
from neurosim.spec.experiment import Experiment, FigureSpec, Panel
from neurosim.spec.fields import Spec, meanings
from neurosim.spec.model import Model, WeightsSpec
from neurosim.spec.slots import Slot

Schema = dict[str, Any]

# Any setting may be `$name`, arithmetic, or a time with its unit.
_COMPUTED = {"type": "string", "pattern": r"\$|^[-+.0-9eE]+ ?m?s$"}
_TYPES = {bool: "boolean", int: "integer", float: "number"}


class _Writer:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}

    def value(self, annotation: Any) -> Schema:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return self.value(arguments[0])
        if origin in (Union, UnionType):
            return {"anyOf": [self.value(argument) for argument in arguments]}
        if origin is Literal:
            return {"anyOf": [{"enum": list(arguments)}, _COMPUTED, {"type": "boolean"}]}
        if origin in (tuple, list):
            item = self.value(arguments[0]) if arguments[1:] in ((), (...,)) else {}
            return {"anyOf": [item, {"type": "array", "items": item}, _COMPUTED]}
        if origin is dict:
            return {"additionalProperties": {"anyOf": [self.value(arguments[1]), {"type": "null"}]}}
        if annotation in _TYPES:
            return {"anyOf": [{"type": _TYPES[annotation]}, _COMPUTED]}
        if inspect.isclass(annotation) and issubclass(annotation, Spec):
            return self.reference(annotation)
        return {"type": "null"} if annotation is type(None) else {}

    def settings(self, spec: type[Spec]) -> Schema:
        found, described = {}, meanings(spec)
        for name, field in spec.model_fields.items():
            own = self.value(field.annotation)
            # Such a field may take words of its own.
            if any(isinstance(x, BeforeValidator) for x in field.metadata):
                own = {"anyOf": [own, {"type": "string"}]}
            if isinstance(field.default, str | int | float):
                own = own | {"default": field.default}
            found[field.alias or name] = own | (
                {"description": described[name]} if described[name] else {}
            )
        found.pop("plugin", None)
        return found

    def slot(self, spec: type[Slot], more: Schema) -> Schema:
        """The kind decides which other keys there may be."""
        own, plugins = self.settings(spec) | more, registry().kinds(spec.base)
        kinds = {"enum": [*spec.own_kinds, *(plugin.kind for plugin in plugins)]}
        own["kind"] = {"anyOf": [kinds, _COMPUTED]}
        cases, loose = [], dict(own)
        for plugin in plugins:
            allowed: Schema = {k: {} for k in own if k != "of" or spec is not WeightsSpec}
            allowed |= self.settings(plugin)
            then = {
                "properties": allowed,
                "additionalProperties": False,
                "description": plugin.__doc__ or "",
            }
            cases.append(
                {
                    "if": {"properties": {"kind": {"const": plugin.kind}}, "required": ["kind"]},
                    "then": then,
                }
            )
            loose |= self.settings(plugin) if plugin.kind in spec.implied.values() else {}
        plain = {"properties": loose, "additionalProperties": False}
        cases.append({"if": {"required": ["kind"]}, "else": plain})
        return {"properties": own, "allOf": cases}

    def reference(self, spec: type[Spec]) -> Schema:
        if (name := spec.__name__) not in self.definitions:
            self.definitions[name] = {}
            own = self.settings(spec)
            body = (
                self.slot(spec, {})
                if issubclass(spec, Slot)
                else {"properties": own, "additionalProperties": False}
            )
            if spec is FigureSpec:
                alone = self.slot(Panel, {key: own[key] for key in ("caption", "paper")})
                body = {"if": {"required": ["panels"]}, "then": body, "else": alone}
            forms: list[Schema] = [{"type": "object", **body}, _COMPUTED]
            if spec.shorthand or spec is Model:
                known: Any = body.get("properties", own)
                short = known.get(spec.shorthand, {})
                forms.append({"allOf": [short, {"not": {"type": "object"}}]})
            self.definitions[name] = {"anyOf": forms}
        return {"$ref": f"#/definitions/{name}"}


def json_schema() -> Schema:
    writer = _Writer()
    changes = {"type": ["object", "null"]}
    keys = writer.settings(Experiment) | {
        "parameters": changes,
        "conditions": {"additionalProperties": changes},
        "sweep": changes,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A neurosim experiment, or a model",
        "if": {"required": ["layers"]},
        "then": writer.reference(Model),
        "else": {"properties": keys, "additionalProperties": False},
        "definitions": writer.definitions,
    }
