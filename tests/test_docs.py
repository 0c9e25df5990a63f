"""The manual's examples run. A block is a whole file if its first line names one."""

import re
from pathlib import Path

import pytest

import neurosim

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    blocks = re.findall(r"```(yaml|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return [
        (kind, code)
        for kind, code in blocks
        if kind == "python" or re.match(r"# \S+\.yaml\n", code)
    ]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for kind, code in examples(page):
        if kind == "python" and (named := re.match(r"# (\S+\.py)\n", code)):
            Path(named[1]).write_text(code, encoding="utf-8")
            assert len(code.splitlines()) <= 15
            continue
        if kind == "python":
            exec(code, names)
            continue
        (path := Path(code.split()[1])).write_text(code, encoding="utf-8")
        results = neurosim.run(path, out=path.stem)
        assert all(claim.holds for claim in results.claims)
        assert not results.notes


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
