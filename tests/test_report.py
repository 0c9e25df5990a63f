"""Figures, their tables, and the report."""

import csv
import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import neurosim
from neurosim import Animation, Figure, NeurosimError

EXPERIMENT = r"""
title: <script>document.title = "ran"</script> costs $5^$
model:
  parameters: {gain: 1}
  layers:
    eye: {kind: input}
    a_layer_with_a_long_name:
      shape: 3
      equations: rate = gain * drive * t + (drive < 0) * (drive + drive + drive + drive + drive)
  connections:
    feed: {from: eye, to: a_layer_with_a_long_name.drive, weights: uniform}
data: {kind: heads, people: 1, size: [8, 8]}
phases:
  go: {steps: 3, period: 1, record: [a_layer_with_a_long_name.rate]}
conditions: {"$a^$": {}, "=1+1": {gain: 2}, "<img src=x onerror=alert(1)>": {gain: 3}}
seeds: 3
readouts: {level: {kind: mean, of: go/a_layer_with_a_long_name.rate}}
summary: {level: {of: level, paper: 0.61}}
expect: [{that: level < 0, says: It is <b>negative</b>.}]
figures:
  growth:
    caption: See it grow.
    panels:
      - {kind: curves, of: go/a_layer_with_a_long_name.rate, log_y: true}
      - {kind: bars, of: level}
"""


@neurosim.register
class TrialFailing(Figure):
    def draw(self, canvas, results):
        raise ZeroDivisionError("a slip")


@neurosim.register
class TrialMoving(Figure):
    def draw(self, canvas, results):
        (line,) = canvas.subplots().plot([0, 1], [0, 5])
        return Animation(5, lambda frame: line.set_ydata([0, frame]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "experiment.yaml"
    path.write_text(EXPERIMENT)
    neurosim.run(
        path, out=path.parent / "run", overrides={"figures.film": {"kind": "trial_moving"}}
    )
    return path.parent / "run"


def test_the_report_is_in_order_and_says_what_it_should(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    landmarks = [
        "are rendered",
        "Fails",
        "The paper, on its own data",
        "0.61",
        "Figure 1",
        "Layers and connections",
        "rate = gain",
        "numpy",
    ]
    places = [page.index(words) for words in landmarks]
    assert places == sorted(places)
    assert not re.search(r"<script|<b>|<img src=x|https?:|href=", page)
    assert '<script>document.title = "ran"</script>' in html.unescape(page)


def test_each_curves_data_is_saved_as_text(folder):
    with (folder / "figures" / "growth.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["curve"] == "'=1+1"]
    rates = neurosim.load(folder)["go/a_layer_with_a_long_name.rate"].sel(condition="=1+1")
    np.testing.assert_allclose(
        [float(row["y"]) for row in rows], rates.mean(["seed", "stimulus", "unit"])
    )
    assert [float(row["x"]) for row in rows] == [1, 2, 3]
    assert (folder / "figures" / "growth.pdf").read_bytes().startswith(b"%PDF")


def test_an_animation_has_its_frames(folder):
    with Image.open(folder / "figures" / "film.gif") as film:
        assert film.n_frames == 5
    assert "data:image/gif" in (folder / "report.html").read_text(encoding="utf-8")


def test_the_report_does_not_say_where_the_data_lies(write, tmp_path):
    np.save(tmp_path / "private.npy", np.ones((2, 4)))
    neurosim.run(
        write(EXPERIMENT), tmp_path / "private.npy", tmp_path / "run", overrides={"figures": None}
    )
    assert str(tmp_path) not in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


def test_a_failed_figure_loses_nothing_and_can_be_redrawn_without_the_data(write, tmp_path):
    np.save(data := tmp_path / "data.npy", np.ones((2, 4)))
    out = tmp_path / "run"
    with pytest.raises(
        NeurosimError, match=r'(?s)figure "bad" failed:.*in draw.*ZeroDivisionError: a slip'
    ):
        neurosim.run(
            write(EXPERIMENT), data, out, overrides={"figures.bad": {"kind": "trial_failing"}}
        )
    assert neurosim.load(out).summary["level"] > 0
    assert (out / "figures" / "growth.png").exists()
    data.unlink()
    numbers = (out / "results.nc").read_bytes()
    spec = out / "experiment.yaml"
    spec.write_text(spec.read_text().replace("kind: trial_failing", "{kind: bars, of: level}"))
    assert "failed" not in neurosim.report(out).read_text(encoding="utf-8")
    assert (out / "figures" / "bad.png").exists()
    assert (out / "results.nc").read_bytes() == numbers


MEASURE = """<iframe src="report.html" width="360" height="640" onload="
  const page = this.contentDocument;
  document.body.textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: [...page.images].map(image => [image.naturalWidth, image.width]),
    title: page.title,
    font: parseFloat(this.contentWindow.getComputedStyle(page.body).fontSize),
  })"></iframe>"""


@pytest.mark.slow
def test_the_report_fits_a_phone(folder, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    (folder / "measure.html").write_text(MEASURE)
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += [
        "--disable-component-update",
        "--allow-file-access-from-files",
        f"--user-data-dir={tmp_path}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    arguments = [chromium, *flags, "--dump-dom", (folder / "measure.html").as_uri()]
    dom = subprocess.run(arguments, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search(r"\{.*\}", dom)[0]))
    assert seen["overflow"] == 0
    assert seen["font"] >= 16
    assert seen["title"].startswith("<script>")
    assert [natural > 0 and 250 < shown <= 360 for natural, shown in seen["images"]] == [True, True]
