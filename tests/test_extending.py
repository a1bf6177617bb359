"""The manual's examples of a new setting, product and output work, and touch as few files as it says."""

import json
import os
import re
import shutil
import subprocess
import sys

import cv2
import pytest

from places import ROOT

PAGE = (ROOT / "docs/extending.md").read_text()


def apply_section(title, root):
    """Makes that section's changes under `root`, and gives the files that they touch."""
    section = PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    touched = set()
    for language, name, body in re.findall(r"(?s)```(python|diff)\n(?:#|---) (\S+)\n(.*?)```", section):
        touched.add(path := root / name)
        if language == "python":
            path.write_text(body)
            continue
        for hunk in body.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            before, after = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
            assert path.read_text().count(before) == 1, before
            path.write_text(path.read_text().replace(before, after))
    return touched


def test_a_setting_a_product_and_an_output(scene, tmp_path):
    shutil.copytree(ROOT / "runtime", tmp_path / "runtime")
    kernels = ROOT / "runtime/underfoot/kernels"  # where they are compiled already
    (tmp_path / "runtime/underfoot/kernels/__init__.py").write_text(f"__path__ = [{str(kernels)!r}]")
    assert [len(apply_section(title, tmp_path)) for title in ("A setting", "A product", "An output")] == [2, 3, 3]
    cv2.imwrite(str(tmp_path / "frame.png"), scene[0])

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "runtime")}
        command = [sys.executable, "-m", "underfoot_tools", "run", "--budget-ms", "9999", *arguments]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)

    run("frame.png", "--out", "a", "--coverage", "--speeds", "speeds.txt", "--record", "r.mcap", "--raw")
    run("r.mcap", "--out", "b", "--overlay-quality", "10")
    live, replayed = (json.loads((tmp_path / name / "frames.jsonl").read_text()) for name in "ab")
    assert 0.2 < live["coverage"]["drivable"] == replayed["coverage"]["drivable"] < 0.8
    assert list(map(float, (tmp_path / "speeds.txt").read_text().split())) == pytest.approx([live["unix_time"], 0])
    assert (tmp_path / "b/overlay.mkv").stat().st_size < (tmp_path / "a/overlay.mkv").stat().st_size / 2
