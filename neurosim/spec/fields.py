"""The base of all specs, and the types of their fields."""

from __future__ import annotations

import ast
import inspect
import math
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from neurosim.arrays import Shape
from neurosim.equations.parser import MILLISECONDS, NAME, NUMBER
from neurosim.errors import InputError, SettingError, suggest
from neurosim.reading.arrays import ARRAY_SUFFIXES, as_file
from neurosim.spec.limits import MAX_COUNT, MAX_LAYER_AXES, MAX_TITLE_BYTES
from neurosim.spec.origin import Origin
from neurosim.spec.values import Text

_TIME = re.compile(rf"([-+]?{NUMBER})\s*({'|'.join(MILLISECONDS)})")


class Spec(BaseModel):
    """Frozen, checked settings. An unknown key is an error that suggests a known one."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    # A value that is not a mapping is short for `{shorthand: value}`.
    shorthand: ClassVar[str | None] = None

    @classmethod
    def setting_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def arrange(cls, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return the settings under the names of this spec's fields."""
        refuse_unknown(settings, cls.setting_names())
        return settings

    @model_validator(mode="before")
    @classmethod
    def _arranged(cls, value: Any) -> Any:
        if cls.shorthand and not isinstance(value, Mapping | cls):
            value = {cls.shorthand: value}
        return cls.arrange(value) if isinstance(value, Mapping) else value


def meanings(spec: type[Spec]) -> dict[str, str]:
    """Return the docstring under each field. Pydantic would read them all at every start."""
    found = {}
    for base in reversed([base for base in spec.__mro__ if issubclass(base, Spec)]):
        # A class from an interactive prompt has no source.
        with suppress(OSError, TypeError, SyntaxError):
            (definition,) = ast.parse(textwrap.dedent(inspect.getsource(base))).body
            for pair in pairwise(getattr(definition, "body", [])):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = " ".join(text.split())
    return {name: x.description or found.get(name, "") for name, x in spec.model_fields.items()}


def refuse_unknown(settings: Mapping[str, Any], known: list[str]) -> None:
    for key in settings:
        if key not in known:
            hint = suggest(key, known)
            if ":" in key:
                hint = " Put a space after the colon."
            elif settings[key] is None and "Did you" not in hint:
                hint = " Text that holds a comma needs quotes inside { }." + hint
            raise SettingError(key, f'"{key}" is not a setting here.{hint}')


S = TypeVar("S", bound=Spec)


def validate(spec: type[S], origin: Origin) -> S:
    """Check the value at `origin`, and report the first fault in the user's terms."""
    try:
        return spec.model_validate(origin.value)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
    for step in fault["loc"]:
        origin /= step
    context = fault.get("ctx", {})
    setting = next((s for s in reversed(fault["loc"]) if isinstance(s, str) and s != "[key]"), "")
    if fault["type"] != "missing" and not isinstance(origin.value, Mapping):
        # A short form has no key of its own, so name the one that the user wrote.
        setting = origin.key or setting
    cause = context.get("error")
    if isinstance(cause, InputError):
        with origin.blamed():
            raise cause
    if cause is not None:
        raise origin.error(f'"{setting}": {cause}')
    if fault["type"] == "missing":
        raise origin.error(f'"{setting}" is missing.')
    wanted = re.sub(r"^\w+ should ", "", fault["msg"]).split(", unable to")[0].split(", got a")[0]
    wanted = re.sub(r"a valid dictionary.*", "a mapping of keys to values", wanted)
    wanted = wanted.replace("a valid tuple", "a list").replace("a valid string", "text")
    wanted = re.sub(r" after validation.*", "", wanted)
    found = "empty" if fault["input"] is None else f"{fault['input']!r:.60}"
    hint = suggest(str(fault["input"]), re.findall(r"'(.*?)'", context.get("expected", "")))
    hint = hint if "Did you" in hint else ""
    raise origin.error(f'"{setting}" must {wanted}, not {found}.{hint}')


def in_milliseconds(value: Any) -> Any:
    """Turn `10 ms` or `0.02 s` into a number of milliseconds. Other values pass unchanged."""
    if isinstance(value, str) and (match := _TIME.fullmatch(value.strip())):
        return float(match[1]) * MILLISECONDS[match[2]]
    return value


def as_list(value: Any) -> Any:
    """Let one value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def whole_steps(time: float, dt: float, origin: Origin) -> int:
    steps = time / dt
    if not steps < MAX_COUNT:
        raise origin.error(f"{time:g} ms is too many steps of {dt:g} ms.")
    if round(steps) < 1 or not math.isclose(steps, round(steps), rel_tol=1e-9):
        raise origin.error(
            f"{time:g} ms is not a whole number of steps of {dt:g} ms. "
            f"Try {max(round(steps), 1) * dt:g} ms, or another dt."
        )
    return round(steps)


def possible_shape(shape: Shape) -> Shape:
    if len(shape) > MAX_LAYER_AXES:
        raise InputError(f"a shape can have at most {MAX_LAYER_AXES} axes.")
    if math.prod(shape) >= MAX_COUNT:
        raise InputError(f"a shape of {list(shape)} cannot fit in memory.")
    return shape


def is_array(value: Any) -> bool:
    """Say whether a value is a list, or the name of a file of numbers."""
    named = isinstance(value, str) and value.lower().endswith(ARRAY_SUFFIXES)
    return named or isinstance(value, list)


def existing_path(value: Any) -> Path:
    """Return a file's path. Numbers that are written out stand for a file that holds them."""
    if isinstance(value, list):
        return as_file([in_milliseconds(item) for item in value])
    if not isinstance(value, str | Path):
        raise InputError(f"expected the path of a file, not {value!r:.60}.")
    try:
        path = value.as_path() if isinstance(value, Text) else Path(value).expanduser().resolve()
        if path.exists():
            return path
        nearby = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot open {value:.200}: {error}") from None
    hint = suggest(path.name, nearby)
    raise InputError(f"{path} does not exist.{hint if 'Did you' in hint else ''}")


def _name(value: str) -> str:
    if not re.fullmatch(NAME, value):
        raise InputError(f'"{value}" is not a name. Use letters, digits and underscores.')
    return value


def _title(value: str) -> str:
    if not re.fullmatch(r"\w[\w-]*", value):
        raise InputError(f'"{value}" is not a name. Use letters, digits, "_" and "-".')
    if len(value.encode()) > MAX_TITLE_BYTES:
        raise InputError(f'the name "{value:.40}…" is too long.')
    return value


@dataclass(frozen=True)
class Refers:
    """Marks a setting as the name of something, which the core checks before a run."""

    to: Literal["result", "connection", "condition", "dimension"]


def references(spec: Spec) -> Iterator[tuple[str, str, str]]:
    """Yield the setting, the sort of thing and the name of all that a spec refers to."""

    def marks(annotation: Any) -> Iterator[Refers]:
        if isinstance(annotation, Refers):
            yield annotation
        for argument in get_args(annotation):
            yield from marks(argument)

    for name, field in type(spec).model_fields.items():
        value = getattr(spec, name)
        for mark in [m for part in [field.annotation, *field.metadata] for m in marks(part)]:
            for target in value.values() if isinstance(value, dict) else as_list(value):
                yield field.alias or name, mark.to, target


T = TypeVar("T")

# A name that equations can use; and a freer one, for what only files and tables show.
Name = Annotated[str, AfterValidator(_name)]
Title = Annotated[str, AfterValidator(_title)]
Several = Annotated[tuple[T, ...], BeforeValidator(as_list)]
Count = Annotated[int, Field(gt=0, lt=MAX_COUNT)]
Size = Annotated[
    tuple[PositiveInt, ...],
    BeforeValidator(as_list),
    Field(min_length=1),
    AfterValidator(possible_shape),
]
Time = Annotated[float, BeforeValidator(in_milliseconds), Field(gt=0)]
Delay = Annotated[float, BeforeValidator(in_milliseconds), Field(ge=0)]
ExistingPath = Annotated[Path, BeforeValidator(existing_path)]
ResultName = Annotated[str, Refers("result")]
ConnectionName = Annotated[str, Refers("connection")]
ConditionName = Annotated[str, Refers("condition")]
DimensionName = Annotated[str, Refers("dimension")]
