"""Printing loops over units and synapses as Python to compile. No text of the user's gets in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Literal, NamedTuple

from neurosim.circuit.operations import (
    DT,
    Axes,
    Circuit,
    Clock,
    Define,
    Frame,
    Noise,
    Past,
    reads,
    variables_in,
)
from neurosim.engines.native import driver
from neurosim.equations.tree import Call, Expression, Number, Symbol

# What an entry of a kernel's table holds, and the name of the thing that it belongs to.
Slot = tuple[Literal["address", "size", "number", "routine", "channel", "special"], object]
# Where a variable lives: one value for each row, one for each stimulus, or one for all.
Storage = Literal["row", "stimulus", "shared"]

_TEMPLATES = (
    {sign: f"{{0}} {sign} {{1}}" for sign in "+-*/"}
    | {
        sign: f"select({{0}} {sign} {{1}}, ONE, ZERO)"
        for sign in ("<", "<=", ">", ">=", "==", "!=")
    }
    | {
        name: f"{name}({{0}})"
        for name in "abs sqrt exp expm1 log sin cos tan tanh floor ceil".split()
    }
    | {
        "^": "power({0}, {1})",
        "%": "modulo({0}, {1})",
        "and": "select(({0} != ZERO) & ({1} != ZERO), ONE, ZERO)",
        "or": "select(({0} != ZERO) | ({1} != ZERO), ONE, ZERO)",
        "not": "select({0} == ZERO, ONE, ZERO)",
        "negative": "-{0}",
        # A NaN must come through these, as it does in NumPy.
        "sign": "select({0} > ZERO, ONE, select({0} < ZERO, -ONE, {0}))",
        "max": "select(({0} > {1}) | ({0} != {0}), {0}, {1})",
        "min": "select(({0} < {1}) | ({0} != {0}), {0}, {1})",
        "where": "select({0} != ZERO, {1}, {2})",
    }
)


def apply(function: str, *arguments: str) -> str:
    return _TEMPLATES[function].format(*arguments)


class Held(NamedTuple):
    """What a rule read when it was due, for an update that is put off."""

    weights: str
    # Those that are copied, because they change.
    variables: tuple[str, ...]
    # The entry of the table that is the stimulus's index plus one, or 0 if nothing is put off.
    pending: str


class Printer:
    """The lines of a kernel, and the slots of the table that they read."""

    def __init__(self, circuit: Circuit, storage: dict[str, Storage], team: bool) -> None:
        self.circuit, self.storage, self.team = circuit, storage, team
        # The loop variable of the part of the units that is being worked on, in a team.
        self.part: str | None = None
        self.lines: list[str] = []
        self.depth = 1
        self.slots: dict[Slot, int] = {}
        self.numbers = count()
        self.order = {name: place for place, name in enumerate(circuit.operations)}

    def line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.line(f"{header}:")
        self.depth += 1
        yield
        self.depth -= 1

    def fresh(self, stem: str = "v") -> str:
        # A name that is assigned only once needs no variable.
        return f"{stem}{next(self.numbers)}"

    def let(self, code: str, stem: str = "v") -> str:
        name = self.fresh(stem)
        self.line(f"{name} = {code}")
        return name

    def index(self, slot: Slot) -> int:
        return self.slots.setdefault(slot, len(self.slots))

    def entry(self, slot: Slot) -> str:
        return f"table[{self.index(slot)}]"

    def through_inlined(self, names: Iterable[str]) -> list[str]:
        """Return some variables, with all that is read by those of them that are never stored."""
        found, operations = dict.fromkeys(names), self.circuit.operations
        pending = list(found)
        while pending:
            if (name := pending.pop()) not in self.storage and name in operations:
                fresh = [source for source in reads(operations[name]) if source not in found]
                found |= dict.fromkeys(fresh)
                pending += fresh
        return sorted(found, key=lambda name: self.order.get(name, -1))

    def size(self, axis: str) -> str:
        return self.entry(("size", axis))

    @contextmanager
    def shared_out(self, divisible: bool) -> Iterator[None]:
        """In a team, do the block for each of this thread's parts, or leave it to the leader."""
        if not self.team:
            yield
            return
        self.part = self.fresh("part") if divisible else None
        turns = f"for {self.part} in range(rank, parts, present)"
        with self.block(turns if divisible else "if rank == 0"):
            yield
        self.part = None
        self.meet()

    def meet(self) -> None:
        if self.team:
            self.line("call(meet, board, rank)")

    @contextmanager
    def each_row(self) -> Iterator[Row]:
        k = self.fresh("k")
        with self.block(f"for {k} in range(count)"):
            yield Row(self, k, self.let(f"rows[{k}]", "row"))


class Row:
    """Prints the work on one row. What all of a loop's turns share is hoisted above it."""

    def __init__(self, printer: Printer, place: str, row: str) -> None:
        self.printer, self.place, self.row = printer, place, row
        self.mark, self.depth = len(printer.lines), printer.depth
        self.hoisted: dict[str, str] = {}
        self.values: dict[Expression, str] = {}
        # The loop variable of each axis that is being walked.
        self.indices: dict[str, str] = {}
        # That of the loop over a unit's synapses, where they are sparse.
        self.synapse = ""
        # Set while an update is printed that reads held values, and not present ones.
        self.deferred: Held | None = None

    def hoist(self, code: str, stem: str = "c") -> str:
        if code not in self.hoisted:
            self.hoisted[code] = self.printer.fresh(stem)
            self.printer.lines.insert(
                self.mark, f"{'    ' * self.depth}{self.hoisted[code]} = {code}"
            )
            self.mark += 1
        return self.hoisted[code]

    def cursor(self, field: int) -> str:
        cursors = self.printer.entry(("special", "cursors"))
        own = self.hoist(f"integers({cursors}) + {self.row} * {driver.CURSOR_FIELDS}", "p")
        return f"{own}[{field}]"

    def size(self, axis: str) -> str:
        return self.hoist(self.printer.size(axis), "n")

    def share(self, axis: str) -> tuple[str, str]:
        """Return where the present part of the units starts and stops."""
        size, part = self.size(axis), self.printer.part
        if not part:
            return "0", size
        start, stop = (self.hoist(f"{size} * ({part} + {x}) // parts", "n") for x in (0, 1))
        return start, stop

    def held_pointer(self, held: Held, variable: str) -> str:
        place = self.printer.entry(("special", ("held", (held.weights, variable))))
        return self.hoist(f"reals({place})", "p")

    def pointer(self, variable: str) -> str:
        printer, held = self.printer, self.deferred
        if held and variable in held.variables:
            return self.held_pointer(held, variable)
        code = f"reals({printer.entry(('address', variable))})"
        if (storage := printer.storage[variable]) != "shared":
            size = " * ".join(self.size(axis) for axis in printer.circuit.axes[variable]) or "1"
            if storage == "row":
                code += f" + {self.row} * padded({size})"
            else:
                stimulus = f"({held.pending} - 1)" if held else self.cursor(driver.STIMULUS)
                code += f" + {stimulus} * {size}"
        return self.hoist(code, "p")

    def offset(self, variable: str) -> str:
        axes = self.printer.circuit.axes[variable]
        if len(axes) == 2 and axes[1] in self.printer.circuit.patterns:
            return self.synapse
        if len(axes) == 2:
            return f"{self.indices[axes[0]]} * {self.size(axes[1])} + {self.indices[axes[1]]}"
        # A variable of another layer is read unit for unit.
        return self.indices.get(axes[0], next(iter(self.indices.values()))) if axes else "0"

    def element(self, variable: str) -> str:
        return f"{self.pointer(variable)}[{self.offset(variable)}]"

    def constant(self, name: str) -> str:
        return self.hoist(f"real(constants[{self.printer.index(('number', name))}])")

    def setting(self, variable: str, name: str) -> str:
        """Return a whole number that is a field of a variable's operation."""
        return self.hoist(self.printer.entry(("special", (name, variable))))

    def synapses(self, axis: str) -> tuple[str, str] | None:
        """Return where the present unit's synapses start and end, if the axis is their sources."""
        if axis not in self.printer.circuit.patterns or not self.indices:
            return None
        starts = self.hoist(f"integers({self.printer.entry(('special', ('starts', axis)))})", "p")
        (unit,) = self.indices.values()
        return f"{starts}[{unit}]", f"{starts}[{unit} + 1]"

    @contextmanager
    def loop(
        self, axis: str, start: str = "0", stop: str | None = None, innermost: bool = True
    ) -> Iterator[None]:
        printer, values, indices = self.printer, dict(self.values), dict(self.indices)
        sparse, index = self.synapses(axis), printer.fresh("i")
        start, stop = sparse or (start, stop or self.size(axis))
        with printer.block(f"for {index} in {'each' if innermost else 'range'}({start}, {stop})"):
            if sparse:
                sources = printer.entry(("special", ("sources", axis)))
                self.synapse = index
                index = printer.let(f"{self.hoist(f'indices32({sources})', 'p')}[{index}]", "i")
            self.indices[axis] = index
            yield
        self.values, self.indices = values, indices

    @contextmanager
    def loops(
        self, axes: Axes, expressions: list[Expression], innermost: bool = True
    ) -> Iterator[None]:
        if not axes:
            yield
            return
        start, stop = ("0", self.size(axes[0])) if self.indices else self.share(axes[0])
        with self.loop(axes[0], start, stop, innermost and not axes[1:]):
            if axes[1:]:
                self.load(axes[:1], expressions)
            with self.loops(axes[1:], expressions):
                yield

    def load(self, axes: Axes, expressions: list[Expression]) -> None:
        """Read the variables with just these axes now, so that an inner loop need not."""
        names = [name for expression in expressions for name in variables_in(expression)]
        for name in self.printer.through_inlined(names):
            if self.printer.circuit.axes.get(name) == axes:
                self.value(Symbol(name))

    def value(self, expression: Expression) -> str:
        """Print what it takes to evaluate an expression, and return the name that holds it."""
        if isinstance(expression, Number):
            return self.hoist(f"real({float(expression.value)!r})")
        if isinstance(expression, Symbol) and expression.name[0] == "$":
            return self.constant(expression.name)
        if expression not in self.values:
            self.values[expression] = self._evaluate(expression)
        return self.values[expression]

    def _evaluate(self, expression: Symbol | Call) -> str:
        printer = self.printer
        match expression:
            case Symbol(name) if name not in printer.storage:
                # In order, since a long chain of definitions would be too deep to recurse through.
                for earlier in printer.through_inlined([name])[:-1]:
                    if earlier not in printer.storage and Symbol(earlier) not in self.values:
                        self.values[Symbol(earlier)] = self.computed(earlier)
                return self.computed(name)
            case Symbol(name) if not printer.circuit.axes[name]:
                return self.hoist(self.element(name))
            case Symbol(name):
                return printer.let(self.element(name))
            case Call("^", (base, Number(2 | 3 | 4 as power))):
                return printer.let(" * ".join([self.value(base)] * int(power)))
        return printer.let(apply(expression.function, *map(self.value, expression.arguments)))

    def slice(self, source: str, place: str, like: str) -> str:
        """Return the present unit's entry in one of the layer-sized parts of a longer variable."""
        size = self.size(self.printer.circuit.axes[like][0])
        part = self.hoist(f"{self.pointer(source)} + ({place}) * {size}", "p")
        return f"{part}[{self.offset(like)}]"

    def computed(self, variable: str) -> str:
        """Print the value of an elementwise operation."""
        printer = self.printer
        match operation := printer.circuit.operations[variable]:
            case Define():
                return self.value(operation.expression)
            case Clock():
                field = driver.CLOCK if operation.since == "reset" else driver.TAKEN
                return printer.let(f"real({self.cursor(field)})")
            case Frame():
                steps, frames = self.setting(variable, "steps"), self.setting(variable, "frames")
                frame = f"min({self.cursor(driver.TAKEN)} // {steps}, {frames} - 1)"
                return printer.let(self.slice(operation.source, frame, variable))
            case Past():
                place = f"{self.cursor(driver.CLOCK)} % {self.setting(variable, 'length')}"
                oldest = printer.let(entry := self.slice(operation.line, place, variable))
                printer.line(f"{entry} = {self.value(Symbol(operation.source))}")
                return oldest
            case Noise():
                key = printer.entry(("special", ("noise", variable)))
                before = printer.entry(("special", "presentations before"))
                counters = [
                    key,
                    f"{before} + {self.cursor(driver.POSITION)}",
                    self.cursor(driver.TAKEN),
                ]
                arguments = ", ".join([*map(self.hoist, counters), self.offset(variable)])
                return printer.let(f"real(normal({arguments}))")
        raise AssertionError(f"{variable} is not elementwise")

    def advanced(self, variable: str) -> str:
        """Print a state's next value."""
        state = self.printer.circuit.states[variable]
        if not state.integrated:
            return self.value(state.change)
        step, slope = DT, state.change
        match slope:
            # One division for all units, and not one for each.
            case Call("/", (pull, Symbol() | Number() as tau)) if not variables_in(tau):
                step, slope = Symbol(self.hoist(f"{self.value(DT)} / {self.value(tau)}")), pull
                self.values[step] = step.name
        return self.value(Call("+", (Symbol(variable), Call("*", (step, slope)))))
