"""Values whose operators write LLVM instructions. Python's numbers take the type that they meet."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any

# Sums are several times slower without these two flags, and the others drop the checks for NaN.
FLAGS = "reassoc contract"
_BYTES = {"i1": 1, "i32": 4, "i64": 8, "float": 4, "double": 8}


@dataclass(frozen=True)
class Type:
    element: str
    lanes: int = 0
    is_pointer: bool = False

    def __str__(self) -> str:
        if self.is_pointer:
            return "ptr"
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element

    @property
    def pointer(self) -> Type:
        return Type(self.element, self.lanes, is_pointer=True)

    @property
    def target(self) -> Type:
        return Type(self.element, self.lanes)

    @property
    def is_real(self) -> bool:
        return self.element in ("float", "double")

    @property
    def itemsize(self) -> int:
        return _BYTES[self.element]

    def __call__(self, value: Any) -> Any:
        """Return a value as this type. A whole number is also an address."""
        if not isinstance(value, Value):
            return self._constant(value)
        given = value.type
        if given == self or (given.is_pointer and self.is_pointer):
            return Value(self, value.name)
        if self.lanes and not (given.lanes or self.is_pointer):
            first = emit(self, f"insertelement {self} poison, {Type(self.element)(value)}, i64 0")
            every = Type("i32", self.lanes)(0)
            return emit(self, f"shufflevector {first}, {self} poison, {every}")
        if self == TRUTH:
            return (WHOLE(value) if given.is_pointer else value) != 0
        if self.is_pointer or given.is_pointer:
            verb = "inttoptr" if self.is_pointer else "ptrtoint"
        elif given.is_real and not self.is_real:
            raise TypeError(f"a {given} would lose its fraction as a {self}")
        elif given.is_real:
            verb = "fpext" if self.itemsize > given.itemsize else "fptrunc"
        elif self.is_real:
            verb = "uitofp" if given.element == "i1" else "sitofp"
        else:
            verb = "trunc" if self.itemsize < given.itemsize else "zext"
        return emit(self, f"{verb} {value} to {self}")

    def _constant(self, number: float) -> Value:
        if self.is_real:
            number = ctypes.c_float(number).value if self.element == "float" else number
            text = "0x" + struct.pack(">d", number).hex()
        else:
            text = str(int(bool(number)) if self.element == "i1" else ctypes.c_int64(number).value)  # type: ignore[arg-type]
        return Value(self, f"splat ({self.element} {text})" if self.lanes else text)


TRUTH, WHOLE, SINGLE, DOUBLE = map(Type, ("i1", "i64", "float", "double"))


@dataclass
class Listing:
    """The instructions of one routine, so far."""

    variables: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    # Declarations and metadata, in the order of their first use.
    outside: dict[str, None] = field(default_factory=dict)
    numbers: count[int] = field(default_factory=count)
    block: str = "start"
    # What to say of each load and store, in a loop whose turns are independent.
    access: str = ""


listing: ContextVar[Listing] = ContextVar("listing")


def write(instruction: str) -> None:
    listing.get().lines.append(instruction)


def emit(kind: Type, instruction: str) -> Any:
    name = f"%v{next(listing.get().numbers)}"
    write(f"{name} = {instruction}")
    return Value(kind, name)


def local(kind: Type, length: int = 1) -> Any:
    """Return a pointer to room on the stack. With constant indices it ends up in registers."""
    name = f"%v{next(listing.get().numbers)}"
    listing.get().variables.append(f"{name} = alloca [{length} x {kind}], align 64")
    return Value(kind.pointer, name)


def common_type(*operands: Any) -> Type:
    kinds = [x.type for x in operands if isinstance(x, Value)]
    if not any(kind.is_real for kind in kinds):
        kinds += [
            DOUBLE if isinstance(x, float) else TRUTH if isinstance(x, bool) else WHOLE
            for x in operands
            if not isinstance(x, Value)
        ]
    widest = max(kinds, key=lambda kind: (kind.is_real, kind.itemsize))
    return Type(widest.element, max(kind.lanes for kind in kinds), widest.is_pointer)


def alike(*operands: Any) -> list[Any]:
    return list(map(common_type(*operands), operands))


def _operator(on_wholes: str, on_reals: str = "", swapped: bool = False) -> Callable[..., Any]:
    def operate(self: Value, other: Any) -> Any:
        if self.type.is_pointer:
            steps = WHOLE({"add": other, "sub": 0 - other}[on_wholes])
            return emit(self.type, f"getelementptr inbounds {self.type.target}, {self}, {steps}")
        a, b = alike(other, self) if swapped else alike(self, other)
        verb = on_reals if a.type.is_real else on_wholes
        if not verb:
            raise TypeError(f"{on_wholes or on_reals} does not apply to a {a.type}")
        kind = Type("i1", a.type.lanes) if "cmp" in verb else a.type
        return emit(kind, f"{verb} {a}, {b.name}")

    return operate


def _both_ways(on_wholes: str, on_reals: str = "") -> list[Callable[..., Any]]:
    on_reals = on_reals and f"{on_reals} {FLAGS}"
    return [_operator(on_wholes, on_reals, swapped) for swapped in (False, True)]


class Value:
    """Unlike Python's, `//`, `%` and `>>` are for whole numbers that are not negative."""

    def __init__(self, kind: Type, name: str) -> None:
        self.type, self.name = kind, name

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("only a `compiled` function can branch on a value")

    __add__, __radd__ = _both_ways("add", "fadd")
    __sub__, __rsub__ = _both_ways("sub", "fsub")
    __mul__, __rmul__ = _both_ways("mul", "fmul")
    __truediv__, __rtruediv__ = _both_ways("", "fdiv")
    __floordiv__, __rfloordiv__ = _both_ways("sdiv")
    __mod__, __rmod__ = _both_ways("srem")
    __and__, __rand__ = _both_ways("and")
    __or__, __ror__ = _both_ways("or")
    __xor__, __lshift__, __rshift__ = map(_operator, ("xor", "shl", "lshr"))
    __lt__, __le__, __gt__, __ge__ = (
        _operator(f"icmp s{x}", f"fcmp o{x}") for x in ("lt", "le", "gt", "ge")
    )
    __eq__, __ne__ = _operator("icmp eq", "fcmp oeq"), _operator("icmp ne", "fcmp une")

    def __neg__(self) -> Any:
        return emit(self.type, f"fneg {self}") if self.type.is_real else 0 - self

    def __abs__(self) -> Any:
        return intrinsic("fabs", self)

    def __getitem__(self, index: Any) -> Any:
        kind = self.type.target
        value = emit(kind, f"load {kind}, {self._place(index)}")
        return WHOLE(value) if kind.element == "i32" else value

    def __setitem__(self, index: Any, value: Any) -> None:
        write(f"store {self.type.target(value)}, {self._place(index)}")

    def _place(self, index: Any) -> str:
        return f"{self + index}, align {self.type.itemsize}{listing.get().access}"


def external(name: str, result: Type | None, *arguments: Value) -> Any:
    """Call a function of LLVM's or of the C library's."""
    kinds = ", ".join(str(argument.type) for argument in arguments)
    listing.get().outside[f"declare {result or 'void'} @{name}({kinds})"] = None
    instruction = f"call {result or 'void'} @{name}({', '.join(map(str, arguments))})"
    return emit(result, instruction) if result else write(instruction)


def intrinsic(name: str, *arguments: Any) -> Any:
    """Call one of LLVM's functions whose arguments and result are all of one type."""
    kind = common_type(*arguments)
    suffix = (f"v{kind.lanes}" if kind.lanes else "") + "if"[kind.is_real] + str(8 * kind.itemsize)
    return external(f"llvm.{name}.{suffix}", kind, *map(kind, arguments))
