"""Every snippet of the manual runs, in its page's order, as a reader would run it.

A block whose first line is a comment with a file's name is that file, and any page may use it.
In a block of text, it is an excerpt of a file that a command has written.
Other YAML is a fragment, which must be valid at some place in a whole experiment.
"""

import re
import runpy
import shlex
import shutil
import tomllib
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from reduced import reduced
from typer.testing import CliRunner

import neurosim
from neurosim.cli import app

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *sorted(x.relative_to(ROOT).as_posix() for x in ROOT.glob("docs/**/*.md"))]
# The only commands, and Python blocks, that do not run here.
EXCEPTIONS = {
    "installing and testing": r"^(make |python3 -m venv |pip install |pytest$)",
    "the first run, which test_install.py makes": r"^neurosim run lfa-network-vs-serial$",
    "the benchmarks": r"^(export NEUROSIM_FACES=|python benchmarks/)",
    "a cluster": r"--scheduler tcp:|SLURMCluster",
}
HOST = """
model:
  parameters: {tau: 10, bias: 0, gain: 1, theta: 0, eta: 0.1}
  layers:
    retina: {kind: input}
    cortex: {shape: retina, equations: rate = drive}
    three: {shape: 3, equations: tau * drate/dt = gain * (bias - theta) - rate}
  connections:
    own: {from: retina, to: cortex.drive, weights: {kind: local, radius: 1}, rule: oja}
data: {path: path/to/your/images}
phases:
  go: {steps: 1, learn: own, record: [cortex.rate, three.rate]}
"""
PLACES = [[], ["model"], ["model", "connections"], ["model", "connections", "own"]]


@dataclass
class Snippet:
    language: str
    code: str

    @property
    def file(self):
        return (named := re.match(r"# (\S+\.\w+)\n", self.code)) and Path(named[1])


def snippets(page):
    """Yield each block that is code or a file, and a shell's commands one by one."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for _, language, code in re.findall(r"^( *)```(.*?)\n(.*?)^\1```", text, re.M | re.S):
        if language == "sh":
            lines = code.replace("\\\n", "").splitlines()
            yield from (Snippet(language, line) for line in lines if line.strip())
        elif language not in ("", "text") or code.startswith("# "):
            yield Snippet(language or "text", code)


def runnable(page):
    excepted = "|".join(EXCEPTIONS.values())
    return [snippet for snippet in snippets(page) if not re.search(excepted, snippet.code)]


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """The files that the manual gives, and those that it takes its reader to have."""
    folder, rng = tmp_path_factory.mktemp("manual"), np.random.default_rng(0)
    for page in PAGES:
        for snippet in snippets(page):
            if snippet.file and snippet.language != "text":
                with (folder / snippet.file).open("x", encoding="utf-8") as file:
                    file.write(snippet.code)
    views = [(f"{who}_{pose}.png", who, pose) for who in ("anna", "ben") for pose in (-15, 0)]
    for name in ("faces", "path/to/your/images"):
        (folder / name).mkdir(parents=True)
        for view in views:
            pixels = rng.integers(256, size=(12, 12), dtype="u1")
            Image.fromarray(pixels).save(folder / name / view[0])
    eyes = "left_eye_x,left_eye_y,right_eye_x,right_eye_y"
    for name, header, row in [
        ("labels.csv", f"file,{eyes}", "{},3,4,8,4"),
        ("ratings.csv", "Picture,Subject ID,Yaw (°)", "{},{},{}"),
    ]:
        rows = [header, *(row.format(*view) for view in views)]
        (folder / "faces" / name).write_text("\n".join(rows), encoding="utf-8")
    np.save(folder / "w.npy", np.eye(144))
    np.savetxt(folder / "thresholds.csv", np.ones(3))
    return folder


def run_command(line):
    program, *words = shlex.split(line, comments=True)
    assert program == "neurosim", "list it among the exceptions, if it truly cannot run"
    smaller = reduced(words[1]) if words[0] == "run" else []
    # In this process, since starting another takes longer than most commands do.
    done = CliRunner().invoke(app, [*words, *smaller], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    assert smaller or "--set" in words or "FAILS" not in done.output


def run_experiment(path):
    results = neurosim.run(path, out=f"runs/{path.stem}")
    assert all(claim.holds for claim in results.claims)
    assert not results.notes


def refusal(fragment, place):
    """Return why the host experiment is not valid with a fragment at one place, if it is not."""
    spec = yaml.safe_load(HOST)
    target = reduce(dict.get, place, spec)
    for key, value in fragment.items():
        target[key] = target.get(key, {}) | value if key == "parameters" else value
    if "weights" in fragment:
        # Not all weights can learn.
        target["rule"] = spec["phases"]["go"]["learn"] = None
    try:
        neurosim.validate(spec)
    except neurosim.InputError as error:
        return f"in {place}: {error}"
    return None


def check_fragment(code):
    fragment = yaml.safe_load(code)
    if all("kind" in value for value in fragment.values()) and len(fragment) > 1:
        # A list of alternative weights, with a name for each.
        assert not any(refusal({"weights": x}, PLACES[-1]) for x in fragment.values())
    else:
        assert not all(why := [refusal(fragment, place) for place in PLACES]), "\n".join(why)


def check_excerpt(snippet):
    whole = snippet.file.read_text(encoding="utf-8")
    for part in re.split(r"^ *\.\.\.\n", snippet.code.partition("\n")[2], flags=re.M):
        assert part in whole


def follow(steps):
    names = {"__name__": "example"}
    for snippet in steps:
        match snippet.language, snippet.file:
            case "sh", _:
                run_command(snippet.code)
            case "yaml", None:
                check_fragment(snippet.code)
            case "yaml", path:
                run_experiment(path)
            case "python", None:
                exec(snippet.code, names)
            case "python", path:
                assert runpy.run_path(path) and len(snippet.code.splitlines()) <= 15
            case "toml", _:
                assert tomllib.loads(snippet.code)
            case "text", _:
                check_excerpt(snippet)
            case language, _:
                pytest.fail(f'nothing runs a block of "{language}"')


def sittings():
    """A tutorial is followed whole. Elsewhere, commands and what they write are the slow part."""
    for page in PAGES:
        quick, slow = [], []
        for snippet in runnable(page):
            costly = "tutorials/" in page or snippet.language in ("sh", "text")
            (slow if costly else quick).append(snippet)
        if quick:
            yield pytest.param(quick, id=page)
        if slow:
            yield pytest.param(slow, id=f"{page}-commands", marks=pytest.mark.slow)


@pytest.mark.parametrize("steps", list(sittings()))
def test_snippets_run(steps, readers_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "reader"))
    follow(steps)


@pytest.mark.parametrize(
    "code",
    [
        "bounds: [no_self, l3]",
        "rule: {equations: w <- w + rate}",
        "parameters: {gain: [1, 2]}",
        "a: {kind: zeros}\nb: {kind: local, radios: 3}",
    ],
)
def test_a_wrong_fragment_is_caught(code, readers_files, monkeypatch):
    monkeypatch.chdir(readers_files)
    with pytest.raises(AssertionError):
        check_fragment(code)


def test_each_exception_is_needed():
    codes = [snippet.code for page in PAGES for snippet in snippets(page)]
    assert [why for why, x in EXCEPTIONS.items() if not any(re.search(x, c) for c in codes)] == []


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path = ROOT / page
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target = path.parent / name if name else path
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"({page})" not in readme] == []
