"""Turning a function into code for this processor, and keeping that on disk."""

from __future__ import annotations

import ctypes
import hashlib
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding as llvm

from neurosim.compiler.values import Listing, Type, Value, listing
from neurosim.resources.memory import cache_folder
from neurosim.resources.profiling import stage

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
_PROCESSOR = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
# Sixteen vectors of this size fit the registers of every processor that we are likely to meet.
VECTOR_BYTES = 64 if "+avx512f" in _PROCESSOR["features"] else 32
_making = threading.Lock()


def _machine() -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(**_PROCESSOR, opt=2, jit=True)


def _instructions(function: Callable[..., None], arguments: tuple[Any, ...]) -> str:
    given = [Value(x, f"%a{i}") if isinstance(x, Type) else x for i, x in enumerate(arguments)]
    token = listing.set(written := Listing())
    try:
        function(*given)
    finally:
        listing.reset(token)
    parameters = ", ".join(str(x) for x in given if isinstance(x, Value))
    head = f'define void @routine({parameters}) nounwind "prefer-vector-width"="512" {{\nstart:'
    return "\n".join([head, *written.variables, *written.lines, "ret void\n}", *written.outside])


def _object_code(instructions: str) -> bytes:
    machine = _machine()
    # A context of its own, so that its memory is freed and Numba's is left alone.
    module = llvm.parse_assembly(instructions, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _cached(instructions: str) -> bytes:
    """A file starts with a hash of the rest. One that is damaged or cannot be kept is remade."""
    key = hashlib.sha256(f"{llvmlite.__version__} {_PROCESSOR} {instructions}".encode())
    path = cache_folder() / f"{key.hexdigest()[:32]}.kernel"
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    code = _object_code(instructions)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(hashlib.sha256(code).digest() + code)
        Path(file.name).replace(path)
    return code


class Routine:
    """Machine code. Other routines call it by its address, and Python without the GIL."""

    def __init__(self, code: bytes) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address("routine")

    def __call__(self, *arguments: int) -> None:
        """Each argument is a whole number or an address."""
        ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(arguments))(self.address)(*arguments)


@cache
@stage("compiling, or loading kernels")
def made_routine(function: Callable[..., None], *arguments: Any) -> Routine:
    return Routine(_cached(_instructions(function, arguments)))


def routine(function: Callable[..., None], *arguments: Any) -> Routine:
    """Compile a function. An argument that is a `Type` is left open, and others are written in."""
    # Only the cache keeps the code alive, so no thread may replace what another has made.
    with _making:
        return made_routine(function, *arguments)
