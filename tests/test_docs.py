"""The manual's examples run, and its links lead somewhere."""

import lzma
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import cv2
import msgspec
import pytest

from fakes import write_calibration
from places import ROOT
from stock_images import bare_root, make_image
from underfoot import load_config
from underfoot.model.shipped import model_path
from underfoot.sim import Drive
from underfoot_tools.cli import main
from underfoot_tools.firmware.profiles import Sensor, profile

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A command that would wait for a person, change this machine, or reach a device, has only its flags checked.
CANNOT_RUN = re.compile(r"^(teach|install|update|service)\b|/dev/|://|--cluster|--gate|--mavlink|\bdriven\b")


def write_drive(path):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, Drive.size)
    for scene in map(Drive, range(2)):
        for seconds in range(3):
            video.write(scene.render(seconds)[0])
    video.release()


def write_stock_image(path):
    if not shutil.which("mcopy"):
        pytest.skip("needs mtools")
    image = make_image(Path("raspios.img"), bare_root(Path("stock")), 64)
    if path.suffix == ".xz":
        path.write_bytes(lzma.compress(image.read_bytes(), preset=0))


def write_jetson_root(path):
    bare_root(path, "jammy", packages=profile(Sensor, "imx219").on["jetson"].packages)


def write_rover(path):
    write_calibration(Path("front.yaml"))
    path.write_text('[mounting]\ncalibration = "front.yaml"\n[ground]\nheight_m = 1.0\npitch_deg = 15\n')


# What the reader brings, made when a command first reads it.
STAND_INS = {
    "drive.mp4": write_drive,
    "raspios.img": write_stock_image,
    "raspios.img.xz": write_stock_image,
    "Linux_for_Tegra/rootfs": write_jetson_root,
    "vehicle.toml": lambda path: path.write_text("[budget]\nms = 50\n"),
    "rover.toml": write_rover,
    "mine.onnx": lambda path: shutil.copy(model_path("offroad"), path),
}


def commands_in(block):
    """The arguments of each `underfoot` command, with or without a prompt or sudo before it."""
    program = r'(?:sudo )?(?:underfoot|\.venv/bin/underfoot|"\$\(which underfoot\)")'
    lines = re.findall(rf"(?m)(?:^ *(?:\$ )?|&& ){program} (.*?)(?= &&|$)", block)
    return [shlex.split(line, comments=True) for line in lines]


def run_command(underfoot, arguments):
    if CANNOT_RUN.search(" ".join(arguments)):
        name, *flags = arguments
        main.get_command(None, name).make_context(name, flags)
        return
    for flag, word in pairwise(arguments):
        if word in STAND_INS and flag != "-o" and not Path(word).exists():
            STAND_INS[word](Path(word))
    result = underfoot.answering("", *arguments)
    # The doctor may rightly find a busy test machine wanting.
    good_statuses = (0, 3) if arguments[0] == "doctor" else (0,)
    assert result.stdout and result.exit_code in good_statuses, result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(underfoot, page, few_wheels, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name in ("README.md", "tutorial.md"):  # their commands stay as written, but a network trains briefly
        monkeypatch.setitem(main.context_settings, "default_map", {"train": {"steps": 20}})
    Path("examples").symlink_to(ROOT / "examples")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(few_wheels[1]))
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(block, {})
        elif language == "toml":
            Path("example.toml").write_text(block)
            assert load_config("example.toml") != load_config()
        elif language in ("sh", "console"):
            for arguments in commands_in(block):
                run_command(underfoot, arguments)


def test_commands_are_found_behind_prompts_and_sudo():
    block = '$ underfoot pick a && labelme b && underfoot train b\n  $ sudo "$(which underfoot)" flash c  # why\nmake\n'
    assert commands_in(block) == [["pick", "a"], ["train", "b"], ["flash", "c"]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).is_file(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text())
            assert anchor in [heading.lower().replace(" ", "-").replace(".", "") for heading in headings]


def test_every_setting_is_described():
    text = (ROOT / "docs/config.md").read_text()
    keys = [f"{section}.{key}" for section, table in msgspec.to_builtins(load_config()).items() for key in table]
    assert not [key for key in keys if f"`{key}`" not in text]
