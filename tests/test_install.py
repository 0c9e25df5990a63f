"""A stranger's install works: read-only, outside the checkout, with no compiler and no display."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from reduced import reduced

pytestmark = pytest.mark.install

ROOT = Path(__file__).parent.parent
MAIN = ["lfa-network-vs-serial", "pose-invariance"]
# Root ignores permissions, unless it gives that right up.
AS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if AS_ROOT else []


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def find_python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    found = [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    for python in filter(None, found):
        if subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            return python
    pytest.skip(f"Python {version} is not installed")


@pytest.fixture(scope="module")
def uv(tmp_path_factory):
    # Installs are links into the cache, whose permissions must not be changed in the user's own.
    cache = tmp_path_factory.mktemp("uv")
    yield lambda *arguments: call(sys.executable, "-m", "uv", "--cache-dir", cache, *arguments)
    shutil.rmtree(cache)


@pytest.fixture(scope="module")
def packages(uv, tmp_path_factory):
    """The wheel is built from the source package."""
    uv("build", "--out-dir", folder := tmp_path_factory.mktemp("dist"), ROOT)
    return {
        "wheel": next(folder.glob("*.whl")),
        "source": next(folder.glob("*.tar.gz")),
        "git": f"git+{ROOT.as_uri()}",
    }


class Stranger:
    """Someone with an environment of their own, and nothing else on their PATH."""

    def __init__(self, folder, uv):
        self.uv, self.venv, self.home, self.work = uv, folder / "venv", folder / "home", folder
        self.environment = {
            "PATH": str(self.venv / "bin"),
            "HOME": str(self.home),
            # As quick as pip's bytecode, but only what is imported gets compiled.
            "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        }

    def install(self, *requirements):
        call("chmod", "-R", "u+w", self.venv)
        self.uv("pip", "install", "--python", self.venv, *requirements)
        call("chmod", "-R", "a-w", self.venv)

    def run(self, *command, **more):
        environment = [f"{name}={value}" for name, value in (self.environment | more).items()]
        done = call(*UNPRIVILEGED, "env", "-i", *environment, *command, cwd=self.work)
        assert done.stderr == ""
        return done.stdout

    def run_at_once(self, runs):
        """Run an experiment into each folder, and return their summaries."""

        def run(folder):
            self.run("neurosim", "run", runs[folder], *reduced(runs[folder]), "--out", folder)
            assert list((self.work / folder).glob("figures/*.png"))
            return json.loads((self.work / folder / "summary.json").read_text())

        with ThreadPoolExecutor() as pool:
            return list(pool.map(run, runs))

    def run_the_main_experiments(self):
        lfa, pose = self.run_at_once({name: name for name in MAIN})
        assert lfa["latching_overlap"] > 0.95
        assert pose["attractor_accuracy"] > pose["no_trace_accuracy"]
        assert (self.work / MAIN[0] / "figures" / "settling.gif").exists()

    def give_matplotlib_a_folder(self):
        """Without a home it rightly says that it must look for fonts each time."""
        self.environment["MPLCONFIGDIR"] = str(self.work / "matplotlib")


@pytest.fixture
def install(uv, packages, tmp_path):
    def install(form, version, *extras):
        stranger = Stranger(tmp_path, uv)
        uv("venv", "--python", find_python(version), stranger.venv)
        stranger.install(packages[form], *extras)
        where = "import neurosim, os; print(os.access(neurosim.__path__[0], os.W_OK))"
        assert stranger.run("python", "-c", where) == "False\n"
        return stranger

    yield install
    if (tmp_path / "venv").exists():
        call("chmod", "-R", "u+w", tmp_path / "venv")
        shutil.rmtree(tmp_path / "venv")


def test_the_wheel_is_whole(packages):
    folders = {
        "neurosim": "neurosim",
        "plugins/neurosim_plugins": "neurosim_plugins",
        "models": "neurosim_models",
        "experiments": "neurosim_experiments",
    }
    tracked = {
        f"{package}/{name}"
        for folder, package in folders.items()
        for name in call("git", "ls-files", cwd=ROOT / folder).stdout.splitlines()
    }
    with zipfile.ZipFile(packages["wheel"]) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == tracked


def test_the_wheel_on_python_3_11_with_a_generated_plugin(install):
    stranger = install("wheel", "3.11", "pytest")
    stranger.home.mkdir()
    stranger.run("neurosim", "new", "plugin", "my-rule")
    stranger.install(stranger.work / "my-rule")

    # Two first runs compile the same kernels at once, and a third finds them all sound.
    first, second = stranger.run_at_once({"first": "my-rule", "second": "my-rule"})
    kernels = {path: path.stat().st_ino for path in stranger.home.rglob("*.kernel")}
    stranger.run("neurosim", "run", "my-rule", "--out", "third")
    assert kernels and all(path.stat().st_ino == file for path, file in kernels.items())
    assert first == second == json.loads((stranger.work / "third/summary.json").read_text())

    stranger.run_the_main_experiments()
    with ThreadPoolExecutor() as pool:
        tests = pool.submit(stranger.run, "pytest", "my-rule")
        assert "holds" in stranger.run("neurosim", "run", "my-rule", "--engine", "brian2")
        assert "passed" in tests.result()


def test_the_source_package_on_python_3_12_with_a_read_only_home(install):
    stranger = install("source", "3.12")
    stranger.home.mkdir(mode=0o500)
    stranger.give_matplotlib_a_folder()
    stranger.run_the_main_experiments()


def test_a_git_url_on_python_3_13_with_no_home(install):
    stranger = install("git", "3.13", "hypothesis", "pytest", "pytest-xdist")
    stranger.home.mkdir(mode=0o500)
    stranger.environment["HOME"] = str(stranger.home / "missing")
    stranger.give_matplotlib_a_folder()
    stranger.run_the_main_experiments()

    # This Python gets a later Brian2 and NumPy than the oldest one does.
    for name in ("tests", "pyproject.toml"):
        call("cp", "-r", ROOT / name, stranger.work)
    files = [f"tests/test_{x}.py" for x in ("brian2", "dynamics", "learning", "random_circuits")]
    assert "passed" in stranger.run("pytest", "-q", *files, "-k", "brian2")
