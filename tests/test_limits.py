"""Past a limit a spec is refused at once, and below it the work grows with the spec."""

import cProfile
import json
import os
import pstats
import subprocess
import sys

import pytest

import neurosim
from neurosim.circuit import build


def experiment(parameters="", equations="rate = 1", more="", model="", layer="shape: 2"):
    return (
        f"model:\n  parameters: {{{parameters}}}\n  layers:\n"
        f"    a: {{{layer}, equations: {json.dumps(equations)}}}\n{model}"
        f"phases:\n  go: {{steps: 1, record: [a.rate]}}\n{more}"
    )


def each(count, text, separator=""):
    """Repeat some text, with THIS and NEXT counting."""
    copies = (text.replace("THIS", str(i)).replace("NEXT", str(i + 1)) for i in range(count))
    return separator.join(copies)


MANY, LONG, DEEP = "over 100,000 values", "limit of 1 MB", "more than 40 deep"
NESTED = "[" * 30 + "$pNEXT" + "]" * 30
RANGE = "{from: 0, to: 1, count: 999999}"
# The text of an experiment, or a value of --set, and what its refusal says.
TOO_MUCH = {
    "bytes": ("#" * 2_000_000, LONG),
    "values": ("a: [" + "1," * 400_000 + "]", MANY),
    "brackets": ("a: " + "[" * 400_000, DEEP),
    "indents": ("- " * 400_000, DEEP),
    "aliases": ("a0: &a0 x\n" + each(39, "aNEXT: &aNEXT [*aTHIS, *aTHIS]\n"), MANY),
    "deep aliases": ("a0: &a0 x\n" + each(400, "aNEXT: &aNEXT [*aTHIS]\n"), DEEP),
    "aliased text": (f"a: &a {'x' * 200_000}\nb: [{'*a,' * 90_000}]", LONG),
    "merges": ("a0: &a0 {}\n" + each(39, "aNEXT: &aNEXT {<<: *aTHIS, xTHIS: *aTHIS}\n"), MANY),
    "models": (experiment(more="conditions:\n" + each(999, "  cTHIS: {model: big.yaml}\n")), MANY),
    "a file that names itself": ("model: itself.yaml\nphases: {}", '"model" must be a mapping'),
    "doubling parameters": (experiment(each(30, "pTHIS: [$pNEXT, $pNEXT], ") + "p30: 1"), MANY),
    "repeated parameters": (experiment(f"p: {'x' * 9000}, q: [{'$p,' * 9000}]"), LONG),
    "nested parameters": (experiment(each(39, f"pTHIS: {NESTED}, ") + "p39: 1"), DEEP),
    "chained parameters": (experiment(each(5000, "pTHIS: $pNEXT, ")), DEEP),
    "nested expressions": (
        experiment(each(8, f"pTHIS: {'relu(' * 95}pNEXT{')' * 95}, ") + "p8: 1", "rate = p0"),
        "nested over 120",
    ),
    "chained comparisons": (
        experiment(equations=each(9000, f"xTHIS = {'(1<' * 11}THIS{'<1)' * 11}\n")),
        "nested",
    ),
    "powers": (experiment("p: 9, q: $p^$p^$p^$p"), '"q" is inf'),
    "digits": (experiment(more=f"dt: {'1' * 900_000}!"), "must be a valid number"),
    "thousands": (experiment(more=f"seed: 1{'_000' * 3000}"), '"seed" must be'),
    "a hint among many": (
        experiment(each(4000, "ab" * 90 + "THIS: 1, "), "rate = " + "ba" * 90),
        "not a parameter",
    ),
    "layers": (
        experiment(model=each(2000, "    lTHIS: {from: lNEXT, equations: rate = input}\n")),
        "at most 500 layers",
    ),
    "a layer's axes": (experiment(layer=f"shape: {[1] * 100}"), "at most 8 axes"),
    "units": (experiment(equations="rate = index()", layer="shape: 1e11"), "Use fewer units"),
    "a range": (experiment(more="sweep: {dt: {from: 1, to: 2, step: 1e-300}}"), "1,000,000 values"),
    "ranges": (
        experiment(more=f"data: {{kind: trials, labels: {{{each(50, f'xTHIS: {RANGE}, ')}}}}}"),
        "all ranges together",
    ),
    "a grid": (experiment(more="sweep:\n" + each(16, f"  pTHIS: {RANGE}\n")), "points; the limit"),
    "seeds": (experiment(more=f"seeds: 2\nsweep: {{dt: {RANGE}}}"), "1,999,998 points"),
    "samples": (
        experiment(more=f"sweep: {{s: {{samples: 999999, of: {{{each(50, 'pTHIS: [1], ')}}}}}}}"),
        "1,000,000 samples",
    ),
    "a sweep's axes": (experiment(more="sweep:\n" + each(99, "  pTHIS: [1]\n")), "at most 16 axes"),
    "--set value": ("title=" + "[" * 100_000, DEEP),
    "--set key": ("summary" + ".a" * 3000 + "=1", DEEP),
}

# Each command is a fork of one start, under the caps. It prints its exit code and its message.
CAPPED = """
import contextlib, io, json, os, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (300_000_000, 300_000_000))
from neurosim import validate
from neurosim.cli import main
validate("small.yaml")
for name, arguments in json.load(sys.stdin).items():
    if not os.fork():
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))
        sys.argv[1:] = ["validate", *arguments]
        try:
            with contextlib.redirect_stderr(io.StringIO()) as errors:
                main()
        except SystemExit as end:
            print(json.dumps([name, [end.code, errors.getvalue()]]), flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder, commands = tmp_path_factory.mktemp("limits"), {}
    (folder / "small.yaml").write_text(experiment())
    (folder / "big.yaml").write_text(f"parameters: {{p: {[1] * 9000}}}")
    (folder / "itself.yaml").write_text("model: itself.yaml")
    for name, (text, _) in TOO_MUCH.items():
        (folder / f"past {name}.yaml").write_text(text)
        commands[name] = ["small.yaml", "--set", text] if "--set" in name else [f"past {name}.yaml"]
    done = subprocess.run(
        [sys.executable, "-c", CAPPED],
        input=json.dumps(commands),
        cwd=folder,
        # Each of BLAS's threads reserves memory that it never touches.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_refusals_fit_in_2_seconds_and_300_megabytes(refusals):
    for name, (_, words) in TOO_MUCH.items():
        code, message = refusals.get(name, (None, "it passed a cap"))
        assert (code, words in message, len(message) < 1000) == (2, True, True), (name, message)


def test_values_from_python_have_the_same_limits(write):
    (endless := []).append(endless)
    for value, words in [(endless, DEEP), (range(10**12), MANY), (10**400, "too large")]:
        with pytest.raises(neurosim.InputError, match=words):
            neurosim.validate(write(experiment("p: 1")), overrides={"p": value})


GROWING = {
    "values": lambda n: experiment(f"p: &p {[1] * 10 * n}, q: [*p, $p]"),
    "conditions": lambda n: experiment(
        "p: 1", more="conditions:\n" + each(n, "  cTHIS: {p: THIS}\n")
    ),
    "states": lambda n: experiment(
        equations=each(n, "dxTHIS/dt = xNEXT\n") + f"x{n} = index()\nrate = x0"
    ),
    "noise": lambda n: experiment(
        equations=each(n, "xTHIS = xNEXT + xNEXT\n") + f"x{n} = xi\ndrate/dt = x0",
        layer="shape: 2, method: rk4",
    ),
    "draws": lambda n: experiment(equations=f"rate = {'uniform(' * n}0{', 1)' * n}"),
    "connections": lambda n: experiment(
        equations="drate/dt = drive",
        model="  connections:\n" + each(n, "    cTHIS: {from: a, to: a.drive, weights: zeros}\n"),
    ),
}


@pytest.mark.parametrize("what", GROWING)
def test_four_times_the_spec_takes_at_most_four_times_the_work(write, what):
    def calls(count):
        with cProfile.Profile() as profile:
            neurosim.validate(write(GROWING[what](count)))
        return pstats.Stats(profile).total_calls

    calls(1)
    assert calls(60) < 4.2 * calls(15)


def test_a_sum_that_is_made_in_parts_is_whole(run, monkeypatch):
    monkeypatch.setattr(build, "_TERMS", 2)
    text = GROWING["connections"](4).replace("zeros", "{kind: constant, value: 1}")
    results = run(text.replace("shape: 2", "shape: 2, initial: {rate: 1}"), engine="brian2")
    assert results["go/a.rate"].values.tolist() == [[9, 9]]
