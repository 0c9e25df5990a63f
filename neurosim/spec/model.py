"""The spec of a circuit: parameters, layers, connections and rules."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, InstanceOf, model_validator

from neurosim.arrays import Shape
from neurosim.errors import InputError, SettingError
from neurosim.extending.kinds import Bound, Layer, Rule, Weights
from neurosim.spec.fields import (
    Delay,
    ExistingPath,
    Name,
    Several,
    Spec,
    Time,
    as_list,
    existing_path,
    is_array,
    possible_shape,
    refuse_unknown,
)
from neurosim.spec.limits import MAX_LAYERS
from neurosim.spec.slots import Slot


def _start(value: Any) -> Any:
    if is_array(value):
        return existing_path(value)
    if not isinstance(value, str | int | float):
        raise InputError("an initial value is a number, an expression, a list or a file.")
    return str(value if isinstance(value, str) else float(value))


def _shape(value: Any) -> Shape | str | None:
    if value is None or isinstance(value, str):
        return value
    sizes = as_list(value)
    if not sizes or not all(type(n) in (int, float) and n >= 1 and n % 1 == 0 for n in sizes):
        raise InputError(
            f'"shape" must be a whole number above 0, a list of them or a layer, not {value}.'
        )
    return possible_shape(tuple(map(int, sizes)))


def _lines(value: Any) -> Any:
    is_lines = isinstance(value, list) and all(isinstance(line, str) for line in value)
    return "\n".join(value) if is_lines else value


Initial = dict[Name, Annotated[str | ExistingPath, BeforeValidator(_start)]]
Method = Literal["euler", "exponential_euler", "rk4"]
Equations = Annotated[str | None, BeforeValidator(_lines)]


class WeightsSpec(Slot):
    base = Weights
    shorthand = "kind"
    own_kinds: ClassVar[tuple[str, ...]] = ("same", "transpose")
    implied: ClassVar[Mapping[str, str]] = {"file": "dense", "values": "dense"}

    plugin: InstanceOf[Weights] | None = None
    of: str | None = None

    @classmethod
    def setting_names(cls) -> list[str]:
        return ["kind"]

    @classmethod
    def arrange(cls, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        if settings.get("kind") not in cls.own_kinds:
            if not (settings.get("kind") or settings.keys() & cls.implied.keys()):
                raise InputError('"kind" is missing. `neurosim list` shows the choices.')
            return super().arrange(settings)
        refuse_unknown(settings, ["kind", "of"])
        if not settings.get("of"):
            raise InputError('these weights need the connection that they are "of".')
        return settings


class RuleSpec(Slot):
    base = Rule
    shorthand = "kind"

    plugin: InstanceOf[Rule] | None = None
    equations: Equations = None
    every: Literal["step", "stimulus"] | None = None
    initial: Initial = Field(default_factory=dict)
    of: str | None = None

    @property
    def text(self) -> str | None:
        """The equations, whether the YAML or the plugin gives them."""
        return self.plugin.equations if self.plugin else self.equations

    @property
    def form(self) -> Literal["equations", "update", "fit"]:
        if self.plugin is None or self.text:
            return "equations"
        return "fit" if self.plugin.defines("fit") else "update"

    @property
    def each_step(self) -> bool:
        return (self.every or (self.plugin or Rule).every) == "step"

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.plugin is None) == (self.equations is None):
            raise InputError('a rule has either a "kind" or "equations".')
        if self.plugin and (slip := self.plugin.slip()):
            raise InputError(f'the rule "{self.kind}" {slip}.')
        if self.of and self.form != "fit":
            raise SettingError("of", '"of" is for fitted rules; this one learns step by step.')
        if self.every and self.form == "fit":
            raise SettingError("every", 'a fitted rule applies once, so it takes no "every".')
        if self.initial and self.form == "fit":
            raise SettingError("initial", 'a fitted rule takes no "initial" values.')
        return self


class BoundSpec(Slot):
    base = Bound
    shorthand = "kind"

    plugin: InstanceOf[Bound]

    @classmethod
    def arrange(cls, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        if not isinstance(settings.get("kind"), str):
            raise InputError("each of the bounds has a kind, as in {kind: clip, low: 0, high: 1}.")
        return super().arrange(settings)


class LayerSpec(Slot):
    base = Layer
    own_kinds: ClassVar[tuple[str, ...]] = ("input",)

    plugin: InstanceOf[Layer] | None = None
    shape: Annotated[Shape | str | None, BeforeValidator(_shape)] = None
    source: str | None = Field(None, alias="from")
    equations: Equations = None
    method: Method | None = None
    frame: Time | None = None
    initial: Initial = Field(default_factory=dict)
    rule: RuleSpec | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.kind is None and not self.equations:
            raise InputError('needs "equations", or a "kind" such as "input".')
        if self.kind is None and not (self.shape or self.source):
            raise InputError('needs a "shape", or a layer that it is fed "from".')
        if self.plugin and not self.source:
            raise InputError('needs a layer that it is fed "from".')
        if self.frame and self.kind != "input":
            raise SettingError("frame", 'only a layer of kind "input" shows frames.')
        if self.kind:
            spare = {"equations": self.equations, "initial": self.initial, "rule": self.rule}
            spare_too = {"shape": self.shape} if self.plugin else {"from": self.source}
            for key, value in {**spare, **spare_too}.items():
                if value:
                    raise SettingError(key, f'a layer of kind "{self.kind}" takes no "{key}".')
        return self


class ConnectionSpec(Spec):
    source: str = Field(alias="from")
    to: str
    weights: WeightsSpec | None = None
    delay: Delay = 0
    rule: RuleSpec | None = None
    bounds: Several[BoundSpec] = ()

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if self.bounds and not self.rule:
            raise SettingError("bounds", '"bounds" apply after a "rule", and there is none.')
        if self.rule and self.weights and self.weights.of:
            raise SettingError(
                "rule", f'its weights follow "{self.weights.of}"; give that the rule.'
            )
        if not self.weights and not (self.rule and self.rule.form == "fit"):
            raise InputError('needs "weights", such as {kind: zeros}, or a rule that fits them.')
        return self


class Model(Spec):
    description: str = ""
    parameters: dict[Name, Any] = Field(default_factory=dict)
    require: Several[str] = ()
    layers: dict[Name, LayerSpec] = Field(min_length=1)
    connections: dict[Name, ConnectionSpec] = Field(default_factory=dict)

    @classmethod
    def arrange(cls, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        if isinstance(layers := settings.get("layers"), Mapping) and len(layers) > MAX_LAYERS:
            raise SettingError("layers", f"a model can have at most {MAX_LAYERS} layers.")
        return super().arrange(settings)
