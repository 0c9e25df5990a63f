"""Parsing equations as papers print them. Nothing here runs the text."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import pairwise

from neurosim.equations.tree import Call, Equation, Expression, Number, Symbol
from neurosim.errors import InputError

MAX_LENGTH = 5_000
MAX_DEPTH = 100

NAME = r"[^\W\d]\w*"
NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
MILLISECONDS = {"ms": 1.0, "s": 1000.0}

_TOKEN = re.compile(
    rf"(?P<number>{NUMBER})(?:\s*(?P<unit>ms|s)\b)?|(?P<name>{NAME}(?:\.{NAME})?)"
    r"|(?P<sign>\*\*|[<>=!]=|[-+*/%^(),<>=])|(?P<other>\S)"
)
_PRINTED = str.maketrans({"−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=", "←": "<-"})
_DERIVATIVE = re.compile(rf"(?:(?P<factor>.*[\w)][\s*]+|.*\)))?d(?P<target>{NAME})\s*/\s*dt")
_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Mod: "%",
    ast.Pow: "^",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not",
    ast.USub: "negative",
}
_HINTS = {
    "$": "Equations name a parameter without the $.",
    "&": 'Write "and".',
    "|": 'Write "or", or abs(x).',
    ";": "Put each equation on a line of its own.",
}


class EquationError(InputError):
    """A fault in a block of equations, `line` lines after its first."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


def _unreadable(text: str, hint: str) -> EquationError:
    shown = " ".join(text.split())
    return EquationError(f'cannot read "{shown[:80]}{"…" * (len(shown) > 80)}". {hint}')


class _Reader:
    """Names and numbers go to Python's parser as placeholders, so `lambda` is a name too."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.leaves: dict[str, Number | Symbol] = {}
        # `a < b < c` reads `b` twice, so such chains inside each other would double at each level.
        self.budget = 4 * len(text)

    def tokens(self) -> Iterator[str]:
        for token in _TOKEN.finditer(self.text.translate(_PRINTED)):
            if other := token["other"]:
                raise _unreadable(self.text, _HINTS.get(other, f'"{other}" has no meaning here.'))
            if token["sign"] or token["name"] in ("and", "or", "not"):
                yield token[0].replace("^", "**")
                continue
            placeholder = f"x{len(self.leaves)}"
            if token["name"]:
                self.leaves[placeholder] = Symbol(token["name"])
            else:
                value = float(token["number"]) * MILLISECONDS.get(token["unit"], 1)
                if not math.isfinite(value):
                    raise _unreadable(self.text, "A number in it is too large.")
                self.leaves[placeholder] = Number(value)
            yield placeholder

    def read(self) -> Expression:
        tokens = list(self.tokens())
        if tokens.count("(") != tokens.count(")"):
            raise _unreadable(self.text, "Its brackets do not match.")
        try:
            return self.convert(ast.parse(" ".join(tokens), mode="eval").body, 0)
        except (RecursionError, MemoryError):
            raise self.too_deep() from None
        except SyntaxError:
            hint = "Check its operators and commas: a product needs its *."
            if Symbol("if") in self.leaves.values():
                hint = "Write where(condition, a, b)."
            elif "=" in tokens and "," not in tokens:
                hint = "Write == to compare."
            raise _unreadable(self.text, hint) from None

    def too_deep(self) -> EquationError:
        return _unreadable(self.text, f"It is nested over {MAX_DEPTH} deep; split it up.")

    def name(self, placeholder: str | None) -> str:
        leaf = self.leaves.get(placeholder or "")
        if not isinstance(leaf, Symbol):
            raise SyntaxError
        return leaf.name

    def convert(self, node: ast.expr, depth: int) -> Expression:
        self.budget -= 1
        if depth > MAX_DEPTH or self.budget < 0:
            raise self.too_deep()

        def call(function: str, *operands: ast.expr, extra: int = 0) -> Call:
            return Call(function, tuple(self.convert(x, depth + 1 + extra) for x in operands))

        def chain(function: str, parts: tuple[Expression, ...]) -> Expression:
            return reduce(lambda left, right: Call(function, (left, right)), parts)

        match node:
            case ast.Name(id=placeholder):
                return self.leaves[placeholder]
            case ast.UnaryOp(op=ast.UAdd()):
                return self.convert(node.operand, depth + 1)
            case ast.UnaryOp() if type(node.op) in _OPERATORS:
                return call(_OPERATORS[type(node.op)], node.operand)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return call(_OPERATORS[type(node.op)], node.left, node.right)
            case ast.BoolOp():
                operands = call("", *node.values, extra=len(node.values)).arguments
                return chain(_OPERATORS[type(node.op)], operands)
            case ast.Compare():
                pairs = zip(node.ops, pairwise([node.left, *node.comparators]), strict=True)
                tests = (call(_OPERATORS[type(op)], *xs, extra=len(node.ops)) for op, xs in pairs)
                return chain("and", tuple(tests))
            case ast.Call(func=ast.Name(id=placeholder)):
                keywords = tuple(
                    (self.name(keyword.arg), self.convert(keyword.value, depth + 1))
                    for keyword in node.keywords
                )
                return Call(self.name(placeholder), call("", *node.args).arguments, keywords)
        raise SyntaxError


@lru_cache(maxsize=1024)
def parse_expression(text: str) -> Expression:
    if len(text) > MAX_LENGTH:
        raise _unreadable(text, f"It is longer than {MAX_LENGTH:,} characters; split it up.")
    return _Reader(text).read()


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Yield each equation with its line. One goes on while a bracket is open."""
    lines: list[str] = []
    start = unclosed = 0
    for number, line in enumerate(text.translate(_PRINTED).split("\n")):
        code = line.partition("#")[0].strip()
        if not lines:
            start = number
        if code:
            lines.append(code)
            unclosed += code.count("(") - code.count(")")
        if lines and unclosed <= 0:
            yield start, " ".join(lines)
            lines, unclosed = [], 0
    if lines:
        yield start, " ".join(lines)


def _equation(statement: str, line: int) -> Equation:
    sign = re.search(r"<-|(?<![<>=!])=(?!=)", statement)
    if sign and sign.start() <= 200:
        left, right = statement[: sign.start()].strip(), statement[sign.end() :]
        if re.fullmatch(NAME, left):
            return Equation(
                left, "stepped" if sign[0] == "<-" else "defined", parse_expression(right), line
            )
        if sign[0] == "=" and (found := _DERIVATIVE.fullmatch(left)):
            change = parse_expression(right)
            if not found["factor"]:
                return Equation(found["target"], "integrated", change, line)
            # Only a factor, as in `tau dx/dt`, may stand before the derivative: not a sum.
            match parse_expression(found["factor"].strip().removesuffix("*") + " * 1"):
                case Call("*", (factor, _)):
                    change = Call("/", (change, factor))
                    return Equation(found["target"], "integrated", change, line)
    raise _unreadable(statement, 'An equation reads "x = …", "dx/dt = …" or "x <- …".')


@lru_cache(maxsize=256)
def parse_equations(text: str) -> tuple[Equation, ...]:
    equations: dict[str, Equation] = {}
    for line, statement in _statements(text):
        try:
            equation = _equation(statement, line)
        except EquationError as error:
            raise EquationError(error.message, line) from None
        if equation.target in equations:
            raise EquationError(f'"{equation.target}" has two equations.', line)
        equations[equation.target] = equation
    return tuple(equations.values())
