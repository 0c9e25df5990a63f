"""Writing phases as one Brian2 script, which runs without neurosim."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Mapping

from neurosim.arrays import Array
from neurosim.circuit.operations import owner_of
from neurosim.engines.brian2.engine import quietly
from neurosim.engines.brian2.names import Names
from neurosim.engines.brian2.script import write_script
from neurosim.engines.task import Tap, Task

_HEADER = '''\
"""A circuit in Brian2, exported by neurosim. It needs only brian2 and numpy.

Each phase is a function. Its stimuli and first weights are in arrays.npz, and it passes what it
learns on to the next. The recordings go to results.npz, as (stimuli, [times,] units).
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import brian2
import numpy as np
from brian2.devices.device import auto_target
'''
_MAIN = """\
if __name__ == "__main__":
    folder = Path(__file__).parent
    stored, learned, results = np.load(folder / "arrays.npz"), {{}}, {{}}
    for function in [{phases}]:
        prefix = function.__name__ + "/"
        given = {{k.removeprefix(prefix): stored[k] for k in stored if k.startswith(prefix)}}
        results |= function(given, learned)
    np.savez(folder / "results.npz", **results)
    for key, result in results.items():
        print(ascii(key), result.shape)
"""


def _protocol_source() -> tuple[str, set[str]]:
    """Return the code that shows the stimuli, without its imports, and the names that it takes."""
    from neurosim.engines.brian2 import protocol

    source = inspect.getsource(protocol)
    imports = [
        node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    return "\n".join(source.splitlines()[imports[-1].end_lineno :]).strip(), set(vars(protocol))


def _function(
    name: str, task: Task, taps: Mapping[str, Tap], carried: set[str]
) -> tuple[str, dict[str, Array]]:
    """`carried` holds the variables whose values the script's earlier phases have learned."""
    script = write_script(task)
    inherited = {variable: key for variable, key in script.memory.items() if variable in carried}
    lines = [f'arrays["{key}"] = learned[{variable!a}]' for variable, key in inherited.items()]
    lines += [*script.lines, "", "record = {"]
    recorded = {key: tap for key, tap in taps.items() if tap in task.taps}
    for key, tap in recorded.items():
        entries = list(tap.units or ()) or "slice(None)"
        lines.append(
            f"    {key!a}: ({script.live[tap.variable]}, {tap.period}, {entries}, {tap.overall}),"
        )
    lines += ["}", f"until = {script.until}"]
    lines.append('order, resets, clocks = (arrays[k] for k in ("#order", "#resets", "#clocks"))')
    lines.append("kept, steps, stopped, _ = phase.run(order, resets, record, clocks, until)")
    lines.append("results = {key: x if record[key][1] else x[:, 0] for key, x in kept.items()}")
    if task.steady or task.schedule.until:
        lines.append(f"results[{f'{task.name}/stopped'!a}] = stopped")
        lines.append(f"results[{f'{task.name}/stop_time'!a}] = steps * phase.dt")
    for variable in task.learning:
        size = len(script.arrays[script.memory[variable]])
        lines.append(f"learned[{variable!a}] = {script.live[variable]}[:{size}].copy()")
        if owner_of(variable) in task.circuit.connections:
            key = f"{task.name}/{variable}".removesuffix(".w") + ".weights" * variable.endswith(
                ".w"
            )
            lines.append(f"results.setdefault({key!a}, learned[{variable!a}])")
    body = textwrap.indent("\n".join([*lines, "return results"]), "    ")
    arrays = {key: values for key, values in script.arrays.items() if key not in inherited.values()}
    arrays |= {
        "#order": task.presentations.stimuli,
        "#resets": task.presentations.resets,
        "#clocks": task.clocks,
    }
    return f"def {name}(arrays, learned):\n{body}\n", {f"{name}/{k}": a for k, a in arrays.items()}


@quietly()
def export_phases(
    phases: list[tuple[Task, Mapping[str, Tap], set[str]]],
) -> tuple[str, dict[str, Array]]:
    """Return a script and its arrays, given each phase's task, taps and carried variables."""
    protocol, taken = _protocol_source()
    names = Names(
        taken
        | {"folder", "stored", "learned", "results", "function", "prefix", "given", "key", "result"}
    )
    functions = []
    arrays: dict[str, Array] = {}
    for task, taps, carried in phases:
        text, own = _function(names(task.name, f"run {task.name}"), task, taps, carried)
        functions.append(text)
        arrays |= own
    rule = "# What follows is the same for every circuit. It shows stimuli and records.\n"
    main = _MAIN.format(phases=", ".join(names.given.values()))
    return "\n\n".join([_HEADER, *functions, f"{rule}\n{protocol}\n", main]), arrays
