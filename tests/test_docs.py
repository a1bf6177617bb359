"""The manual's examples run."""

import re
import shlex
from pathlib import Path

import pytest

from underfoot import load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(underfoot, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text()
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, {})
        elif language == "toml":
            Path("example.toml").write_text(block)
            assert load_config("example.toml") != load_config()
        elif language == "sh":
            for line in re.findall(r"(?m)^underfoot (.*)", block):
                assert underfoot(*shlex.split(line, comments=True))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text):
        assert (page.parent / target).is_file(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text())
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
