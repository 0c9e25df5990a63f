"""Compiling generated kernels, and keeping them on disk."""

from __future__ import annotations

import hashlib
import importlib.util
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from numba import types

from neurosim.engines.native.intrinsics import routine
from neurosim.errors import InputError
from neurosim.memory import cache_folder


@cache
def _compiled_in() -> bytes:
    """The source that Numba compiles into a kernel but does not watch for changes."""
    return b"".join(
        Path(__file__).with_name(f).read_bytes()
        for f in ("elementary.py", "helpers.py", "intrinsics.py")
    )


@cache
def compile_kernel(source: str) -> Any:
    name = f"neurosim_kernel_{hashlib.sha256(source.encode() + _compiled_in()).hexdigest()[:32]}"
    path = cache_folder() / f"{name}.py"
    try:
        if not path.exists() or path.read_bytes() != source.encode():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            # Renamed into place, so that another process never finds half a file.
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(source.encode())
            Path(file.name).replace(path)
    except OSError as error:
        raise InputError(
            f"cannot keep compiled kernels in {path.parent}: {error.strerror}. "
            "Set NEUROSIM_CACHE to a folder that you can write to."
        ) from None
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    indices = types.CPointer(types.int64)
    return routine(module.kernel, types.int64, indices, types.int64, indices)
