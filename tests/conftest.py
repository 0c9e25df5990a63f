import itertools
import os
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import settings

import neurosim

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def faces():
    """The folder of real face data sets, which are not part of the repository."""
    folder = os.environ.get("NEUROSIM_FACES")
    if not folder:
        pytest.skip("NEUROSIM_FACES does not name a folder of real faces")
    return Path(folder).resolve()


@pytest.fixture
def write(tmp_path):
    """Write an experiment, from text or from a dict whose arrays become .npy files."""
    numbers = itertools.count()

    def plain(value):
        if isinstance(value, np.ndarray):
            np.save(path := tmp_path / f"array{next(numbers)}.npy", value)
            return path.name
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        return [plain(item) for item in value] if isinstance(value, list | tuple) else value

    def write(spec, name="experiment.yaml"):
        text = spec if isinstance(spec, str) else yaml.safe_dump(plain(spec), sort_keys=False)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def engine():
    """A module that tests what a step means overrides this with `both_engines`."""
    return "native"


@pytest.fixture(params=["native", "brian2"])
def both_engines(request):
    return request.param


@pytest.fixture
def run(write, engine):
    def run(spec, data=None, **options):
        return neurosim.run(write(spec), data, **{"engine": engine} | options)

    return run


@pytest.fixture
def teams(monkeypatch):
    """Make every phase run on a team of three, whose leader does every other slice alone."""
    from neurosim.engines.native import engine, team

    slices, together = [], team.Team.together

    def alternating(self, work):
        slices.append(self)
        self.alone = len(slices) % 2
        together(self, work)

    monkeypatch.setattr(team.Team, "together", alternating)
    monkeypatch.setattr(engine, "threads_for", lambda *_: (1, 3))
    monkeypatch.setattr(engine, "SLICE_WORK", 5_000)
    return slices
