"""The circuit as one phase runs it: with its own parameters, segments, clamps and lesions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from neurosim.circuit.operations import DT, Circuit
from neurosim.circuit.protocol import Protocol, Span
from neurosim.errors import suggest
from neurosim.resources.sharing import fingerprint
from neurosim.spec.fields import whole_steps
from neurosim.spec.origin import Origin
from neurosim.spec.protocol import Changes
from neurosim.spec.study import Variant


def _with_parameters(variant: Variant, changes: Changes, origin: Origin) -> Variant:
    known = variant.experiment.model.parameters
    for name in changes.parameters:
        if name not in known:
            raise (origin / "set" / name).error(
                f'"{name}" is not a parameter.{suggest(name, known)}'
            )
    return variant.with_fields((origin / "set").value) if changes.parameters else variant


def _structure(circuit: Circuit) -> str:
    states = {name: (state.change, state.initial) for name, state in circuit.states.items()}
    fitting = [x.plugin for x in circuit.learners.values() if x.form != "equations"]
    return fingerprint((circuit.operations, states, circuit.memory, circuit.sizes, fitting))


def phase_circuit(
    name: str, variant: Variant, base: Circuit, built: Callable[[Variant, Protocol], Circuit]
) -> Circuit:
    phase, origin = variant.experiment.phases[name], variant.origin / "phases" / name
    if not (phase.parameters or phase.clamp or phase.lesion or phase.segments or phase.carry):
        return base

    variant = _with_parameters(variant, phase, origin)
    plain = built(variant, Protocol()) if phase.parameters else base
    if plain.shapes != base.shapes or plain.constants[DT.name] != base.constants[DT.name]:
        raise (origin / "set").error("a phase cannot change dt, or the shape of a layer.")
    spans, start, others = [Span(phase, origin)], 0, []
    for title, segment in phase.segments.items():
        here, constants = origin / "segments" / title, {}
        if segment.parameters:
            others.append(other := built(_with_parameters(variant, segment, here), Protocol()))
            constants = {k: v for k, v in other.constants.items() if v != plain.constants.get(k)}
            if DT.name in constants or _structure(other) != _structure(plain):
                raise (here / "set").error(
                    "a segment can set only numbers that equations read: not weights, a delay, or "
                    "values that differ by unit. Scale those in their equation, or use a phase."
                )
        stop = start + whole_steps(segment.duration, variant.experiment.dt, here / "duration")
        spans.append(Span(segment, here, start, stop, constants))
        start = stop
    circuit = built(variant, Protocol(spans, phase.carry))
    states = dict(circuit.states)
    for state, own in [item for other in others for item in other.states.items()]:
        shortest = min(own.time_constant, states[state].time_constant)
        states[state] = replace(states[state], time_constant=shortest)
    return replace(circuit, states=states)
