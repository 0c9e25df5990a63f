"""Translating a function's branches, loops and assignments. Python evaluates its expressions.

A name that is assigned once stands for its value, which may be any Python object. A name that is
assigned again is a variable, and keeps the type of its first value. A test of a constant is settled
at once, and a loop over anything but a `range` or `each` is unrolled.
"""

from __future__ import annotations

import ast
import inspect
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, partial, wraps
from types import CodeType
from typing import Any, TypeVar, cast

from neurosim.compiler.instructions import select
from neurosim.compiler.values import TRUTH, WHOLE, Value, common_type, emit, listing, local, write

F = TypeVar("F", bound=Callable[..., Any])

# Only `each` is vectorised. Unrolling would double the time to compile, and gains nothing.
_SCALAR = '!{!"llvm.loop.vectorize.width", i32 1}'
_ROLLED = '!{!"llvm.loop.unroll.runtime.disable"}, !{!"llvm.loop.interleave.count", i32 1}'


@dataclass(frozen=True)
class _Range:
    bounds: tuple[Any, ...]
    independent: bool = False

    def __iter__(self) -> Iterator[Any]:
        return iter(range(*self.bounds))


def each(*bounds: Any) -> _Range:
    """A range for a loop to vectorise: no turn may read or write what another writes."""
    return _Range(bounds, independent=True)


def unrolled(*bounds: int) -> list[int]:
    return list(range(*bounds))


def _labels(count: int) -> list[str]:
    return [f"b{next(listing.get().numbers)}" for _ in range(count)]


def _jump(to: str, then: str, note: str = "") -> None:
    """End this block, and begin another."""
    write(f"br label %{to}{note}\n{then}:")
    listing.get().block = then


def _fork(test: Any, yes: str, no: str) -> None:
    write(f"br {TRUTH(test)}, label %{yes}, label %{no}\n{yes}:")
    listing.get().block = yes


def _metadata(content: str) -> str:
    name = f"!{next(listing.get().numbers)}"
    listing.get().outside[f"{name} = distinct !{{{content.replace('SELF', name)}}}"] = None
    return name


def _choose(test: Any, first: Callable[[], Any], second: Callable[[], Any]) -> Any:
    if not isinstance(test, Value):
        return first() if test else second()
    yes, no, end = _labels(3)
    _fork(test, yes, no)
    found = []
    for branch, following in ((first, no), (second, end)):
        found.append((branch(), listing.get().block))
        _jump(end, following)
    if found[0][0] is None:
        return None
    kind = common_type(*(value for value, _ in found))
    ways = ", ".join(f"[{kind(value).name}, %{block}]" for value, block in found)
    return emit(kind, f"phi {kind} {ways}")


def _truth(value: Any) -> Any:
    return TRUTH(value) if isinstance(value, Value) else bool(value)


def _pick(test: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    better = test(b, a)
    return select(better, b, a) if isinstance(better, Value) else b if better else a


_BUILT_IN = {
    "range": lambda *bounds: _Range(bounds),
    "min": partial(_pick, operator.lt),
    "max": partial(_pick, operator.gt),
    "_choose": _choose,
    "_truth": _truth,
}


class _Logic(ast.NodeTransformer):
    """Rewrite as calls the operators that Python lets no class define, and spell out `+=`."""

    @staticmethod
    def parsed(template: str, *parts: ast.expr) -> ast.expr:
        return ast.parse(template.format(*map(ast.unparse, parts)), mode="eval").body

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        return self.parsed(
            "_choose({}, lambda: ({}), lambda: ({}))", node.test, node.body, node.orelse
        )

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        ways = (
            "_truth({}), lambda: False"
            if isinstance(node.op, ast.And)
            else "True, lambda: _truth({})"
        )
        result = node.values[0]
        for operand in node.values[1:]:
            result = self.parsed(f"_choose({{}}, lambda: {ways})", result, operand)
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return (
            self.parsed("_truth({}) ^ True", node.operand) if isinstance(node.op, ast.Not) else node
        )

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        old = copy(node.target)
        old.ctx = ast.Load()
        new = ast.copy_location(ast.BinOp(old, node.op, node.value), node)
        return ast.Assign([node.target], new)


class Function:
    """A parsed function. Calling it writes its body into the routine that is being made."""

    def __init__(self, source: str, namespace: Mapping[str, Any]) -> None:
        self.node = cast(ast.FunctionDef, _Logic().visit(ast.parse(source).body[0]))
        self.namespace, self.parameters = namespace, [x.arg for x in self.node.args.args]
        assigned = Counter(self.parameters)
        for node in ast.walk(self.node):
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    names = target.elts if isinstance(target, ast.Tuple) else [target]
                    assigned.update(name.id for name in names if isinstance(name, ast.Name))
        self.variables = {name for name, times in assigned.items() if times > 1}

    def __call__(self, *arguments: Any) -> Any:
        return _Call(self).run(arguments)


class _Call:
    def __init__(self, function: Function) -> None:
        self.function, self.names = function, {**function.namespace, **_BUILT_IN}
        self.places: dict[str, Value] = {}
        # Where `return` goes, and then where `continue` and `break` do in each enclosing loop.
        self.exits: list[Sequence[str]] = [_labels(1)]

    def run(self, arguments: Sequence[Any]) -> Any:
        for name, value in zip(self.function.parameters, arguments, strict=True):
            self.bind(name, value)
        self.block(self.function.node.body)
        _jump(*self.exits[0], *self.exits[0])
        return self.load("return") if "return" in self.places else None

    def load(self, name: str) -> Any:
        kind = self.places[name].type
        return emit(kind, f"load {kind}, ptr {self.places[name].name}")

    def store(self, name: str, value: Any) -> None:
        if name not in self.places:
            kind = common_type(value)
            self.places[name] = Value(kind, local(kind).name)
        write(f"store {self.places[name].type(value)}, ptr {self.places[name].name}")

    def bind(self, name: str, value: Any) -> None:
        if name in self.function.variables:
            self.store(name, value)
        else:
            self.names[name] = value

    def evaluate(self, node: ast.expr) -> Any:
        code, names = _bytecode(node)
        self.names |= {name: self.load(name) for name in names if name in self.places}
        return eval(code, self.names)

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Tuple):
            for part, item in zip(target.elts, value, strict=True):
                self.assign(part, item)
        elif isinstance(target, ast.Subscript):
            self.evaluate(target.value)[self.evaluate(target.slice)] = value
        else:
            self.bind(cast(ast.Name, target).id, value)

    def block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(value):
                self.evaluate(value)
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                for target in targets:
                    self.assign(target, result)
            case ast.If(test, body, otherwise):
                _choose(
                    self.evaluate(test), partial(self.block, body), partial(self.block, otherwise)
                )
            case ast.While(test, body):
                self.loop(
                    lambda: self.evaluate(test), partial(self.block, body), lambda: None, _SCALAR
                )
            case ast.For(target, turns, body):
                self.repeat(target, self.evaluate(turns), body)
            case ast.Continue() | ast.Break():
                _jump(self.exits[-1][isinstance(node, ast.Break)], *_labels(1))
            case ast.Return(value):
                if value:
                    self.store("return", self.evaluate(value))
                _jump(*self.exits[0], *_labels(1))
            case _:
                raise TypeError(f"cannot compile {ast.unparse(node)}")

    def loop(
        self,
        test: Callable[[], Any],
        body: Callable[[], None],
        step: Callable[[], None],
        hints: str,
    ) -> None:
        top, inside, following, end = _labels(4)
        _jump(top, top)
        _fork(test(), inside, end)
        self.exits.append((following, end))
        body()
        self.exits.pop()
        _jump(following, following)
        step()
        note = _metadata(f"SELF, {_ROLLED}, {hints}")
        _jump(top, end, f", !llvm.loop {note}")

    def repeat(self, target: ast.expr, turns: Any, body: Sequence[ast.stmt]) -> None:
        if not isinstance(turns, _Range):
            for item in turns:
                self.assign(target, item)
                self.block(body)
            return
        start, stop, step = (*[0] * (len(turns.bounds) == 1), *turns.bounds, 1)[:3]
        counter, hints, before = local(WHOLE), _SCALAR, listing.get().access
        counter[0] = start
        if turns.independent:
            group = _metadata("")
            listing.get().access = f", !llvm.access.group {group}"
            hints = f'!{{!"llvm.loop.parallel_accesses", {group}}}'

        def turn() -> None:
            self.assign(target, counter[0])
            self.block(body)

        def advance() -> None:
            counter[0] = emit(WHOLE, f"add nsw {counter[0]}, {WHOLE(step).name}")

        falling = isinstance(step, int) and step < 0
        self.loop(lambda: counter[0] > stop if falling else counter[0] < stop, turn, advance, hints)
        listing.get().access = before


@cache
def _bytecode(node: ast.expr) -> tuple[CodeType, list[str]]:
    names = [part.id for part in ast.walk(node) if isinstance(part, ast.Name)]
    return compile(ast.Expression(node), "<compiled>", "eval"), names


def compiled(function: F) -> F:
    """Mark a function that branches or loops on values. It is written into whatever calls it."""
    parsed = cache(lambda: Function(inspect.getsource(function), function.__globals__))
    return cast(F, wraps(function)(lambda *arguments: parsed()(*arguments)))
