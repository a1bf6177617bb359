import subprocess
import sys
import zipfile

from places import ROOT
from underfoot.model.shipped import shipped_names


def test_the_wheel_holds_every_package_and_model(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        sizes = {entry.filename: entry.file_size for entry in wheel.infolist()}
    assert {"underfoot_export/__init__.py", "underfoot_tools/cli.py", "firmware_cfg/__init__.py"} <= set(sizes)
    assert shipped_names() == ["offroad", "offroad-mono", "surf-mlp", "surf-svm"]
    assert {f"underfoot/models/{name}.onnx" for name in shipped_names()} <= set(sizes)
    assert max(sizes[f"underfoot/models/{name}.onnx"] for name in ("offroad", "offroad-mono")) < 1e6
