import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    """Examples that need a cluster or the reader's own files are fenced as py, and are not run."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = "\n".join(blocks(page, "python"))
    if 'features="deep"' in examples and not find_spec("torch"):
        pytest.skip("torch is not installed")
    exec(compile(examples, page, "exec"), {})


def test_the_whole_job_on_the_command_line_runs(tmp_path):
    for line in blocks(ROOT / "docs" / "command-line.md", "sh")[0].splitlines():
        command = [sys.executable, "-m", "napari_chromaseg", *shlex.split(line)[1:]]
        subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "masks" / "objects.csv").exists()
    assert "iou" in (tmp_path / "scores.csv").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
