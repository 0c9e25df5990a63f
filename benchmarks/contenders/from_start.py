"""Time `ten_units.py` from the start of its process to its result."""

import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from contest import Timed

CACHES = ("NEUROSIM_CACHE", "JAX_COMPILATION_CACHE_DIR")


def startup(case, steps, on):
    package = on.lower()
    if find_spec(package) is None:
        raise ModuleNotFoundError(name=package)
    script = Path(__file__).parents[1] / "ten_units.py"
    line = [sys.executable, script, package, case.folder, str(steps), str(case.settings["tau"])]

    def run(cache):
        environment = os.environ | dict.fromkeys(CACHES, cache)
        # By default JAX keeps only what took over a second to compile.
        environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        start = time.perf_counter()
        with subprocess.Popen(line, env=environment, stdout=subprocess.PIPE) as process:
            answer = process.stdout.readline()
            seconds = time.perf_counter() - start
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, line)
        result, megabytes = json.loads(answer)
        return Timed(np.array(result), seconds, megabytes)

    if not case.settings["cached"]:
        return lambda: run(tempfile.mkdtemp(dir=case.folder))
    cache = tempfile.mkdtemp(dir=case.folder)
    run(cache)
    return lambda: run(cache)
